//! What the caller tells a scan.

use std::collections::BTreeSet;

use gix::ObjectId;

use crate::model::RepoPath;

#[derive(Default)]
pub struct ScanRequest {
    /// When the scan began, in nanoseconds by the filesystem's clock. What changed since then is not cached.
    pub started: i64,
    /// The tree of the previous checkpoint, whose content does not count as new.
    pub previous: Option<ObjectId>,
    /// Paths to omit unless git tracks them.
    pub held: BTreeSet<RepoPath>,
    /// Paths to capture whatever the ignore rules and limits say.
    pub include: Vec<RepoPath>,
    /// Look only at the directories above these paths.
    pub only: Option<Vec<RepoPath>>,
}

impl ScanRequest {
    pub fn new(started: i64, previous: Option<ObjectId>, held: BTreeSet<RepoPath>) -> Self {
        Self {
            started,
            previous,
            held,
            ..Self::default()
        }
    }

    /// Whether `path` is an included path, is inside one, or leads to one.
    pub(super) fn includes(&self, path: &RepoPath) -> bool {
        self.include
            .iter()
            .any(|included| path.is_within(included) || included.is_within(path))
    }

    pub(super) fn holds(&self, path: &RepoPath) -> bool {
        path.lineage().any(|part| self.held.contains(part))
    }
}
