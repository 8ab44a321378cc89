//! Targets for what we store ourselves: notes, commits and the journal.

use anyhow::{Context, Result};
use gix::ObjectId;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::engine::restore::PostApply;
use crate::model::identity::Identity;
use crate::model::{Note, commit};
use crate::worktree::checkout::journal::Journal;

pub fn read_note(input: &[u8]) -> Result<()> {
    let mut note: Note = read_json(input)?;
    note.drop_foreign_own();
    note.attachments();
    let mut next = note.carried_forward();
    next.rewind_to(&note);
    next.usage.add(&note.usage.session);
    assert_is_stable(&next);
    Ok(())
}

pub fn read_journal(input: &[u8]) -> Result<()> {
    let journal: Journal<PostApply> = read_json(input)?;
    journal.work.paths();
    Ok(())
}

pub fn read_commit(input: &[u8]) -> Result<()> {
    let id = ObjectId::null(gix::hash::Kind::Sha1);
    let checkpoint = commit::decode(id, input)?.context("not a checkpoint")?;
    checkpoint.id();

    // A rewrite stores what was read, so that must be readable too, and must not go on changing.
    let identity = Identity::of_commit(input, id.kind());
    let written = commit::encode(&checkpoint, true, &identity);
    let read_again = commit::decode(id, &written).expect("what we wrote is damaged");
    let read_again = read_again.expect("what we wrote is not a checkpoint");
    assert_eq!(read_again.uid, checkpoint.uid);
    assert_eq!(read_again.number, checkpoint.number);
    assert_eq!(read_again.tree, checkpoint.tree);
    assert_eq!(read_again.previous, checkpoint.previous);
    assert_eq!(read_again.label, checkpoint.label);
    assert_eq!(read_again.from, checkpoint.from);
    assert_eq!(read_again.to, checkpoint.to);
    Ok(())
}

fn read_json<T: Serialize + DeserializeOwned>(input: &[u8]) -> Result<T> {
    let value = serde_json::from_slice(input)?;
    assert_is_stable(&value);
    Ok(value)
}

/// What we write must be readable, and be written in the same way again.
fn assert_is_stable<T: Serialize + DeserializeOwned>(value: &T) {
    let written = serde_json::to_string(value).expect("it cannot be written");
    let read_again: T = serde_json::from_str(&written).expect("what we wrote is damaged");
    let written_again = serde_json::to_string(&read_again).expect("it cannot be written again");
    assert_eq!(written, written_again);
}
