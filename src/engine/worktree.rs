//! What a transaction and a preview both hold of a worktree.

use anyhow::Result;

use super::workspace::Workspace;
use crate::git::ObjectBuffer;
use crate::store::State;
use crate::worktree::Scanner;

pub struct Worktree {
    pub workspace: Workspace,
    /// The objects that have been made and not yet written.
    pub objects: ObjectBuffer,
    pub state: State,
    /// The stat cache is large, so it is loaded only when it is needed.
    scanner: Option<Scanner>,
}

/// A worktree's scanner, with the buffer that takes what it finds.
pub struct Scanning<'a> {
    pub scanner: &'a mut Scanner,
    pub objects: &'a ObjectBuffer,
}

impl Worktree {
    pub(super) fn new(workspace: &Workspace, objects: ObjectBuffer) -> Result<Self> {
        Ok(Self {
            workspace: workspace.clone(),
            objects,
            state: State::load(&workspace.repo)?,
            scanner: None,
        })
    }

    pub(super) fn scanning(&mut self) -> Scanning<'_> {
        let repo = self.workspace.repo();
        Scanning {
            scanner: self.scanner.get_or_insert_with(|| Scanner::load(repo)),
            objects: &self.objects,
        }
    }

    /// Makes the next scan look at every file, and so write again the objects that are damaged.
    pub(super) fn discard_cache(&mut self) -> Result<()> {
        self.scanner = None;
        Scanner::discard(self.workspace.repo())
    }

    /// Only the holder of the worktree's lock may call it.
    pub(super) fn save_seen_ignored(&mut self) {
        if let Some(scanner) = &mut self.scanner {
            scanner.save_seen_ignored(&self.objects);
        }
    }

    /// Saves the stat cache and the state. Only the holder of the worktree's lock may call it.
    pub(super) fn save(&mut self) -> Result<()> {
        match &mut self.scanner {
            Some(scanner) => scanner.save(&self.objects)?,
            None => self.objects.flush()?,
        }
        self.state.save(&self.workspace.repo)
    }
}
