//! Appending to a session: the objects, then the notes ref, then the session's ref, which is the commit point.

use std::ops::Deref;

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::object::Kind;

use super::address::Address;
use super::lock::{OldNotes, SessionLock};
use super::notes::{Attachment, Notes};
use super::repair;
use super::session::Session;
use crate::git::refs::{self, RefValue};
use crate::git::{ObjectBuffer, Objects, Repo, identity};
use crate::model::error::kind_of;
use crate::model::{Checkpoint, ErrorKind, Note, commit};

/// A session that was read under its lock, and that this process may therefore change.
pub struct LockedSession {
    pub(super) lock: SessionLock,
    session: Session,
}

impl LockedSession {
    pub fn read(repo: &Repo, lock: SessionLock) -> Result<Self> {
        let session = Session::read(repo, &lock.address.name)?;
        Ok(Self { lock, session })
    }

    /// As `read`, but damage that would stop the next checkpoint is set aside first, and the user is told.
    pub fn open(objects: &ObjectBuffer, lock: SessionLock) -> Result<Self> {
        let repo = objects.repo();
        if let Some(session) = Session::read_if_sound(repo, &lock.address.name)? {
            return Ok(Self { lock, session });
        }
        let repaired = repair::session(objects, &lock)?;
        repaired.report(repo, &lock.address);
        let mut opened = Self::read(repo, lock)?;
        if let Some(note) = repaired.last_note {
            opened.session.note = note.carried_forward();
        }
        Ok(opened)
    }

    /// Sets aside what cannot be read, and tells the user. Returns false if there was nothing to do.
    pub fn repair(&mut self, objects: &ObjectBuffer) -> Result<bool> {
        let repaired = repair::session(objects, &self.lock)?;
        if repaired.has_changed() {
            repaired.report(objects.repo(), &self.lock.address);
            self.reload(objects.repo())?;
        }
        Ok(repaired.has_changed())
    }

    pub(super) fn reload(&mut self, repo: &Repo) -> Result<()> {
        self.session = Session::read(repo, &self.lock.address.name)?;
        Ok(())
    }

    /// Makes `checkpoint` the newest, and keeps `blobs` alive for its note.
    ///
    /// Returns false if a program that does not take the lock has moved the session, or if it had to be
    /// repaired. It has then been read again.
    pub fn append(
        &mut self,
        objects: &ObjectBuffer,
        mut checkpoint: Checkpoint,
        note: &Note,
        blobs: &[ObjectId],
    ) -> Result<bool> {
        let repo = objects.repo();
        let base = checkpoint.head.commit;
        let base_is_new = self.tip.as_ref().is_none_or(|tip| tip.head.commit != base);
        let with_base = base_is_new && base.is_some_and(|base| repo.contains(base));
        let data = commit::encode(&checkpoint, with_base, &identity::of_user(repo));
        checkpoint.commit = objects.add(Kind::Commit, data)?;

        let mut attachments = vec![Attachment::of_note(objects, checkpoint.commit, note)?];
        attachments.extend(blobs.iter().copied().map(Attachment::of_itself));
        let written = self
            .lock
            .write_notes(objects, &attachments, &checkpoint, OldNotes::Keep);
        if let Err(error) = written {
            if kind_of(&error) == ErrorKind::Damaged && self.repair(objects)? {
                return Ok(false);
            }
            return Err(error);
        }

        let expected = RefValue::of(checkpoint.previous);
        if !self.lock.swap_session(repo, expected, checkpoint.commit)? {
            self.reload(repo)?;
            return Ok(false);
        }
        self.session.tip = Some(checkpoint);
        self.session.note = note.clone();
        Ok(true)
    }

    /// Makes the session what a remote has. The caller has checked that nothing is lost.
    pub fn adopt(&mut self, repo: &Repo, theirs: &Checkpoint) -> Result<()> {
        let Some(their_notes) = refs::read(repo, &Address::of(theirs).notes_ref())? else {
            // This fails, and says where the note should be.
            Notes::of(repo, theirs)?;
            return Ok(());
        };
        let our_notes = refs::value(repo, &self.address.notes_ref())?;
        let our_tip = RefValue::of(self.tip.as_ref().map(|tip| tip.commit));
        if !self.lock.swap_notes(repo, our_notes, their_notes)? {
            bail!(self.lock.moved_meanwhile());
        }
        if !self.lock.swap_session(repo, our_tip, theirs.commit)? {
            bail!(self.lock.moved_meanwhile());
        }
        self.reload(repo)
    }
}

impl Deref for LockedSession {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.session
    }
}

impl AsRef<Session> for LockedSession {
    fn as_ref(&self) -> &Session {
        &self.session
    }
}
