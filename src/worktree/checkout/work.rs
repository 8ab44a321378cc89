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

    /// Whether an earlier attempt has moved its file into place.
    pub fn is_moved(&self, repo: &Repo) -> bool {
        match &self.source {
            Some(source) => source.on_disk(repo).symlink_metadata().is_err(),
            None => false,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Work {
    /// The directory that the rescued files go to.
    pub(super) rescue_to: Location,
    /// Sorted.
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

    /// The paths at which it puts a file where there was none.
    pub fn new_files(&self) -> impl Iterator<Item = &RepoPath> {
        let is_new = |operation: &&Operation| {
            operation.source.is_some()
                && operation.replaces.is_none()
                && self.rescues.binary_search(&operation.path).is_err()
        };
        let operations = self.operations.iter();
        operations.filter(is_new).map(|operation| &operation.path)
    }

    /// The paths at which it puts a file in the place of one that is saved.
    pub fn replaced_files(&self) -> impl Iterator<Item = &RepoPath> {
        let operations = self.operations.iter();
        operations
            .filter(|operation| operation.source.is_some() && operation.replaces.is_some())
            .map(|operation| &operation.path)
    }

    /// Whether the file that was at `path` is among the rescued ones now.
    pub fn has_rescued(&self, repo: &Repo, path: &RepoPath) -> bool {
        let directory = self.rescue_to.on_disk(repo);
        let rescued = directory.join(platform::to_path(path.as_bytes()));
        rescued.symlink_metadata().is_ok()
    }

    pub(super) fn operation_at(&self, path: &RepoPath) -> Option<&Operation> {
        let position = self
            .operations
            .binary_search_by(|operation| operation.path.cmp(path));
        self.operations.get(position.ok()?)
    }
}

/// Whether everything above `path` is a directory, and not a link that would lead elsewhere.
pub(super) fn has_real_parents(repo: &Repo, path: &RepoPath) -> bool {
    path.ancestors()
        .all(|part| is_directory(repo, &RepoPath::new(part)))
}

pub(super) fn is_real_directory(repo: &Repo, path: &RepoPath) -> bool {
    has_real_parents(repo, path) && is_directory(repo, path)
}

fn is_directory(repo: &Repo, path: &RepoPath) -> bool {
    repo.on_disk(path)
        .is_ok_and(|path| platform::is_directory(&path))
}
