//! What git tracks. The index is read only when a scan cannot do without it.

use std::cell::OnceCell;

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::index::entry::{Flags, Mode, Stage};

use super::rules::{ATTRIBUTES_FILE, IGNORE_FILE, RuleFile, Rules};
use crate::git::tree::{self, Entry, EntryKind, TreeEdit};
use crate::git::{ObjectBuffer, Objects, index};
use crate::model::{BlobId, RepoPath};
use crate::platform::{self, SECOND, Stat};

pub struct Tracked<'a> {
    objects: &'a dyn Objects,
    index: OnceCell<gix::index::File>,
    /// A tree of the paths outside the sparse checkout, which a sparse index does not list one by one.
    pub sparse: Option<ObjectId>,
}

impl<'a> Tracked<'a> {
    pub fn new(objects: &'a dyn Objects) -> Self {
        Self {
            objects,
            index: OnceCell::new(),
            sparse: None,
        }
    }

    /// Changes when the index does.
    pub fn signature(&self) -> u64 {
        platform::signature_of(&index::path(self.objects.repo()))
    }

    fn index(&self) -> Result<&gix::index::File> {
        if let Some(index) = self.index.get() {
            return Ok(index);
        }
        let index = index::read(self.objects.repo())?;
        Ok(self.index.get_or_init(|| index))
    }

    /// The entry of `path`, if it is outside the sparse checkout.
    pub fn sparse_entry(&self, path: &RepoPath) -> Result<Option<Entry>> {
        match self.sparse {
            Some(sparse) => tree::entry_at(self.objects, sparse, path),
            None => Ok(None),
        }
    }

    /// The file, link or gitlink that git tracks at `path`.
    pub fn entry(&self, path: &RepoPath) -> Result<Option<Entry>> {
        let index = self.index()?;
        if let Some(stages) = index.entry_range(path.as_bstr())
            && let Some(entry) = index.entries()[stages].first()
        {
            return Ok(Some(entry_of(entry)));
        }
        Ok(self.sparse_entry(path)?.filter(|entry| !entry.is_tree()))
    }

    pub fn has_below(&self, directory: &RepoPath) -> Result<bool> {
        let index = self.index()?;
        let prefix = [directory.as_bytes(), b"/"].concat();
        let entries = index.entries();
        let first = entries.partition_point(|entry| entry.path(index).as_bytes() < &prefix[..]);
        if let Some(entry) = entries.get(first)
            && entry.path(index).starts_with(&prefix)
        {
            return Ok(true);
        }
        let sparse = self.sparse_entry(directory)?;
        Ok(sparse.is_some_and(|entry| entry.is_tree()))
    }

    /// Whether `rules` ignore the file, and git does not track it. Rules that cannot be read ignore nothing.
    pub fn is_ignored(&self, rules: &mut Rules, path: &RepoPath) -> Result<bool> {
        let matches_a_rule = rules.ignores_file(path).unwrap_or(false);
        Ok(matches_a_rule && self.entry(path)?.is_none())
    }

    /// The blob that git has for a file that has not changed since git last looked at it.
    pub fn unchanged_blob(&self, path: &RepoPath, stat: &Stat) -> Result<Option<ObjectId>> {
        let index = self.index()?;
        let Some(entry) = index.entry_by_path(path.as_bstr()) else {
            return Ok(None);
        };
        if entry.stage() != Stage::Unconflicted || entry.flags.contains(Flags::INTENT_TO_ADD) {
            return Ok(None);
        }
        // A file that changed in the tick in which the index was written may have changed again since.
        let written = index.timestamp();
        let is_racy = stat.changed >= nanoseconds(written.unix_seconds(), written.nanoseconds());
        if is_racy || !is_same_stat(&entry.stat, stat) {
            return Ok(None);
        }
        Ok(Some(entry.id))
    }

    /// The attribute files, and the ignore files outside a sparse checkout: git reads them even when not on disk.
    pub fn rule_files(&self) -> Result<Vec<RuleFile>> {
        let index = self.index()?;
        let mut files = Vec::new();
        for entry in index.entries() {
            let path = entry.path(index);
            let name = path.rsplit_str("/").next().unwrap_or_default();
            let is_read_from_index =
                name == ATTRIBUTES_FILE || (name == IGNORE_FILE && is_sparse(entry));
            if is_read_from_index
                && entry.mode == Mode::FILE
                && matches!(entry.stage(), Stage::Unconflicted | Stage::Ours)
                && self.objects.contains(entry.id)
            {
                files.push((RepoPath::new(path.as_bytes()), BlobId(entry.id)));
            }
        }
        Ok(files)
    }

    /// Adds a tree of the paths outside the sparse checkout to `objects`.
    pub fn build_sparse_tree(&self, objects: &ObjectBuffer) -> Result<ObjectId> {
        let index = self.index()?;
        let mut edits = Vec::new();
        for entry in index.entries().iter().filter(|entry| is_sparse(entry)) {
            // A sparse index lists a whole directory as one path that ends in a slash.
            let path = entry.path(index).trim_end_with(|c| c == '/');
            edits.push(TreeEdit {
                path: RepoPath::new(path),
                entry: Some(entry_of(entry)),
            });
        }
        tree::edit(objects, objects.repo().empty_tree(), &edits)
            .context("cannot read the sparse checkout")
    }
}

/// Those of `paths` that git ignores, and does not track.
pub fn ignored_among<'a>(
    objects: &dyn Objects,
    paths: impl IntoIterator<Item = &'a RepoPath>,
) -> Result<Vec<&'a RepoPath>> {
    let mut rules = Rules::on_disk(objects.repo(), &[]);
    let tracked = Tracked::new(objects);
    let mut ignored = Vec::new();
    for path in paths {
        if tracked.is_ignored(&mut rules, path)? {
            ignored.push(path);
        }
    }
    Ok(ignored)
}

fn is_sparse(entry: &gix::index::Entry) -> bool {
    entry.flags.contains(Flags::SKIP_WORKTREE)
}

fn entry_of(entry: &gix::index::Entry) -> Entry {
    let mode = entry.mode.to_tree_entry_mode();
    Entry {
        kind: mode.map_or(EntryKind::Blob, |mode| mode.kind()),
        id: entry.id,
    }
}

fn is_same_stat(indexed: &gix::index::entry::Stat, stat: &Stat) -> bool {
    // The index keeps only the low 32 bits of an inode number.
    nanoseconds(indexed.mtime.secs.into(), indexed.mtime.nsecs) == stat.modified
        && nanoseconds(indexed.ctime.secs.into(), indexed.ctime.nsecs) == stat.changed
        && u64::from(indexed.size) == stat.size
        && indexed.ino == stat.inode as u32
}

fn nanoseconds(seconds: i64, fraction: u32) -> i64 {
    seconds * SECOND + i64::from(fraction)
}
