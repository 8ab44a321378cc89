//! The sessions that wait to be pushed in the background, as files in the state directory.
//!
//! A hook only makes the file of a request. The worker renames it before it pushes, so a turn that ends during the push
//! makes a new one. To lose the queue loses nothing: the session's next turn pushes all that is missing.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::{Repo, wait};
use crate::model::Name;
use crate::platform::disk::{self, Lock};
use crate::settings;

/// Keeps the user's own push or fetch from racing one in the background. `None` if there are no such pushes.
pub fn exclude_background_push(repo: &Repo) -> Result<Option<Lock>> {
    if settings::SYNC.get(repo)?.is_none() {
        return Ok(None);
    }
    let path = repo.paths().transfer_lock();
    Ok(Some(wait::for_lock(
        &*repo.observer,
        &path,
        "a push in the background",
    )?))
}

/// Why the last push of a session did not arrive. Its text has been redacted.
#[derive(Serialize, Deserialize)]
pub struct Failure {
    pub error: String,
    pub hints: Vec<String>,
    /// To try again would not help, until the user has done something.
    pub is_refusal: bool,
    /// The user has been shown a failure of this sort in the agent.
    pub is_told: bool,
}

/// Each is the extension of a file that is named after a session.
#[derive(Clone, Copy)]
pub enum Entry {
    /// The worker has not seen it yet.
    Requested,
    /// The worker is pushing it, or will try again.
    Waiting,
    /// It has a `Failure`.
    Failed,
}

impl Entry {
    fn extension(self) -> &'static str {
        match self {
            Self::Requested => ".requested",
            Self::Waiting => ".waiting",
            Self::Failed => ".failed",
        }
    }
}

pub struct Queue {
    directory: PathBuf,
}

impl Queue {
    pub fn of(repo: &Repo) -> Self {
        Self {
            directory: repo.paths().sync_queue(),
        }
    }

    /// It goes with the state directory, or with the whole repository.
    pub fn exists(&self) -> bool {
        self.directory.is_dir()
    }

    fn path(&self, session: &Name, entry: Entry) -> PathBuf {
        self.directory
            .join(format!("s-{session}{}", entry.extension()))
    }

    pub fn sessions(&self, entry: Entry) -> Vec<Name> {
        let mut sessions = Vec::new();
        for file in self.directory.read_dir().into_iter().flatten().flatten() {
            if let Some(file_name) = file.file_name().to_str()
                && let Some(stem) = file_name.strip_suffix(entry.extension())
                && let Some(name) = stem.strip_prefix("s-")
            {
                sessions.extend(Name::session(name));
            }
        }
        sessions
    }

    pub fn request(&self, session: &Name) -> Result<()> {
        disk::make_directories(&self.directory)?;
        disk::append(&self.path(session, Entry::Requested), b"")
    }

    pub fn has_requests(&self) -> bool {
        !self.sessions(Entry::Requested).is_empty()
    }

    pub fn accept_requests(&self) -> Result<()> {
        for session in self.sessions(Entry::Requested) {
            let request = self.path(&session, Entry::Requested);
            disk::rename(&request, &self.path(&session, Entry::Waiting))?;
        }
        Ok(())
    }

    pub fn record_success(&self, session: &Name) -> Result<()> {
        disk::remove(&self.path(session, Entry::Failed))?;
        disk::remove(&self.path(session, Entry::Waiting))
    }

    /// A session that was refused waits for its next request.
    pub fn record_failure(&self, session: &Name, failure: &Failure) -> Result<()> {
        self.replace_failure(session, failure)?;
        if failure.is_refusal {
            disk::remove(&self.path(session, Entry::Waiting))?;
        }
        Ok(())
    }

    pub fn replace_failure(&self, session: &Name, failure: &Failure) -> Result<()> {
        disk::replace_cache(
            &self.path(session, Entry::Failed),
            &serde_json::to_vec(failure)?,
        );
        Ok(())
    }

    pub fn failure(&self, session: &Name) -> Option<Failure> {
        serde_json::from_slice(&fs::read(self.path(session, Entry::Failed)).ok()?).ok()
    }
}
