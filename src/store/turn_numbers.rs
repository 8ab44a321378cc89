//! The turn numbers of checkpoints that the first release made, which did not record them.

use super::notes::Notes;
use crate::git::Repo;
use crate::model::{Checkpoint, History, Kind, turn_number};

/// The number of the turn that `checkpoint` is in. If it was not recorded, that takes one note, or two in mid-turn.
pub fn of(repo: &Repo, checkpoint: &Checkpoint) -> Option<u64> {
    checkpoint
        .turn_number
        .or_else(|| from_notes(repo, checkpoint))
}

pub fn fill_in(repo: &Repo, checkpoint: &mut Checkpoint) {
    checkpoint.turn_number = of(repo, checkpoint);
}

fn from_notes(repo: &Repo, checkpoint: &Checkpoint) -> Option<u64> {
    let opened_by = checkpoint.turn?;
    let note = Notes::of(repo, checkpoint).ok()?;
    if checkpoint.kind == Kind::TURN {
        return Some(note.conversation()?.turns());
    }
    let start = repo
        .find(checkpoint, |earlier| earlier.number <= opened_by)
        .ok()??;
    let at_start = turn_number::at_prompt(&Notes::of(repo, &start).ok()?, None);
    Some(turn_number::within_turn(&note, at_start))
}
