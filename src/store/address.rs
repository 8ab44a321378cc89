//! Where a session is kept, and reading its checkpoints from there.

use std::fmt;

use anyhow::{Context, Result, bail};
use gix::ObjectId;
use gix::object::Kind;
use gix::objs::CommitRefIter;

use super::encrypted::OpaqueName;
use crate::git::{Objects, Repo, refs};
use crate::model::{Checkpoint, Error, ErrorKind, History, Name, commit};

pub const SESSIONS: &str = "refs/checkpoints/";
pub const NOTES: &str = "refs/notes/checkpoints/";
/// Below this are the copies of what each remote had at the last fetch or push.
pub const TRACKING: &str = "refs/remote-checkpoints/";

pub const MAX_COMMIT_SIZE: u64 = 1 << 20;

/// What all tracking refs of `remote` start with.
pub fn tracking_prefix(remote: &str) -> String {
    format!("{TRACKING}{remote}/")
}

/// What our copies of the refs of its encrypted sessions start with.
pub fn ciphertext_prefix(remote: &str) -> String {
    format!("{TRACKING}{remote}/encrypted/")
}

/// A local session, or the copy of a remote's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub remote: Option<String>,
    pub name: Name,
}

impl Address {
    pub fn local(name: &Name) -> Self {
        Self {
            remote: None,
            name: name.clone(),
        }
    }

    pub fn at(remote: &str, name: &Name) -> Self {
        Self {
            remote: Some(remote.to_owned()),
            name: name.clone(),
        }
    }

    pub fn of(checkpoint: &Checkpoint) -> Self {
        Self {
            remote: checkpoint.remote.clone(),
            name: checkpoint.session.clone(),
        }
    }

    /// `None` if no session of ours could be at that ref.
    pub fn of_ref(ref_name: &str) -> Option<Self> {
        if let Some(name) = ref_name.strip_prefix(SESSIONS) {
            return Some(Self::local(&Name::session(name).ok()?));
        }
        let (remote, name) = ref_name.strip_prefix(TRACKING)?.rsplit_once("/sessions/")?;
        Some(Self::at(remote, &Name::session(name).ok()?))
    }

    pub fn session_ref(&self) -> String {
        match &self.remote {
            Some(remote) => format!("{TRACKING}{remote}/sessions/{}", self.name),
            None => format!("{SESSIONS}{}", self.name),
        }
    }

    pub fn notes_ref(&self) -> String {
        match &self.remote {
            Some(remote) => format!("{TRACKING}{remote}/notes/{}", self.name),
            None => format!("{NOTES}{}", self.name),
        }
    }

    /// Removes the refs of a fetched copy. A local session is deleted through its `SessionLock`.
    pub fn drop_copy(&self, repo: &Repo) -> Result<()> {
        // Otherwise the copy would be decrypted again.
        if let Some(remote) = &self.remote
            && let Ok(Some(tip)) = self.tip(repo)
        {
            let ciphertext = format!("{}{}", ciphertext_prefix(remote), OpaqueName::of(&tip));
            refs::delete(repo, &ciphertext)?;
        }
        refs::delete(repo, &self.session_ref())?;
        refs::delete(repo, &self.notes_ref())
    }

    /// The session's newest checkpoint. `None` if there is no such ref, or it is another tool's.
    pub fn tip(&self, repo: &Repo) -> Result<Option<Checkpoint>> {
        match refs::read(repo, &self.session_ref())? {
            Some(commit) => self.load(repo, commit),
            None => Ok(None),
        }
    }

    /// `None` if the object is not a checkpoint of this session.
    pub fn load(&self, repo: &Repo, id: ObjectId) -> Result<Option<Checkpoint>> {
        let header = repo.header(id)?;
        if header.kind != Kind::Commit || header.size > MAX_COMMIT_SIZE {
            return Ok(None);
        }
        let data = repo.read(id, Kind::Commit)?;
        let Some(mut checkpoint) = commit::decode(id, &data)? else {
            return Ok(None);
        };
        if checkpoint.session != self.name {
            return Ok(None);
        }
        checkpoint.remote = self.remote.clone();
        // The two are the same, unless a tool such as `git filter-branch` has changed the parent and left the trailer.
        if checkpoint.previous.is_some()
            && let Some(parent) = CommitRefIter::from_bytes(&data, repo.hash())
                .parent_ids()
                .next()
        {
            checkpoint.previous = Some(parent);
        }
        Ok(Some(checkpoint))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.remote {
            Some(remote) => write!(f, "{remote}/{}", self.name),
            None => self.name.fmt(f),
        }
    }
}

impl History for Repo {
    fn previous(&self, checkpoint: &Checkpoint) -> Result<Option<Checkpoint>> {
        let Some(commit) = checkpoint.previous else {
            return Ok(None);
        };
        if !self.contains(commit) && self.is_shallow() {
            let id = checkpoint.id();
            let message = format!("the checkpoints before {id} are not in this shallow clone");
            bail!(
                Error::new(ErrorKind::NotFound, message)
                    .hint("get them with 'git checkpoint fetch', or else 'git fetch --unshallow'")
            );
        }
        let unreadable = || format!("the checkpoint before {} cannot be read", checkpoint.id());
        let loaded = Address::of(checkpoint).load(self, commit);
        match loaded.with_context(unreadable)? {
            // Numbers must fall, so that a walk always ends.
            Some(previous)
                if previous.number < checkpoint.number
                    && previous.session_id == checkpoint.session_id =>
            {
                Ok(Some(previous))
            }
            _ => bail!(
                Error::new(ErrorKind::Damaged, unreadable())
                    .hint("run 'git checkpoint doctor --repair'")
            ),
        }
    }
}
