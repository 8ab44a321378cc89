//! The options and results of `search_turns`.

use std::ops::Range;

use super::inspect::HitSource;
use crate::service::inspect::search::{self, TurnSearchRequest};

/// What [`Checkpoints::search_turns`](crate::Checkpoints::search_turns) is to look for.
#[must_use]
pub struct SearchTurns(TurnSearchRequest);

impl SearchTurns {
    /// The turns that have all the words, whatever their case and accents. A word with spaces in it is a phrase.
    pub fn new(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(TurnSearchRequest {
            words: words.into_iter().map(Into::into).collect(),
            ..TurnSearchRequest::default()
        })
    }

    /// Each word must be there exactly as it is written.
    pub fn case_sensitive(mut self) -> Self {
        self.0.case_sensitive = true;
        self
    }

    /// Looks in the results of tools too.
    pub fn tool_results(mut self) -> Self {
        self.0.tool_results = true;
        self
    }

    /// Only the turns saved since a date or an age, such as `2026-01-31` or `2w`.
    pub fn since(mut self, time: impl Into<String>) -> Self {
        self.0.since = Some(time.into());
        self
    }

    /// At most this many turns, and not 20.
    pub fn limit(mut self, turns: usize) -> Self {
        self.0.limit = Some(turns);
        self
    }

    pub(super) fn request(mut self, session: Option<String>) -> TurnSearchRequest {
        self.0.session = session;
        self.0
    }
}

/// A turn that has all the words.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FoundTurn {
    /// `[<remote>/]<session>`
    pub session: String,
    /// `main`, or the name of a subagent's conversation.
    pub conversation: String,
    /// Its number in the conversation. What comes before the first prompt is turn 0.
    pub turn: u64,
    /// The id of the first checkpoint that has all of the turn.
    pub checkpoint: String,
    /// When that checkpoint was made, in RFC 3339.
    pub created_at: String,
    /// The start of what the user asked.
    pub prompt: String,
    /// Up to three places where the words are.
    pub excerpts: Vec<Excerpt>,
}

/// A match with the text around it, on one line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Excerpt {
    /// What the text is in.
    pub source: HitSource,
    /// The text.
    pub text: String,
    /// Where the words are in `text`, in order.
    pub matches: Vec<Range<usize>>,
}

impl FoundTurn {
    pub(super) fn of(found: search::FoundTurn) -> Self {
        Self {
            session: found.session,
            conversation: found.conversation,
            turn: found.turn,
            checkpoint: found.checkpoint,
            created_at: found.created_at,
            prompt: found.prompt,
            excerpts: found.excerpts.into_iter().map(Excerpt::of).collect(),
        }
    }
}

impl Excerpt {
    fn of(excerpt: search::Excerpt) -> Self {
        Self {
            source: HitSource::of(excerpt.source),
            text: excerpt.text,
            matches: excerpt.matches,
        }
    }
}
