//! The former methods of `Repo`, for callers that have not moved to the functions and to `ObjectBuffer` yet.
#![allow(dead_code)]

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::ObjectId;
use gix::object::Kind;

use super::diff::Change;
use super::pathspec::Pathspec;
use super::refs::RefValue;
use super::tree::{Entries, Entry, TreeEdit};
use super::*;
use crate::model::{Changes, Head, RepoPath};

impl std::ops::Deref for ObjectBuffer {
    type Target = Repo;
    fn deref(&self) -> &Repo {
        self.repo()
    }
}

macro_rules! reading {
    ($type:ty) => {
        impl $type {
            pub fn has_object(&self, id: ObjectId) -> bool {
                self.contains(id)
            }
            pub fn read_tree(&self, id: ObjectId) -> Result<Entries> {
                tree::read(self, id)
            }
            pub fn entry_at(&self, root: ObjectId, path: &RepoPath) -> Result<Option<Entry>> {
                tree::entry_at(self, root, path)
            }
            pub fn diff_trees(&self, old: ObjectId, new: ObjectId) -> Result<Vec<Change>> {
                diff::trees(self, old, new)
            }
            pub fn measure(&self, changes: &[Change]) -> Changes {
                diff::measure(self, changes)
            }
        }
    };
}
reading!(Repo);
reading!(ObjectBuffer);

impl ObjectBuffer {
    pub fn edit_tree(
        &self,
        root: ObjectId,
        edits: &[(RepoPath, Option<Entry>)],
    ) -> Result<ObjectId> {
        let edits: Vec<_> = edits
            .iter()
            .cloned()
            .map(|(path, entry)| TreeEdit { path, entry })
            .collect();
        tree::edit(self, root, &edits)
    }
    pub fn stage(&self, kind: Kind, data: Vec<u8>) -> Result<ObjectId> {
        self.add(kind, data)
    }
}

impl Repo {
    pub fn state_dir(&self) -> PathBuf {
        self.paths().directory()
    }
    pub fn config_flag(&self, key: &str, default: bool) -> Result<bool> {
        self.config().flag(key, default)
    }
    pub fn config_number(&self, key: &str) -> Result<Option<u64>> {
        self.config().number(key)
    }
    pub fn config_text(&self, key: &str) -> Option<String> {
        self.config().text(key)
    }
    pub fn config_path(&self, key: &str) -> Option<PathBuf> {
        self.config().path(key)
    }
    pub fn config_list(&self, key: &str) -> Vec<String> {
        self.config().list(key)
    }
    pub fn bad_value(&self, key: &str, expected: &str) -> anyhow::Error {
        self.config().bad_value(key, expected).into()
    }
    pub fn filter_drivers(&self) -> Vec<String> {
        self.config().filter_drivers()
    }
    pub fn head(&self) -> Result<Head> {
        head::read(self)
    }
    pub fn tree_or_empty(&self, id: Option<ObjectId>) -> ObjectId {
        commit::tree_or_empty(self, id)
    }
    pub fn commit_tree(&self, id: ObjectId) -> Result<ObjectId> {
        commit::tree(self, id)
    }
    pub fn commit_parents(&self, id: ObjectId) -> Result<Vec<ObjectId>> {
        commit::parents(self, id)
    }
    pub fn pathspec(&self, given: &[OsString]) -> Result<Pathspec> {
        Pathspec::parse(self, given)
    }
    pub fn locate(&self, typed: &Path) -> Option<RepoPath> {
        pathspec::locate(self, typed)
    }
    pub fn locate_inside(&self, typed: &Path) -> Result<RepoPath> {
        pathspec::locate_inside(self, typed)
    }
    pub fn ref_value(&self, name: &str) -> Result<RefValue> {
        refs::value(self, name)
    }
    pub fn read_ref(&self, name: &str) -> Result<Option<ObjectId>> {
        refs::read(self, name)
    }
    pub fn refs_below(&self, prefix: &str) -> Result<BTreeMap<String, RefValue>> {
        refs::below(self, prefix)
    }
}

impl ObjectBuffer {
    pub fn patch(
        &self,
        (old, new): (ObjectId, ObjectId),
        style: patch::PatchStyle,
        paths: &Pathspec,
        each_line: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        patch::Patch {
            objects: self,
            old,
            new,
            style,
            paths,
        }
        .stream(each_line)
    }
    pub fn patch_text(
        &self,
        (old, new): (ObjectId, ObjectId),
        style: patch::PatchStyle,
        paths: &Pathspec,
        limit: usize,
    ) -> Result<(String, bool)> {
        let patch = patch::Patch {
            objects: self,
            old,
            new,
            style,
            paths,
        }
        .text(limit)?;
        Ok((patch.text, patch.is_truncated))
    }
}
