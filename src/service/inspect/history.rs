//! `history`: the turns of a conversation, each with the checkpoint that saved it.

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::conversation::conversation_of;
use crate::agents;
use crate::conversation::chunks::segments;
use crate::conversation::turns;
pub use crate::conversation::turns::{Message, Role, Turn};
use crate::git::Repo;
use crate::model::conversation::Conversation;
use crate::model::note::MAIN;
use crate::model::text::{count, one_line, size};
use crate::model::{Checkpoint, Error, ErrorKind};
use crate::service::Repository;
use crate::store::{Address, Notes};
use crate::timeline::lineage::{Part, lineage};

/// How much of the user's text an error repeats.
const QUOTED_LENGTH: usize = 40;
/// The messages of a turn are held in memory together.
const MAX_TURN_SIZE: usize = 128 << 20;

#[derive(Clone, Default)]
pub struct HistoryRequest {
    /// A turn to read in full: its number, or `last`. `None` asks for the list of turns.
    pub turn: Option<String>,
    /// The checkpoint whose conversation it is; by default the newest.
    pub at: Option<String>,
    /// Which of its conversations; by default the main one.
    pub conversation: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum HistoryReport {
    /// Every turn in outline, oldest first.
    Turns(Vec<HistoryTurn>),
    /// The turn that was asked for, with its messages.
    Turn(Box<HistoryTurn>),
}

/// A turn, and where it was saved.
#[derive(Serialize, JsonSchema)]
pub struct HistoryTurn {
    #[serde(flatten)]
    pub turn: Turn,
    /// The first checkpoint that has all of the turn.
    pub checkpoint: String,
    #[serde(skip)]
    pub checkpoint_number: u64,
    /// Present only if this turn was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub messages: Option<Vec<Message>>,
}

pub fn history(repository: &Repository, request: HistoryRequest) -> Result<HistoryReport> {
    let repo = repository.repo();
    let checkpoint = repository.workspace.resolve(request.at.as_deref())?;
    let name = request.conversation.as_deref().unwrap_or(MAIN);
    let mut turns = turns_of(repo, &checkpoint, name)?;
    let Some(typed) = &request.turn else {
        return Ok(HistoryReport::Turns(turns));
    };
    let numbers: Vec<u64> = turns.iter().map(|saved| saved.turn.number).collect();
    let mut chosen = turns.swap_remove(find_turn(&numbers, typed)?);
    let conversation = conversation_of(repo, &checkpoint, name)?;
    chosen.messages = Some(messages_of(repo, &conversation, chosen.turn.number)?);
    Ok(HistoryReport::Turn(Box::new(chosen)))
}

/// The turns of the conversation `name` as `checkpoint` has it, oldest first, without their messages.
pub(in crate::service) fn turns_of(
    repo: &Repo,
    checkpoint: &Checkpoint,
    name: &str,
) -> Result<Vec<HistoryTurn>> {
    let conversation = conversation_of(repo, checkpoint, name)?;
    let segments = segments(repo, &conversation)?;
    let damaged: u64 = segments
        .iter()
        .map(|segment| segment.stats.damaged)
        .fold(0, u64::saturating_add);
    if damaged > 0 {
        let lines = count(damaged, "damaged line");
        repo.observer
            .notice(&format!("{lines} of the transcript could not be read"));
    }
    let mut unplaced = turns::outline(repo, &agents::readers(), &segments)?;
    let notes = Notes::open(repo, &Address::of(checkpoint))?;

    // Going back, a turn belongs to the last checkpoint passed before one that had not finished it. So it does not
    // go to an older checkpoint that had another turn of that number before a rewind.
    let mut placed = Vec::new();
    let mut later = checkpoint.clone();
    let mut abandoned_later = conversation.abandoned_turns();
    for earlier in lineage(repo, checkpoint, Part::Conversation) {
        let note = match notes.read(&earlier) {
            Ok(note) => note,
            Err(error) => {
                repo.observer.notice(&format!("{error:#}"));
                continue;
            }
        };
        let mut finished = 0;
        if let Some(stored) = note.conversations.get(name) {
            // The turns that were abandoned next had the numbers that others have now.
            let abandoned_next = abandoned_later.saturating_sub(stored.abandoned_turns());
            let kept = stored.turns().saturating_sub(abandoned_next);
            finished = stored.finished_turns().min(kept);
            abandoned_later = stored.abandoned_turns();
        }
        while let Some(turn) = unplaced.pop_if(|turn| turn.number > finished) {
            placed.push(HistoryTurn::saved_in(turn, &later));
        }
        later = earlier;
        if unplaced.is_empty() {
            break;
        }
    }
    // The oldest checkpoint had these already.
    while let Some(turn) = unplaced.pop() {
        placed.push(HistoryTurn::saved_in(turn, &later));
    }
    placed.reverse();
    Ok(placed)
}

impl HistoryTurn {
    fn saved_in(turn: Turn, checkpoint: &Checkpoint) -> Self {
        Self {
            turn,
            checkpoint: checkpoint.id(),
            checkpoint_number: checkpoint.number,
            messages: None,
        }
    }
}

fn messages_of(repo: &Repo, conversation: &Conversation, turn: u64) -> Result<Vec<Message>> {
    let segments = segments(repo, conversation)?;
    let mut messages = Vec::new();
    let mut turn_size = 0;
    turns::walk(repo, &agents::readers(), &segments, |position, event| {
        if position.turn == turn
            && let Some(message) = Message::of(event)
        {
            let name_size = message.tool.as_ref().map_or(0, String::len);
            turn_size += size_of::<Message>() + name_size + message.text.len();
            if turn_size > MAX_TURN_SIZE {
                let cause = format!("turn {turn} is larger than {}", size(MAX_TURN_SIZE as u64));
                let hint = "'git checkpoint show --conversation' still prints the conversation";
                bail!(Error::new(ErrorKind::TooLarge, cause).hint(hint));
            }
            messages.push(message.with_short_target());
        }
        Ok(())
    })?;
    Ok(messages)
}

/// The index, in the `numbers` of a conversation's turns, of the one that the user `typed`: a number, or `last`.
pub(in crate::service) fn find_turn(numbers: &[u64], typed: &str) -> Result<usize> {
    let last = numbers.last().copied();
    let wanted = if typed == "last" {
        last
    } else {
        typed.parse().ok()
    };
    if let Some(index) = numbers.iter().position(|number| Some(*number) == wanted) {
        return Ok(index);
    }
    let range = match last {
        Some(last) => format!("turns run from 1 to {last}"),
        None => "the conversation has no turns".to_owned(),
    };
    let message = format!(
        "there is no turn {}: {range}",
        one_line(typed, QUOTED_LENGTH)
    );
    bail!(Error::new(ErrorKind::NotFound, message).hint("'git checkpoint history' lists them"))
}
