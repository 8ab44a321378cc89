//! Appending to a session: objects, then the notes ref, then the session ref, which is the commit point.

use std::path::PathBuf;

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::object::Kind;

use super::notes::{self, Notes};
use super::{Address, SESSIONS};
use crate::git::ObjectBuffer;
use crate::git::Objects;
use crate::git::Repo;
use crate::git::refs::RefValue;
use crate::model::checkpoint::now;
use crate::model::commit::{self, encode_commit};
use crate::model::{Checkpoint, Name, Note, error, refuse};
use crate::platform::disk::Lock;

/// A session that this process alone may change, among those that use the lock.
pub struct Log {
    pub address: Address,
    pub tip: Option<Checkpoint>,
    /// The newest note that can be read.
    pub note: Note,
    lock_path: PathBuf,
    _lock: Option<Lock>,
}

impl Log {
    /// Takes the lock, and reads nothing: the session may be damaged.
    pub fn lock_only(repo: &Repo, name: &Name) -> Result<Self> {
        let mut log = Self::unread(repo, name);
        log._lock = Some(Lock::acquire(&log.lock_path)?);
        [log.address.notes_ref(), log.address.session_ref()]
            .iter()
            .try_for_each(|name| log.claim(name).clear_stale_lock(repo))?;
        Ok(log)
    }

    pub fn lock(repo: &Repo, name: &Name) -> Result<Self> {
        let mut log = Self::lock_only(repo, name)?;
        log.reload(repo).map(|()| log)
    }

    /// For a dry run.
    pub fn peek(repo: &Repo, name: &Name) -> Result<Self> {
        let mut log = Self::unread(repo, name);
        log.reload(repo).map(|()| log)
    }

    fn unread(repo: &Repo, name: &Name) -> Self {
        // In lower case, so that two names that differ only by case cannot both be made at once.
        let lock_path = repo
            .common_dir
            .join("checkpoint/sessions")
            .join(format!("s-{}", name.as_str().to_lowercase()));
        Self {
            address: Address::local(name),
            tip: None,
            note: Note::default(),
            lock_path,
            _lock: None,
        }
    }

    fn claim(&self, name: &str) -> crate::git::refs::Claim {
        let path = self
            .lock_path
            .with_added_extension(if name.starts_with(SESSIONS) {
                "session+"
            } else {
                "notes+"
            });
        crate::git::refs::Claim {
            ref_name: name.to_owned(),
            path,
        }
    }

    pub fn reload(&mut self, repo: &Repo) -> Result<()> {
        self.tip = self.address.tip(repo)?;
        let Some(tip) = &self.tip else {
            self.note = Note::default();
            return self.check_name_is_free(repo);
        };
        let notes = Notes::open(repo, &self.address)?;
        for checkpoint in super::walk(repo, tip).flatten() {
            match notes.read(&checkpoint) {
                Ok(note) => {
                    self.note = note;
                    return Ok(());
                }
                Err(error) if error::kind_of(&error) == crate::model::ErrorKind::NewerFormat => {
                    return Err(error);
                }
                Err(error) if checkpoint.number == tip.number => {
                    repo.observer.notice(&format!(
                        "{error:#}; the conversation and the task go on from an earlier one"
                    ));
                }
                Err(_) => {}
            }
        }
        self.note = Note::default();
        Ok(())
    }

