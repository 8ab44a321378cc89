//! Bringing back either of a session's refs from the other one, or from objects that no ref leads to.

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;

use super::address::Address;
use super::lock::SessionLock;
use super::notes::Notes;
use crate::git::refs::{self, RefValue};
use crate::git::{Objects, Repo, commit};
use crate::model::commit::NOTES_TRAILER;
use crate::model::error::kind_of;
use crate::model::id::parse_object_id;
use crate::model::{Checkpoint, ErrorKind};

/// Mends what it can of a session's refs, and loses nothing.
pub fn session(repo: &Repo, lock: &SessionLock) -> Result<()> {
    let tip = match lock.address.tip(repo) {
        Ok(Some(tip)) => Some(tip),
        Err(error) if kind_of(&error) == ErrorKind::NewerFormat => return Ok(()),
        Ok(None) | Err(_) => repair_session_ref(repo, lock)?,
    };
    repair_notes_ref(repo, lock, tip.as_ref())
}

fn repair_session_ref(repo: &Repo, lock: &SessionLock) -> Result<Option<Checkpoint>> {
    let ref_name = lock.address.session_ref();
    let tip = newest_noted_checkpoint(repo, &lock.address);
    let current = refs::value(repo, &ref_name)?;
    if let Some(tip) = &tip {
        lock.swap_session(repo, current, tip.commit)?;
    } else if current == RefValue::Broken {
        // An empty ref holds nothing, and breaks git's own commands.
        refs::delete(repo, &ref_name)?;
    }
    Ok(tip)
}

/// The newest checkpoint that a commit of the notes ref was written for, and whose files are still here.
fn newest_noted_checkpoint(repo: &Repo, address: &Address) -> Option<Checkpoint> {
    let mut notes_commit = refs::read(repo, &address.notes_ref()).ok()??;
    loop {
        if let Some(checkpoint) = checkpoint_named_by(repo, address, notes_commit)
            && repo.contains(checkpoint.tree)
        {
            return Some(checkpoint);
        }
        notes_commit = *commit::parents(repo, notes_commit).ok()?.first()?;
    }
}

fn checkpoint_named_by(
    repo: &Repo,
    address: &Address,
    notes_commit: ObjectId,
) -> Option<Checkpoint> {
    let message = commit::message(repo, notes_commit).ok()?;
    let (_, named) = message.rsplit_once_str(NOTES_TRAILER)?;
    address.load(repo, parse_object_id(named.trim())?).ok()?
}

fn repair_notes_ref(repo: &Repo, lock: &SessionLock, tip: Option<&Checkpoint>) -> Result<()> {
    let ref_name = lock.address.notes_ref();
    let current = refs::value(repo, &ref_name)?;
    if let Some(tip) = tip
        && !has_note(repo, tip)
    {
        let ending = format!("{NOTES_TRAILER}{}\n", tip.commit);
        if let Some(notes_commit) = commit::newest_ending_with(repo, &ending)? {
            lock.swap_notes(repo, current, notes_commit)?;
            return Ok(());
        }
    }
    if current == RefValue::Broken {
        refs::delete(repo, &ref_name)?;
    }
    Ok(())
}

fn has_note(repo: &Repo, checkpoint: &Checkpoint) -> bool {
    let Ok(notes) = Notes::open(repo, &Address::of(checkpoint)) else {
        return false;
    };
    matches!(notes.attached(checkpoint.commit), Ok(Some(_)))
}
