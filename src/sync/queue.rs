//! The sessions that wait to be pushed in the background, as files in the state directory.
//!
//! A hook only makes the file of a request. The worker renames it before it pushes, so a turn that ends during the push
//! makes a new one. To lose the queue loses nothing: the session's next turn pushes all that is missing.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::{Repo, wait};
use crate::model::{Checkpoint, Name};
use crate::platform::disk::{self, Lock};
use crate::settings;
use crate::store::Address;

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

/// Runs `job`, unless a push or a fetch is under way beside background pushes. That would set the same refs.
pub fn unless_transferring(repo: &Repo, job: impl FnOnce()) {
    if !settings::SYNC
        .get(repo)
        .is_ok_and(|remote| remote.is_some())
    {
        job();
    } else if let Ok(Some(_lock)) = Lock::try_acquire(&repo.paths().transfer_lock()) {
        job();
    }
}

/// Notes that `remote` has had these sessions, if it is the one that turns are pushed to. What had failed is then past.
pub fn remember_at(repo: &Repo, remote: &str, tips: &[Checkpoint]) -> Result<()> {
    if settings::SYNC.get(repo)?.as_deref() != Some(remote) {
        return Ok(());
    }
    let queue = Queue::of(repo);
    disk::make_directories(&queue.directory)?;
    for tip in tips {
        disk::remove(&queue.path(&tip.session, Entry::Failed))?;
        let path = queue.path(&tip.session, Entry::Sent);
        disk::replace_cache(&path, sent_record(remote, tip).as_bytes());
    }
    Ok(())
}

/// Whether `remote` has had the session of `tip`, as far as is known here.
pub fn was_at(repo: &Repo, remote: &str, tip: &Checkpoint) -> bool {
    let recorded = fs::read_to_string(Queue::of(repo).path(&tip.session, Entry::Sent));
    let copy = Address::at(remote, &tip.session)
        .tip(repo)
        .unwrap_or_default();
    recorded.is_ok_and(|recorded| recorded == sent_record(remote, tip))
        || copy.is_some_and(|copy| copy.session_id == tip.session_id)
}

fn sent_record(remote: &str, tip: &Checkpoint) -> String {
    format!("{} {remote}", tip.session_id)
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
    /// The remote has had it. It stays for good.
    Sent,
    /// It has a message for the user about a push that went through.
    News,
}

impl Entry {
    fn extension(self) -> &'static str {
        match self {
            Self::Requested => ".requested",
            Self::Waiting => ".waiting",
            Self::Failed => ".failed",
            Self::Sent => ".sent",
            Self::News => ".news",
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

    pub fn leave_news(&self, session: &Name, text: &str) {
        disk::replace_cache(&self.path(session, Entry::News), text.as_bytes());
    }

    pub fn take_news(&self, session: &Name) -> Option<String> {
        let path = self.path(session, Entry::News);
        let text = fs::read_to_string(&path).ok()?;
        disk::remove(&path).ok()?;
        Some(text)
    }

    pub fn failure(&self, session: &Name) -> Option<Failure> {
        serde_json::from_slice(&fs::read(self.path(session, Entry::Failed)).ok()?).ok()
    }
}
