//! `search WORD...`: the turns that have all the words, best first.

use std::collections::HashSet;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::excerpt::{Excerpt, excerpts};
use super::hit::Source;
use super::index::{self, Database, Place, Query};
use super::passage::Passage;
use super::pattern::Case;
use super::words::Words;
use crate::git::date;
use crate::model::text::one_line;
use crate::service::Repository;
use crate::service::share::fetch::decrypt_fetched;
use crate::store::Address;

const DEFAULT_LIMIT: usize = 20;
const PROMPT_LENGTH: usize = 100;

#[derive(Clone, Default)]
pub struct TurnSearchRequest {
    /// A turn must have each of them. One with spaces or punctuation in it is a phrase.
    pub words: Vec<String>,
    /// The last word is still being typed.
    pub last_word_is_prefix: bool,
    pub case_sensitive: bool,
    /// Look in the results of tools too.
    pub tool_results: bool,
    /// Only turns that were saved since this date or age.
    pub since: Option<String>,
    /// How many turns to report at most; by default 20.
    pub limit: Option<usize>,
    /// Only this session. By default all are searched, fetched ones too.
    pub session: Option<String>,
}

#[derive(Default)]
pub struct TurnSearchReport {
    /// Best first.
    pub turns: Vec<FoundTurn>,
    /// More turns match than the limit allows.
    pub has_more: bool,
}

/// A turn that has all the words.
#[derive(Serialize, JsonSchema)]
pub struct FoundTurn {
    /// `[<remote>/]<session>`
    pub session: String,
    /// `main`, or the name of a subagent's conversation.
    pub conversation: String,
    /// The number that `history` gives it. What comes before the first prompt is turn 0.
    pub turn: u64,
    /// The id of the first checkpoint that has all of the turn.
    pub checkpoint: String,
    /// When that checkpoint was made, in RFC 3339.
    pub created_at: String,
    /// The start of what the user asked.
    pub prompt: String,
    pub excerpts: Vec<Excerpt>,
}

/// It first brings the index up to date.
pub fn search_turns(
    repository: &Repository,
    request: TurnSearchRequest,
) -> Result<TurnSearchReport> {
    decrypt_fetched(repository.repo());
    let case = if request.case_sensitive {
        Case::Sensitive
    } else {
        Case::Insensitive
    };
    let words = Words::new(&request.words, case)?;
    let since = request.since.as_deref().map(date::parse).transpose()?;
    let mut only = None;
    if let Some(session) = &request.session {
        let tips = repository.workspace.tips_of(Some(session))?;
        only = tips.first().map(Address::of);
    }
    let mut expression = words.expression();
    if let Some(expression) = &mut expression
        && request.last_word_is_prefix
    {
        expression.push('*');
    }
    let query = Query {
        expression,
        tool_results: request.tool_results,
        since: since.map(|time| time.unix_timestamp()),
        session: only.as_ref().map(Address::session_ref),
    };
    let limit = request.limit.unwrap_or(DEFAULT_LIMIT);
    index::read(repository.repo(), only.as_ref(), &|database| {
        best_turns(database, &query, &words, limit)
    })
}

fn best_turns(
    database: &Database,
    query: &Query,
    words: &Words,
    limit: usize,
) -> Result<TurnSearchReport> {
    let mut report = TurnSearchReport::default();
    let mut reported = HashSet::new();
    for text in query.best_first(database)? {
        let mut places = query.places_of(database, text)?;
        if places.is_empty() {
            continue;
        }
        let mut passages = database.passages(text)?;
        if !query.tool_results {
            passages.retain(|passage| passage.source != Source::ToolResult);
        }
        if !words.has_literals_in(&passages) {
            continue;
        }
        // A fetched copy may have less of a turn, and so another text for it.
        places.retain(|place| reported.insert(place.identity()));
        for place in places {
            if report.turns.len() == limit {
                report.has_more = true;
                return Ok(report);
            }
            report.turns.push(found_turn(place, words, &passages));
        }
    }
    Ok(report)
}

fn found_turn(place: Place, words: &Words, passages: &[Passage]) -> FoundTurn {
    let prompt = passages
        .iter()
        .find(|passage| passage.source == Source::Prompt);
    FoundTurn {
        session: place.session,
        conversation: place.conversation,
        turn: place.turn,
        checkpoint: place.checkpoint,
        created_at: place.created_at,
        prompt: one_line(prompt.map_or("", |prompt| &prompt.text), PROMPT_LENGTH),
        excerpts: excerpts(words, passages),
    }
}
