//! What a transaction and a preview have in common.

use anyhow::Result;

use super::git_record;
use super::working_state::WorkingState;
use super::workspace::Workspace;
use super::worktree::Worktree;
use crate::git::{ObjectBuffer, Repo};
use crate::git_state::Snapshot;
use crate::model::{Head, Name};
use crate::store::Session;

/// A way of holding a worktree.
pub trait Access: Sized {
    /// A transaction's sessions are locked and can be appended to. A preview's cannot.
    type Session: AsRef<Session>;

    fn worktree(&self) -> &Worktree;

    fn worktree_mut(&mut self) -> &mut Worktree;

    fn open_session(&self, name: &Name) -> Result<Self::Session>;

    /// Holds another repository in the same way.
    fn open_other(&self, workspace: &Workspace) -> Result<Self>;

    /// The time by the filesystem's clock. A scan caches only the files that are older.
    fn filesystem_time(&self) -> Option<i64>;

    /// In a transaction, makes `state` a checkpoint of `session`, unless the newest has the same files.
    fn record(&mut self, session: &mut Self::Session, state: &WorkingState) -> Result<()>;

    /// In a transaction, keeps what the scan has learnt, for a command that may make no checkpoint.
    fn save_state(&mut self) -> Result<()>;

    fn repo(&self) -> &Repo {
        self.worktree().workspace.repo()
    }

    /// The repository's objects, with those that have been made through this.
    fn objects(&self) -> &ObjectBuffer {
        &self.worktree().objects
    }

    /// Git's own state, as of the last scan, which found `head`. If it cannot be read, the user is told.
    fn git_state(&mut self, head: &Head) -> Option<Snapshot> {
        let started = self.filesystem_time().unwrap_or(0);
        self.worktree_mut()
            .git_state(head, started)
            .unwrap_or_else(|error| {
                git_record::report(self.repo(), &error);
                None
            })
    }

    /// The session that was asked for, else the one last written here, else a new one.
    fn current_session(&self) -> Result<Self::Session> {
        let worktree = self.worktree();
        let requested = worktree.workspace.requested_name()?;
        let name = match requested.or_else(|| worktree.state.current.clone()) {
            Some(name) => name,
            None => worktree.workspace.fresh_name(None)?,
        };
        self.open_session(&name)
    }
}
