//! Taking a file's blob from git's index, which saves reading the file.
//!
//! The index says that a file has not changed since git stored it, but not how git converted it then. The attributes
//! may have been others, and some conversions keep the size. So this is kept for when there is much to read, and for
//! files of which nothing suggests such a conversion.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use gix::ObjectId;
use gix::object::Kind;

use super::context::ScanContext;
use super::header::outer_attribute_files;
use super::listing::PendingFile;
use crate::git::{Objects, Repo};
use crate::model::RepoPath;
use crate::platform;
use crate::worktree::details::Form;
use crate::worktree::rules::{ATTRIBUTES_FILE, Conversion};

/// Up to both of these, reading the files takes a moment, so no unfiltered one is taken on trust.
const FEW_FILES: usize = 2000;
const FEW_BYTES: u64 = 32 << 20;

const MAX_LFS_POINTER_SIZE: u64 = 1024;

/// What the index has for a file.
#[derive(Clone, Copy, PartialEq)]
pub enum Indexed {
    /// The blob can be used without reading the file.
    Trusted(ObjectId, Form),
    /// The blob is in the repository, but the file must be read to tell whether it is the right one.
    Doubtful(ObjectId),
    Nothing,
}

pub struct IndexBlobs {
    is_quick_to_read: bool,
    /// When an attribute file outside the working tree last changed.
    outer_change: i64,
    /// By directory, when an attribute file that applies in it last changed.
    changes: HashMap<RepoPath, i64>,
}

impl IndexBlobs {
    pub fn new(repo: &Repo, pending: &[PendingFile]) -> Self {
        let sizes = pending.iter().map(|file| file.stat.size);
        let bytes = sizes.fold(0, u64::saturating_add);
        let outer_files = outer_attribute_files(repo);
        let outer_changes = outer_files.iter().map(|file| change_time(file));
        Self {
            is_quick_to_read: pending.len() <= FEW_FILES && bytes <= FEW_BYTES,
            outer_change: outer_changes.max().unwrap_or(0),
            changes: HashMap::new(),
        }
    }

    pub fn look_up(
        &mut self,
        context: &mut ScanContext,
        file: &PendingFile,
        conversion: Conversion,
    ) -> Result<Indexed> {
        let Some(id) = context.tracked.unchanged_blob(&file.path, &file.stat)? else {
            return Ok(Indexed::Nothing);
        };
        let size = match context.objects.header(id) {
            Ok(header) if header.kind == Kind::Blob => header.size,
            _ => return Ok(Indexed::Nothing),
        };
        let has_same_size = size == file.stat.size;
        let has_newer_attributes =
            self.attributes_changed_at(context, &file.path.parent()) > file.stat.changed;

        if conversion.is_filter() {
            // Tracking one more pattern with git-lfs must not send every large file through it again.
            let is_lfs_pointer =
                size < MAX_LFS_POINTER_SIZE && context.rules.filter_name(conversion) == Some("lfs");
            // A blob of the file's size may have been stored before there was a filter.
            if has_same_size || (has_newer_attributes && !is_lfs_pointer) {
                return Ok(Indexed::Doubtful(id));
            }
            return Ok(Indexed::Trusted(id, Form::Filtered));
        }
        if !has_same_size || self.is_quick_to_read || has_newer_attributes {
            return Ok(Indexed::Doubtful(id));
        }
        if context.rules.may_be_recoded(&file.path)? {
            return Ok(Indexed::Doubtful(id));
        }
        Ok(Indexed::Trusted(id, Form::Raw))
    }

    fn attributes_changed_at(&mut self, context: &ScanContext, directory: &RepoPath) -> i64 {
        if let Some(time) = self.changes.get(directory) {
            return *time;
        }
        let mut time = if directory.is_root() {
            self.outer_change
        } else {
            self.attributes_changed_at(context, &directory.parent())
        };
        let file = directory.join(ATTRIBUTES_FILE);
        if let Ok(stat) = context.root.lstat(file.as_bytes()) {
            time = time.max(stat.changed);
        }
        self.changes.insert(directory.clone(), time);
        time
    }
}

/// It is 0 if there is no such file.
fn change_time(file: &Path) -> i64 {
    let stat = platform::real_path(file).and_then(|real| platform::lstat(&real));
    stat.map_or(0, |stat| stat.changed)
}
