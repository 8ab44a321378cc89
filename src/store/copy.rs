//! Copying a whole session under another name. Numbers and ids stay, so whatever names a checkpoint can find it there.

use anyhow::{Context, Result, bail};
use gix::hashtable::HashSet;
use gix::object::Kind;

use super::address::Address;
use super::lock::OldNotes;
use super::locked_session::LockedSession;
use super::notes::{Attachment, Notes};
use crate::git::refs::RefValue;
use crate::git::{ObjectBuffer, Objects, commit, identity};
use crate::model::commit::encode;
use crate::model::{Checkpoint, History};

/// Copies the session whose newest checkpoint is `tip` into `destination`, which must be new. Returns its newest.
pub fn copy(
    objects: &ObjectBuffer,
    tip: &Checkpoint,
    destination: &LockedSession,
) -> Result<Checkpoint> {
    let repo = objects.repo();
    let notes = Notes::open(repo, &Address::of(tip))?;
    let mut attachments = Vec::new();
    let mut blobs = HashSet::default();
    let mut newest: Option<Checkpoint> = None;
    for original in repo.oldest_first(tip)? {
        let mut checkpoint = original.clone();
        checkpoint.session = destination.name().clone();
        checkpoint.previous = newest.map(|previous| previous.commit);
        let parents = commit::parents(repo, original.commit)?;
        let base = original.head.commit;
        let with_base = base.is_some_and(|base| parents.contains(&base) && repo.contains(base));
        let made_by = identity::of_commit(repo, original.commit)?;
        checkpoint.commit = objects.add(Kind::Commit, encode(&checkpoint, with_base, &made_by))?;

        if let Some(note) = notes.try_read(&original)? {
            notes.collect_blobs(objects, &note, &mut blobs)?;
            attachments.push(Attachment::of_note(objects, checkpoint.commit, &note)?);
        }
        newest = Some(checkpoint);
    }
    let newest = newest.context("the session has no checkpoint")?;
    attachments.extend(blobs.into_iter().map(Attachment::of_itself));

    let lock = &destination.lock;
    lock.write_notes(objects, &attachments, &newest, OldNotes::Discard)?;
    if !lock.swap_session(repo, RefValue::Absent, newest.commit)? {
        bail!(lock.moved_meanwhile());
    }
    Ok(newest)
}
