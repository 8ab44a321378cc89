//! The lock of a local session, and the changes to its two refs that the lock allows.

use anyhow::Result;
use gix::ObjectId;
use gix::object::Kind;

use super::address::Address;
use super::imported;
use super::notes::{self, Attachment};
use crate::git::refs::{self, Claim, RefValue};
use crate::git::{ObjectBuffer, Objects, PlannedMove, Repo, commit, identity, wait};
use crate::git_state::log;
use crate::model::checkpoint::now;
use crate::model::commit::{NOTES_TRAILER, encode_commit};
use crate::model::{Checkpoint, Error, ErrorKind, Name};
use crate::platform::disk::Lock;

/// How the message of each commit of the notes ref starts. The id of a checkpoint follows.
pub(super) const NOTES_SUBJECT: &str = "Notes up to ";

/// It excludes other git-checkpoint processes. Plain git may still move the refs, so each move is a compare-and-swap.
pub struct SessionLock {
    pub address: Address,
    session_claim: Claim,
    notes_claim: Claim,
    _lock: Lock,
}

/// What becomes of the notes that a session has, when new ones are written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OldNotes {
    Keep,
    /// They go, and so does the history of the notes ref.
    Discard,
}

impl SessionLock {
    /// Waits for the lock. It reads nothing, so it works on a damaged session.
    pub fn acquire(repo: &Repo, name: &Name) -> Result<Self> {
        let paths = repo.paths();
        let address = Address::local(name);
        let guarded = format!("the session {name}");
        let lock = Self {
            _lock: wait::for_lock(&*repo.observer, &paths.session_lock(name), &guarded)?,
            session_claim: Claim {
                ref_name: address.session_ref(),
                path: paths.session_claim(name),
            },
            notes_claim: Claim {
                ref_name: address.notes_ref(),
                path: paths.notes_claim(name),
            },
            address,
        };
        lock.notes_claim.clear_stale_lock(repo)?;
        lock.session_claim.clear_stale_lock(repo)?;
        log::clear_stale_lock(repo, name)?;
        Ok(lock)
    }

    /// Returns false if the session's ref does not hold `expected`.
    pub(super) fn swap_session(
        &self,
        repo: &Repo,
        expected: RefValue,
        new: ObjectId,
    ) -> Result<bool> {
        self.session_claim.swap(repo, expected, new)
    }

    /// Returns false if the notes ref does not hold `expected`.
    pub(super) fn swap_notes(
        &self,
        repo: &Repo,
        expected: RefValue,
        new: ObjectId,
    ) -> Result<bool> {
        self.notes_claim.swap(repo, expected, new)
    }

    /// Flushes `objects` and moves the notes ref, ahead of the session's own move to `tip`.
    pub(super) fn write_notes(
        &self,
        objects: &ObjectBuffer,
        attachments: &[Attachment],
        tip: &Checkpoint,
        old_notes: OldNotes,
    ) -> Result<()> {
        // A ref must never name an object that is gone when the buffer is.
        anyhow::ensure!(objects.is_durable(), "a preview cannot change a session");
        let repo = objects.repo();
        let user = identity::of_user(repo);
        let message = format!(
            "{NOTES_SUBJECT}{}\n{NOTES_TRAILER}{}\n",
            tip.id(),
            tip.commit
        );
        loop {
            let current = refs::value(repo, &self.notes_claim.ref_name)?;
            if current == RefValue::Absent {
                // Otherwise the notes of a session that cannot be made would stay behind.
                self.session_claim.check_room(repo)?;
            }
            let parent = match (old_notes, current) {
                (OldNotes::Discard, _) | (_, RefValue::Absent) => None,
                (OldNotes::Keep, RefValue::At(commit)) => Some(commit),
                (OldNotes::Keep, RefValue::Broken) => {
                    return Err(refs::broken(&self.notes_claim.ref_name));
                }
            };
            let root = match parent {
                Some(parent) => commit::tree(repo, parent)?,
                None => repo.empty_tree(),
            };
            let tree = notes::attach(objects, root, attachments)?;
            let notes_commit = encode_commit(tree, parent, now(), &user, &message);
            let notes_commit = objects.add(Kind::Commit, notes_commit)?;
            objects.flush_for(&[
                PlannedMove {
                    claim: &self.notes_claim,
                    new: notes_commit,
                },
                PlannedMove {
                    claim: &self.session_claim,
                    new: tip.commit,
                },
            ])?;
            if self.swap_notes(repo, current, notes_commit)? {
                return Ok(());
            }
        }
    }

    /// Removes its refs. The session's goes first, since notes without checkpoints are harmless.
    pub fn delete_session(&self, repo: &Repo) -> Result<()> {
        imported::mark_deleted(repo, &self.address)?;
        for ref_name in [self.address.session_ref(), self.address.notes_ref()] {
            refs::delete(repo, &ref_name)?;
            refs::drop_reflog(repo, &ref_name)?;
        }
        log::delete(repo, &self.address.name)
    }

    /// The error for a compare-and-swap that failed and cannot simply be tried again.
    pub(super) fn moved_meanwhile(&self) -> Error {
        let message = format!(
            "another program has just moved the session {}",
            self.address
        );
        Error::new(ErrorKind::Busy, message).hint("run the command again")
    }
}
