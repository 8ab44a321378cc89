//! The changes to the working tree that a journal records. Another release may finish them, so their JSON is fixed.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::git::Repo;
use crate::model::{RepoPath, Uid};
use crate::platform;

/// A file outside the working tree.
///
/// One in the git directory is kept relative to it, so that the repository may move before the work is finished.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Location(RepoPath);

impl Location {
    pub fn new(repo: &Repo, path: &Path) -> Self {
        let relative = path.strip_prefix(&repo.common_dir).unwrap_or(path);
        Self(RepoPath::new(platform::to_bytes(relative)))
    }

    pub fn on_disk(&self, repo: &Repo) -> PathBuf {
        repo.common_dir.join(platform::to_path(self.0.as_bytes()))
    }
}

/// Moves `source` to `path`; or sets the mode of `path`; or, with neither, removes it.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Operation {
    pub path: RepoPath,
    /// A digest of the saved content that may be replaced. Anything else there is someone's newer work.
    pub replaces: Option<Uid>,
    pub source: Option<Location>,
    pub permissions: Option<u16>,
}

impl Operation {
    pub fn is_removal(&self) -> bool {
        self.source.is_none() && self.permissions.is_none()
    }
}

#[derive(Serialize, Deserialize)]
pub struct Work {
    /// The directory that the rescued files go to.
    pub(super) rescue_to: Location,
    pub(super) rescues: Vec<RepoPath>,
    /// Directories to remove, deepest first.
    pub(super) vacated: Vec<RepoPath>,
    /// Sorted by path.
    pub(super) operations: Vec<Operation>,
    pub(super) directory_modes: Vec<(RepoPath, u16)>,
}

impl Work {
    /// Every path that is written, removed, rescued or given a mode.
    pub fn paths(&self) -> Vec<RepoPath> {
        let mut paths = Vec::new();
        paths.extend(
            self.operations
                .iter()
                .map(|operation| operation.path.clone()),
        );
        paths.extend(self.rescues.iter().cloned());
        paths.extend(self.directory_modes.iter().map(|(path, _)| path.clone()));
        paths
    }

    pub(super) fn operation_at(&self, path: &RepoPath) -> Option<&Operation> {
        let position = self
            .operations
            .binary_search_by(|operation| operation.path.cmp(path));
        self.operations.get(position.ok()?)
    }
}
