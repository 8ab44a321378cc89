//! What git tracks. The index is read only when a scan cannot do without it.

use std::cell::OnceCell;

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::index::entry::{Flags, Mode};

use super::scan::record::is_rule_file;
use crate::git::ObjectBuffer;
use crate::git::tree::{Entry, EntryKind};
use crate::model::{BlobId, RepoPath};
use crate::platform::{self, Stat};

pub struct Tracked<'a> {
    repo: &'a ObjectBuffer,
    index: OnceCell<gix::index::File>,
    /// A tree of the paths outside the sparse checkout, which a sparse index does not list one by one.
    pub sparse: Option<ObjectId>,
}

impl<'a> Tracked<'a> {
    pub fn new(repo: &'a ObjectBuffer) -> Self {
        Self {
            repo,
            index: OnceCell::new(),
            sparse: None,
        }
    }

    pub fn signature(&self) -> u64 {
        platform::signature_of(&self.repo.git_dir.join("index"))
    }

    /// The worktree's own index: in a git hook, `GIT_INDEX_FILE` may name one that holds a partial commit.
    fn index(&self) -> Result<&gix::index::File> {
        if let Some(index) = self.index.get() {
            return Ok(index);
        }
        let path = self.repo.git_dir.join("index");
        let index =
            gix::index::File::at_or_default(&path, self.repo.hash(), true, Default::default());
        let index = index.map_err(|error| {
            crate::model::refuse(format!("cannot read the index '{}': {error}", path.display()))
                .hint("if 'git status' fails too, remove that file and run 'git reset'; your files are not touched")
        })?;
        Ok(self.index.get_or_init(|| index))
    }

    fn in_sparse_tree(&self, path: &RepoPath) -> Result<Option<Entry>> {
        Ok(self
            .sparse
            .map(|tree| self.repo.entry_at(tree, path))
            .transpose()?
            .flatten())
    }

    pub fn entry(&self, path: &RepoPath) -> Result<Option<Entry>> {
        let index = self.index()?;
        match index
            .entry_range(path.as_bstr())
            .and_then(|range| index.entries()[range].first())
        {
            Some(entry) => Ok(Some(entry_of(entry))),
            None => Ok(self.in_sparse_tree(path)?.filter(|entry| !entry.is_tree())),
        }
    }

    pub fn has_below(&self, directory: &RepoPath) -> Result<bool> {
        let (index, prefix) = (self.index()?, [directory.as_bytes(), b"/"].concat());
        let first = index
            .entries()
            .partition_point(|entry| entry.path(index).as_bytes() < prefix.as_slice());
        let listed = index
            .entries()
            .get(first)
            .is_some_and(|entry| entry.path(index).starts_with(&prefix));
        Ok(listed
            || self
                .in_sparse_tree(directory)?
                .is_some_and(|entry| entry.is_tree()))
    }

    /// The blob that git has for a file that has not changed since git last looked at it.
    pub fn unchanged_blob(&self, path: &RepoPath, stat: &Stat) -> Result<Option<ObjectId>> {
        let index = self.index()?;
        let Some(entry) = index.entry_by_path(path.as_bstr()) else {
            return Ok(None);
        };
        let nanoseconds =
            |seconds: i64, fraction: u32| seconds * 1_000_000_000 + i64::from(fraction);
        let [modified, changed] =
            [entry.stat.mtime, entry.stat.ctime].map(|at| nanoseconds(at.secs.into(), at.nsecs));
        let written = nanoseconds(
            index.timestamp().unix_seconds(),
            index.timestamp().nanoseconds(),
        );
        let same = (modified, changed, u64::from(entry.stat.size))
            == (stat.modified, stat.changed, stat.size);
        let plain = entry.stage_raw() == 0 && !entry.flags.contains(Flags::INTENT_TO_ADD);
        Ok(
            (same && plain && stat.changed < written && entry.stat.ino == stat.inode as u32)
                .then_some(entry.id),
        )
    }

    /// The attribute files, and the ignore files outside a sparse checkout: git reads them even when not on disk.
    pub fn rule_files(&self) -> Result<Vec<(RepoPath, BlobId)>> {
        let index = self.index()?;
        let counts = |entry: &&gix::index::Entry| {
            let name = entry.path(index).rsplit_str("/").next().unwrap_or_default();
            let read_from_index =
                name == b".gitattributes" || entry.flags.contains(Flags::SKIP_WORKTREE);
            is_rule_file(name)
                && read_from_index
                && entry.mode == Mode::FILE
                && matches!(entry.stage_raw(), 0 | 2)
        };
        let found = index
            .entries()
            .iter()
            .filter(counts)
            .filter(|entry| self.repo.has_object(entry.id));
        Ok(found
            .map(|entry| {
                (
                    RepoPath::new(entry.path(index).as_bytes()),
                    BlobId(entry.id),
                )
            })
            .collect())
    }

    pub fn build_sparse_tree(&self) -> Result<ObjectId> {
        let index = self.index()?;
        let outside = index
            .entries()
            .iter()
            .filter(|entry| entry.flags.contains(Flags::SKIP_WORKTREE));
        let edits: Vec<_> = outside
            .map(|entry| {
                (
                    RepoPath::new(entry.path(index).trim_end_with(|c| c == '/')),
                    Some(entry_of(entry)),
                )
            })
            .collect();
        self.repo
            .edit_tree(self.repo.empty_tree(), &edits)
            .context("cannot read the sparse checkout")
    }
}

fn entry_of(entry: &gix::index::Entry) -> Entry {
    Entry {
        kind: entry
            .mode
            .to_tree_entry_mode()
            .map_or(EntryKind::Blob, |mode| mode.kind()),
        id: entry.id,
    }
}
