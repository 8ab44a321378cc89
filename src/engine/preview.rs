//! Looking at a worktree without changing anything.

use anyhow::Result;

use super::access::Access;
use super::working_state::WorkingState;
use super::workspace::Workspace;
use super::worktree::Worktree;
use crate::git::ObjectBuffer;
use crate::model::Name;
use crate::store::Session;

/// It takes no lock, and leaves no object, ref or cache behind. Any number can be open at once.
pub struct Preview {
    worktree: Worktree,
}

impl Preview {
    /// A preview in which the unsaved files can be read, by git too.
    pub fn new(workspace: &Workspace) -> Result<Self> {
        let objects = ObjectBuffer::scratch(workspace.repo.clone());
        let worktree = Worktree::new(workspace, objects)?;
        Ok(Self { worktree })
    }

    /// Ends the preview, and keeps the unsaved files that it has read.
    pub fn into_objects(self) -> ObjectBuffer {
        self.worktree.objects
    }

    /// A cheaper preview, which only finds out which files are unsaved.
    pub fn without_content(workspace: &Workspace) -> Result<Self> {
        let objects = ObjectBuffer::hashes_only(workspace.repo.clone());
        let worktree = Worktree::new(workspace, objects)?;
        Ok(Self { worktree })
    }
}

impl Access for Preview {
    type Session = Session;

    fn worktree(&self) -> &Worktree {
        &self.worktree
    }

    fn worktree_mut(&mut self) -> &mut Worktree {
        &mut self.worktree
    }

    fn open_session(&self, name: &Name) -> Result<Session> {
        Session::read(self.repo(), name)
    }

    fn open_other(&self, workspace: &Workspace) -> Result<Self> {
        if self.objects().keeps_blobs() {
            Self::new(workspace)
        } else {
            Self::without_content(workspace)
        }
    }

    fn filesystem_time(&self) -> Option<i64> {
        None
    }

    fn record(&mut self, _session: &mut Session, _state: &WorkingState) -> Result<()> {
        Ok(())
    }

    fn save_state(&mut self) -> Result<()> {
        Ok(())
    }
}
