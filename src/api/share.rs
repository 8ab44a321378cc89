//! The options and results of `push` and `fetch`.

use anyhow::bail;

use super::carried::Carried;
use super::checkpoint::Checkpoint;
use crate::service::share::fetch::{self, FetchRequest};
use crate::service::share::push::{PushReport, PushRequest};

/// The options of [`Checkpoints::push`](crate::Checkpoints::push).
#[derive(Default)]
#[must_use]
pub struct Push(pub(super) PushRequest);

impl Push {
    /// The current session, to `checkpoint.remote`, else the remote that `git push` would use.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sends to this remote.
    pub fn remote(mut self, name: impl Into<String>) -> Self {
        self.0.remote = Some(name.into());
        self
    }

    /// Adds a session to send, in place of the current one.
    pub fn session(mut self, name: impl Into<String>) -> Self {
        self.0.sessions.push(name.into());
        self
    }

    /// Sends every local session.
    pub fn all(mut self) -> Self {
        self.0.all = true;
        self
    }

    /// Also sends the project's unpushed commits that the checkpoints were made on.
    pub fn with_commits(mut self) -> Self {
        self.0.with_commits = true;
        self
    }

    /// Goes ahead even with credentials, or with files that are ignored now.
    pub fn allow_secrets(mut self) -> Self {
        self.0.allow_secrets = true;
        self
    }

    /// Replaces the remote's copy of a session that has been rewritten here.
    pub fn rewrite(mut self) -> Self {
        self.0.rewrite = true;
        self
    }

    /// Goes ahead even if the checkpoints record submodule commits that have not been pushed.
    pub fn allow_unpushed_submodules(mut self) -> Self {
        self.0.allow_unpushed_submodules = true;
        self
    }

    /// Does not run the pre-push hook.
    pub fn no_verify(mut self) -> Self {
        self.0.no_verify = true;
        self
    }

    /// Sends plain text, even if encryption is on or the session has travelled encrypted.
    pub fn plaintext(mut self) -> Self {
        self.0.plaintext = true;
        self
    }

    /// Encrypts even to recipients that another clone has removed from the session.
    pub fn allow_former_recipients(mut self) -> Self {
        self.0.allow_former_recipients = true;
        self
    }

    /// Only reports what would be sent. It fails as the real push would.
    pub fn dry_run(mut self) -> Self {
        self.0.dry_run = true;
        self
    }
}

/// What a push sent.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pushed {
    /// The remote's name.
    pub remote: String,
    /// Whether anything changed at the remote.
    pub changed: bool,
    /// Whether the remote got only ciphertext.
    pub encrypted: bool,
    /// The ids of the checkpoints that the remote did not have.
    pub checkpoints: Vec<String>,
    /// The project's commits that went along, in hex, oldest first.
    pub project_commits: Vec<String>,
    /// What the conversations carry besides talk. Only a dry run has it.
    pub carried: Option<Carried>,
}

impl Pushed {
    pub(super) fn of(report: PushReport) -> anyhow::Result<Self> {
        if let Some(refusal) = report.refusal {
            bail!(refusal);
        }
        let checkpoints = report
            .sessions
            .into_iter()
            .flat_map(|session| session.checkpoints);
        let commits = report
            .project_commits
            .into_iter()
            .map(|commit| commit.commit);
        Ok(Self {
            remote: report.remote,
            changed: report.pushed,
            encrypted: report.encryption.is_some(),
            checkpoints: checkpoints.collect(),
            project_commits: commits.collect(),
            carried: report.carried.map(Carried::of),
        })
    }
}

/// The options of [`Checkpoints::fetch`](crate::Checkpoints::fetch).
#[derive(Default)]
#[must_use]
pub struct Fetch(pub(super) FetchRequest);

impl Fetch {
    /// Every session, from `checkpoint.remote`, else the remote that `git fetch` would use.
    pub fn new() -> Self {
        Self::default()
    }

    /// Fetches from this remote.
    pub fn remote(mut self, name: impl Into<String>) -> Self {
        self.0.remote = Some(name.into());
        self
    }

    /// Adds a session; then only those that are named are fetched.
    pub fn session(mut self, name: impl Into<String>) -> Self {
        self.0.sessions.push(name.into());
        self
    }
}

/// A remote's session, after a fetch.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FetchedSession {
    /// How it has changed since the last fetch.
    pub state: FetchState,
    /// Its newest checkpoint. For a deleted session, the newest that had been fetched.
    pub newest: Checkpoint,
}

/// How a remote's session has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FetchState {
    /// It had not been fetched before.
    New,
    /// It has more checkpoints.
    Advanced,
    /// It has been rewritten, or replaced by another of the same name.
    Rewritten,
    /// The remote no longer has it.
    Deleted,
    /// It is as it was.
    Unchanged,
}

impl FetchedSession {
    pub(super) fn of(session: &fetch::FetchedSession) -> Self {
        let state = match session.state {
            fetch::FetchState::New => FetchState::New,
            fetch::FetchState::Advanced => FetchState::Advanced,
            fetch::FetchState::Rewritten => FetchState::Rewritten,
            fetch::FetchState::Deleted => FetchState::Deleted,
            fetch::FetchState::Unchanged => FetchState::Unchanged,
        };
        Self {
            state,
            newest: Checkpoint::of(&session.newest),
        }
    }
}
