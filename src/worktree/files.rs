//! One state of the working tree.

use std::collections::BTreeMap;

use anyhow::Result;
use gix::ObjectId;

use super::details::Details;
use crate::git::tree::{self, Entry};
use crate::git::{Objects, diff};
use crate::model::RepoPath;
use crate::model::note::Omission;

/// Why a path that a restore or `forget` holds is omitted. Notes and stat caches store these words, and nothing else
/// marks an omission as a hold. They must not change.
pub(super) const HELD: &str =
    "held: it was ignored before a restore, or forgotten; 'create --include' captures it";
/// As `HELD`, for a path whose ignore rule has gone in any other way.
pub(super) const ONCE_IGNORED: &str =
    "held: it was ignored earlier; 'create --include' captures it";

pub(super) fn is_hold(reason: &str) -> bool {
    reason == HELD || reason == ONCE_IGNORED
}

/// Past this many paths, walking the whole tree is quicker than looking up each.
const MAX_LOOKUPS: usize = 100;

/// One state of the working tree: the present one, or a checkpoint's.
#[derive(Clone)]
pub struct Files {
    pub tree: ObjectId,
    pub details: Details,
    pub omitted: Vec<Omission>,
}

impl Files {
    /// The files and directories of this tree to which `other` gives another mode or form, by path.
    pub fn differing_details(
        &self,
        objects: &dyn Objects,
        other: &Details,
    ) -> Result<Vec<(RepoPath, Entry)>> {
        let exceptions: Vec<&RepoPath> = self
            .details
            .differing(other)
            .filter(|path| !path.is_root())
            .collect();
        let candidates = if self.details.usual != other.usual || exceptions.len() > MAX_LOOKUPS {
            self.all_entries(objects)?
        } else {
            self.entries_at(objects, &exceptions)?
        };
        Ok(candidates
            .into_iter()
            .filter(|(path, entry)| self.details.of(path, entry.kind) != other.of(path, entry.kind))
            .collect())
    }

    /// Every file and directory. Only the kind of a directory's entry means anything: its id is the root's.
    fn all_entries(&self, objects: &dyn Objects) -> Result<BTreeMap<RepoPath, Entry>> {
        let mut entries = BTreeMap::new();
        for file in diff::trees(objects, objects.repo().empty_tree(), self.tree)? {
            for directory in file.path.ancestors() {
                entries.insert(RepoPath::new(directory), Entry::tree(self.tree));
            }
            if let Some(entry) = file.new {
                entries.insert(file.path, entry);
            }
        }
        Ok(entries)
    }

    fn entries_at(
        &self,
        objects: &dyn Objects,
        paths: &[&RepoPath],
    ) -> Result<BTreeMap<RepoPath, Entry>> {
        let mut entries = BTreeMap::new();
        for &path in paths {
            if let Some(entry) = tree::entry_at(objects, self.tree, path)? {
                entries.insert(path.clone(), entry);
            }
        }
        Ok(entries)
    }
}
