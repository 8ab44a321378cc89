//! An agent's turns: the checkpoints from a prompt to the answer.

use anyhow::Result;

use crate::model::{Checkpoint, History, Kind, Note, turn_number};

/// How the summary of a `prompt` checkpoint begins. The prompt follows.
pub const BEFORE_PROMPT: &str = "Before: ";

/// How far back a new checkpoint looks for the turn that it is part of.
const MAX_CHECKPOINTS_SINCE_TURN: usize = 50;

/// The checkpoint that opened the turn of `checkpoint`, or the nearest before it if that one was dropped.
/// `None` if `checkpoint` is in no turn, or opens one.
pub fn turn_start(history: &impl History, checkpoint: &Checkpoint) -> Result<Option<Checkpoint>> {
    match checkpoint.turn {
        Some(turn) if turn < checkpoint.number => {
            let start = history.find(checkpoint, |earlier| earlier.number <= turn)?;
            Ok(start.filter(Checkpoint::has_files))
        }
        _ => Ok(None),
    }
}

/// The checkpoint that the change of `checkpoint` starts from. The end of a turn stands for the whole turn.
pub fn state_before(history: &impl History, checkpoint: &Checkpoint) -> Result<Option<Checkpoint>> {
    // The turn has no checkpoint but its prompt's, whose own change came before it.
    if checkpoint.selected_as_turn && checkpoint.kind == Kind::PROMPT {
        let mut start = checkpoint.clone();
        start.selected_as_turn = false;
        return Ok(Some(start));
    }
    if checkpoint.stands_for_turn()
        && let Some(start) = turn_start(history, checkpoint)?
    {
        return Ok(Some(start));
    }
    history.previous_with_files(checkpoint)
}

/// The newest checkpoint that is part of a turn, unless files have been restored since.
pub fn latest_in_turn(history: &impl History, tip: &Checkpoint) -> Option<Checkpoint> {
    for checkpoint in history.walk(tip).take(MAX_CHECKPOINTS_SINCE_TURN).flatten() {
        if checkpoint.turn.is_some() {
            return Some(checkpoint);
        }
        if checkpoint.kind.restores_files() {
            return None;
        }
    }
    None
}

/// The number that `history` gives the turn of a new checkpoint, which has `note` and follows `tip`.
/// `opened_by` is the number of the checkpoint that opens that turn, and may be the new one's own.
pub fn number_of_next(
    history: &impl History,
    tip: Option<&Checkpoint>,
    opened_by: u64,
    note: &Note,
) -> u64 {
    let Some(tip) = tip else {
        return turn_number::at_prompt(note, None);
    };
    let mut recent = history.walk(tip).take(MAX_CHECKPOINTS_SINCE_TURN).flatten();
    let latest = recent.find(|earlier| earlier.turn.is_some());
    let previous = latest.and_then(|latest| latest.turn_number);
    if opened_by > tip.number {
        return turn_number::at_prompt(note, previous);
    }
    turn_number::within_turn(note, previous.unwrap_or(1))
}