    fn check_name_is_free(&self, repo: &Repo) -> Result<()> {
        let ours = self.address.session_ref().to_lowercase();
        let clashes = |other: &String| {
            other
                .to_lowercase()
                .strip_prefix(&ours)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        match repo.refs_below(SESSIONS)?.into_keys().find(clashes) {
            None => Ok(()),
            Some(other) => {
                let why = match other.len() == ours.len() && other != self.address.session_ref() {
                    true => "differs from it only by case",
                    false => "belongs to another tool",
                };
                bail!(
                    refuse(format!(
                        "cannot use the session name '{}': {other} {why}",
                        self.address
                    ))
                    .hint("choose another name with --session")
                )
            }
        }
    }

    pub fn swap(&self, repo: &Repo, name: &str, expected: RefValue, new: ObjectId) -> Result<bool> {
        self.claim(name).swap(repo, expected, new)
    }

    /// Adds `notes` to the notes ref, for the checkpoint `tip`. With `afresh`, nothing else stays, not even history.
    pub(super) fn publish_notes(
        &self,
        repo: &ObjectBuffer,
        notes: &[(ObjectId, ObjectId)],
        tip: &Checkpoint,
        afresh: bool,
    ) -> Result<()> {
        let name = self.address.notes_ref();
        loop {
            let old = repo.read_ref(&name)?;
            let parent = old.filter(|_| !afresh);
            let base = parent.map_or(Ok(repo.empty_tree()), |commit| repo.commit_tree(commit))?;
            let message = format!(
                "Notes up to {}\n\nCheckpoint-Commit: {}\n",
                tip.id(),
                tip.commit
            );
            let commit = encode_commit(notes::attach(repo, base, notes)?, parent, now(), &message);
            let commit = repo.stage(Kind::Commit, commit)?;
            repo.flush_for(&[
                crate::git::PlannedMove {
                    claim: &self.claim(&name),
                    new: commit,
                },
                crate::git::PlannedMove {
                    claim: &self.claim(&self.address.session_ref()),
                    new: tip.commit,
                },
            ])?;
            if self.swap(repo, &name, RefValue::of(old), commit)? {
                return Ok(());
            }
        }
    }

    /// Makes `checkpoint` the newest. False if a program that does not use the lock has moved the session.
    pub fn append(
        &mut self,
        repo: &ObjectBuffer,
        mut checkpoint: Checkpoint,
        note: &Note,
        blobs: &[ObjectId],
    ) -> Result<bool> {
        let moved = self
            .tip
            .as_ref()
            .is_none_or(|tip| tip.head.commit != checkpoint.head.commit);
        checkpoint.commit = repo.stage(
            Kind::Commit,
            commit::encode(
                &checkpoint,
                moved
                    && checkpoint
                        .head
                        .commit
                        .is_some_and(|base| repo.has_object(base)),
            ),
        )?;
        let mut attached = vec![(checkpoint.commit, notes::stage_note(repo, note)?)];
        attached.extend(blobs.iter().map(|blob| (*blob, *blob)));
        self.publish_notes(repo, &attached, &checkpoint, false)?;
        if !self.swap(
            repo,
            &self.address.session_ref(),
            RefValue::of(checkpoint.previous),
            checkpoint.commit,
        )? {
            return self.reload(repo).map(|()| false);
        }
        (self.tip, self.note) = (Some(checkpoint), note.clone());
        Ok(true)
    }

    /// Makes the session what a remote has. The caller has checked that nothing is lost.
    pub fn adopt(&mut self, repo: &Repo, theirs: &Checkpoint) -> Result<()> {
        let Some(notes) = repo.read_ref(&Address::of(theirs).notes_ref())? else {
            return Notes::of(repo, theirs).map(drop);
        };
        let notes_ref = self.address.notes_ref();
        let expected = RefValue::of(self.tip.as_ref().map(|tip| tip.commit));
        let moved = self.swap(repo, &notes_ref, repo.ref_value(&notes_ref)?, notes)?
            && self.swap(repo, &self.address.session_ref(), expected, theirs.commit)?;
        if !moved {
            bail!(moved_meanwhile(&self.address));
        }
        self.reload(repo)
    }

    /// The checkpoints that the notes ref was written for, newest first.
    pub fn noted_tips<'a>(&'a self, repo: &'a Repo) -> impl Iterator<Item = Checkpoint> + 'a {
        let first = repo.read_ref(&self.address.notes_ref()).ok().flatten();
        let commits = std::iter::successors(first, |commit| {
            repo.commit_parents(*commit).ok()?.first().copied()
        });
        commits.filter_map(|commit| {
            let text = String::from_utf8(repo.read(commit, Kind::Commit).ok()?).ok()?;
            let named = crate::model::id::parse_object_id(
                text.rsplit_once("\nCheckpoint-Commit: ")?.1.trim(),
            )?;
            self.address.load(repo, named).ok()?
        })
    }

    /// The notes commit that was written for `tip`, found among all the objects.
    pub fn lost_notes(repo: &Repo, tip: &Checkpoint) -> Result<Option<ObjectId>> {
        crate::git::commit::newest_ending_with(
            repo,
            &format!("\nCheckpoint-Commit: {}\n", tip.commit),
        )
    }

    /// Removes both refs, the session's first: notes without checkpoints are harmless.
    pub fn delete(&self, repo: &Repo) -> Result<()> {
        for name in [self.address.session_ref(), self.address.notes_ref()] {
            crate::git::refs::delete(repo, &name)?;
            crate::git::refs::drop_reflog(repo, &name)?;
        }
        Ok(())
    }
}

pub fn moved_meanwhile(address: &Address) -> anyhow::Error {
    refuse(format!(
        "another program has just moved the session {address}"
    ))
    .hint("run the command again")
    .into()
}
