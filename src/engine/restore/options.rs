//! What a restore can be asked to do, beside bringing files back.

use std::path::{Path, PathBuf};

use gix::object::Kind;
use serde::{Deserialize, Serialize};

use super::git_plan::GitRestore;
use crate::git::tree::Entry;
use crate::git::{Objects, Repo};
use crate::model::{BlobId, Head, RepoPath, Uid};

const MAX_SETTINGS_SIZE: u64 = 16 << 20;

#[derive(Clone)]
pub struct RestoreOptions<'a> {
    /// Only the paths that this accepts are changed.
    pub selects: &'a dyn Fn(&RepoPath) -> bool,
    /// Leave the files that the target does not have.
    pub keep_new: bool,
    /// Go ahead during a merge or rebase, or drop content that only the index has.
    pub force: bool,
    /// The restores that are being reversed, newest first. The files that they rescued come back, and those that
    /// they made go, even if they are ignored.
    pub reverses: Vec<Uid>,
    pub placement: Option<Placement>,
    pub switch: Option<Switch>,
    pub git: Option<GitRestore>,
    /// The agent's turn that the unsaved changes are part of, if they are its work.
    pub unsaved_turn: Option<u64>,
    pub hook_files: HookFiles,
}

impl RestoreOptions<'_> {
    /// All the files, and nothing else.
    pub fn new(hook_files: HookFiles) -> Self {
        Self {
            selects: &|_| true,
            keep_new: false,
            force: false,
            reverses: Vec::new(),
            placement: None,
            switch: None,
            git: None,
            unsaved_turn: None,
            hook_files,
        }
    }
}

/// A file to move into the working tree, whatever the target has at that path.
#[derive(Clone)]
pub struct Placement {
    pub path: RepoPath,
    pub source: PathBuf,
}

/// The agents' settings files. A restore must not take our hooks out of one, or checkpoints would silently stop.
#[derive(Clone)]
pub struct HookFiles {
    pub paths: Vec<&'static str>,
    pub has_our_hooks: fn(&[u8]) -> bool,
}

impl HookFiles {
    /// Whether the file at `path` has our hooks, and would not if it became `entry`.
    pub(super) fn would_lose_hooks(
        &self,
        repo: &Repo,
        path: &RepoPath,
        entry: Option<Entry>,
    ) -> bool {
        if !self.has_hooks_now(repo, path) {
            return false;
        }
        let Some(entry) = entry else {
            return true;
        };
        let becomes = repo.read_at_most(entry.id, Kind::Blob, MAX_SETTINGS_SIZE);
        !becomes.is_ok_and(|content| (self.has_our_hooks)(&content))
    }

    /// The same, if it became the file `replacement`.
    pub(super) fn would_lose_hooks_to(
        &self,
        repo: &Repo,
        path: &RepoPath,
        replacement: Option<&Path>,
    ) -> bool {
        let becomes = || replacement.and_then(|file| std::fs::read(file).ok());
        self.has_hooks_now(repo, path)
            && !becomes().is_some_and(|content| (self.has_our_hooks)(&content))
    }

    fn has_hooks_now(&self, repo: &Repo, path: &RepoPath) -> bool {
        let is_known = self
            .paths
            .iter()
            .any(|known| known.as_bytes() == path.as_bytes());
        is_known
            && read_regular_file(repo, path).is_some_and(|content| (self.has_our_hooks)(&content))
    }
}

fn read_regular_file(repo: &Repo, path: &RepoPath) -> Option<Vec<u8>> {
    let on_disk = repo.on_disk(path).ok()?;
    // Reading a pipe would wait for ever.
    if !on_disk.is_file() {
        return None;
    }
    std::fs::read(on_disk).ok()
}

/// A move of HEAD and the index. A restore's journal holds one.
#[derive(Clone, Serialize, Deserialize)]
pub struct Switch {
    branch: Option<String>,
    commit: Option<BlobId>,
    /// The tree that the index is to hold, if not that of the commit.
    pub index: Option<BlobId>,
    pub delete: Option<BranchToDelete>,
}

impl Switch {
    pub fn to(head: &Head) -> Self {
        Self {
            branch: head.branch.clone(),
            commit: head.commit.map(BlobId),
            index: None,
            delete: None,
        }
    }

    pub fn head(&self) -> Head {
        Head {
            branch: self.branch.clone(),
            commit: self.commit.map(|commit| commit.0),
        }
    }
}

/// A branch that the restore being undone had made. In the journal it is an array of the two fields.
#[derive(Clone, Deserialize)]
pub struct BranchToDelete {
    pub name: String,
    /// The branch stays if it has moved on from here.
    pub commit: BlobId,
}

impl Serialize for BranchToDelete {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.name, self.commit).serialize(serializer)
    }
}
