//! What the steps of planning share.

use anyhow::Result;

use super::plan::{Options, Version};
use crate::git::ObjectBuffer;
use crate::git::tree::{self, Entry, EntryKind};
use crate::model::RepoPath;
use crate::platform::Directory;
use crate::worktree::details::Detail;
use crate::worktree::files::Files;
use crate::worktree::names::Naming;

/// Every permission bit except writing by the group and by others.
const UNSHARED_PERMISSIONS: u16 = 0o755;

pub struct PlanContext<'a> {
    pub objects: &'a ObjectBuffer,
    pub root: Directory,
    pub naming: Naming,
    pub present: &'a Files,
    pub target: &'a Files,
    pub options: Options<'a>,
}

impl PlanContext<'_> {
    /// The detail that `path` is to have.
    pub fn wanted_detail(&self, path: &RepoPath, kind: EntryKind) -> Detail {
        let mut detail = self.target.details.of(path, kind);
        // Someone else's umask must not let more people write here than this worktree's does.
        if self.options.foreign {
            detail.permissions &= UNSHARED_PERMISSIONS | self.present.details.usual.directory_mode;
        }
        detail
    }

    /// `entry` of the present tree, with its detail.
    pub fn present_version(&self, path: &RepoPath, entry: Entry) -> Version {
        let detail = self.present.details.of(path, entry.kind);
        Version { entry, detail }
    }

    /// The file or link that the present snapshot has at `path`.
    pub fn saved_file(&self, path: &RepoPath) -> Result<Option<Version>> {
        let entry = tree::entry_at(self.objects, self.present.tree, path)?;
        let file = entry.filter(Entry::has_blob);
        Ok(file.map(|entry| self.present_version(path, entry)))
    }
}
