//! What the steps of one scan share.

use super::cache::Cache;
use super::item::UNKNOWN;
use super::limits::Limits;
use super::request::ScanRequest;
use super::seen_ignored::SeenIgnored;
use crate::git::ObjectBuffer;
use crate::git::precompose::Spelling;
use crate::model::RepoPath;
use crate::platform::{Directory, SECOND, Stat};
use crate::worktree::rules::Rules;
use crate::worktree::tracked::Tracked;

/// The tick of the coarsest clock that a filesystem has, which is FAT's.
pub const COARSE_TICK: i64 = 2 * SECOND;

pub struct ScanContext<'a> {
    pub objects: &'a ObjectBuffer,
    /// What the previous scan found.
    pub cache: &'a Cache,
    pub request: &'a ScanRequest,
    pub seen_ignored: &'a SeenIgnored,
    pub limits: Limits,
    pub tracked: Tracked<'a>,
    pub rules: Rules<'a>,
    pub root: Directory,
    /// The git directory, if it is inside the working tree.
    pub git_dir: Option<RepoPath>,
    /// Whether git's index has changed since the previous scan.
    pub index_changed: bool,
    /// `core.fileMode`.
    pub trusts_executable_bit: bool,
    /// `core.symlinks`.
    pub has_symlinks: bool,
    pub spelling: Spelling,
}

impl ScanContext<'_> {
    /// The signature, or `UNKNOWN` if the file is racy: it could change again within the same tick of the clock.
    pub fn signature_to_cache(&self, stat: &Stat) -> u64 {
        // A time in whole seconds suggests a filesystem whose clock is coarser than the git directory's.
        let is_coarse = stat.changed % SECOND == 0;
        let margin = if is_coarse { COARSE_TICK } else { 0 };
        if stat.changed.saturating_add(margin) < self.request.started {
            stat.signature()
        } else {
            UNKNOWN
        }
    }
}
