//! What the caller tells a scan.

use std::collections::BTreeSet;

use gix::ObjectId;

use crate::git::precompose::Spelling;
use crate::model::RepoPath;

/// How a scan finds out what has changed.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Detection {
    /// It looks at every file.
    #[default]
    Sweep,
    /// It asks a watcher, if one is running. That misses a write through a new hard link.
    Watcher,
}

#[derive(Default)]
pub struct ScanRequest {
    /// When the scan began, in nanoseconds by the filesystem's clock. What changed since then is not cached.
    pub started: i64,
    /// The tree of the previous checkpoint, whose content does not count as new.
    pub previous: Option<ObjectId>,
    /// The tree of another session's newest checkpoint, which the stat cache may have been made for.
    pub other_tip: Option<ObjectId>,
    /// The commit that is checked out.
    pub head: Option<ObjectId>,
    pub detection: Detection,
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

    /// Spells the held and included paths as a scan spells the names on disk.
    pub(super) fn respell(&mut self, spelling: Spelling) {
        if spelling == Spelling::AsGiven {
            return;
        }
        let respelled = |path: &RepoPath| RepoPath::new(spelling.apply(path.as_bytes().to_vec()));
        self.held = self.held.iter().map(respelled).collect();
        self.include = self.include.iter().map(respelled).collect();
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
