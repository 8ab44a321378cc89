//! The title of a session that has not been renamed: its first prompt, or else its first summary.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::agents;
use crate::conversation::readers::Event;
use crate::conversation::{chunks, turns};
use crate::git::Repo;
use crate::model::text::one_line;
use crate::model::{BlobId, Checkpoint, Kind};
use crate::store::{Address, Notes};
use crate::timeline::bookkeeping::marks_a_moment;
use crate::timeline::turns::BEFORE_PROMPT;

/// In characters.
pub const MAX_TITLE_LENGTH: usize = 200;

/// The summary of a first checkpoint that was given none, and has no changes to describe.
const EMPTY_START: &str = "Start of the session";

/// The commit of the checkpoint that has the title. A cache holds this and not the text, which `forget` may take back.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum TitleSource {
    Summary(BlobId),
    Conversation(BlobId),
}

impl TitleSource {
    /// `checkpoints` are the whole session, oldest first. `None` if they are all bookkeeping.
    pub fn find(repo: &Repo, checkpoints: &[Checkpoint]) -> Option<Self> {
        let summary_of = |checkpoint: &Checkpoint| Self::Summary(BlobId(checkpoint.commit));
        let with_prompt = [Kind::PROMPT, Kind::TURN, Kind::IMPORT];
        let prompted = checkpoints
            .iter()
            .find(|each| with_prompt.contains(&each.kind) && !marks_a_moment(each));
        let has_its_start = checkpoints.first()?.number == 1;
        if has_its_start && let Some(prompted) = prompted {
            return Some(summary_of(prompted));
        }
        if let Some(first) = first_with_a_turn(repo, checkpoints) {
            return Some(Self::Conversation(BlobId(first.commit)));
        }
        let mut others = checkpoints.iter().filter(|each| !marks_a_moment(each));
        let described = others
            .clone()
            .find(|each| each.summary != EMPTY_START && each.kind != Kind::SAFETY);
        prompted.or(described).or(others.next()).map(summary_of)
    }

    pub fn read(self, repo: &Repo, address: &Address) -> Option<String> {
        let (Self::Summary(commit) | Self::Conversation(commit)) = self;
        let checkpoint = address.load(repo, commit.0).ok()??;
        if matches!(self, Self::Conversation(_)) {
            return first_prompt(repo, &checkpoint).ok()?;
        }
        let mut title = checkpoint.summary.as_str();
        if checkpoint.kind == Kind::PROMPT {
            title = title.strip_prefix(BEFORE_PROMPT).unwrap_or(title);
        }
        Some(one_line(title, MAX_TITLE_LENGTH))
    }
}

/// Its conversation is the shortest that has the first prompt.
fn first_with_a_turn<'a>(repo: &Repo, checkpoints: &'a [Checkpoint]) -> Option<&'a Checkpoint> {
    let notes = Notes::open(repo, &Address::of(checkpoints.last()?)).ok()?;
    let has_no_turn = |checkpoint: &Checkpoint| {
        let note = notes.read(checkpoint).unwrap_or_default();
        note.conversation().is_none_or(|main| main.turns() == 0)
    };
    checkpoints.get(checkpoints.partition_point(has_no_turn))
}

fn first_prompt(repo: &Repo, checkpoint: &Checkpoint) -> Result<Option<String>> {
    let note = Notes::of(repo, checkpoint)?;
    let Some(conversation) = note.conversation() else {
        return Ok(None);
    };
    if conversation.turns() == 1
        && let Some(prompt) = &conversation.stats.last_prompt
    {
        return Ok(Some(one_line(prompt, MAX_TITLE_LENGTH)));
    }
    let segments = chunks::segments(repo, conversation)?;
    let mut first = None;
    let walked = turns::walk(repo, &agents::readers(), &segments, |_, event| {
        if let Event::Prompt(prompt) = event {
            first = Some(one_line(&prompt, MAX_TITLE_LENGTH));
            // Only an error ends the walk early.
            bail!("the first prompt was found");
        }
        Ok(())
    });
    if first.is_none() {
        walked?;
    }
    Ok(first)
}
