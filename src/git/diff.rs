//! Comparing trees, and the lines of files.

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::diff::blob::{Algorithm, Diff, InternedInput, diff_with_slider_heuristics};
use gix::object::Kind;
use schemars::JsonSchema;
use serde::Serialize;

use super::objects::Objects;
use super::tree::{self, Entry, EntryKind, MAX_DEPTH, PathBudget, unsafe_tree};
use crate::model::{Changes, RepoPath};

/// Lines are not counted in a change past either of these, so that a checkpoint stays quick.
const MAX_MEASURED_FILES: usize = 200;
const MAX_MEASURED_BYTES: u64 = 2 << 20;
/// Git looks this far into a file for a NUL.
const BINARY_TEST_LENGTH: usize = 8000;

/// A path that is not a directory and differs between two trees.
#[derive(Clone, Debug)]
pub struct Change {
    pub path: RepoPath,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

/// What became of a path, by the letter that `git diff --name-status` uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub enum FileStatus {
    #[serde(rename = "A")]
    Added,
    #[serde(rename = "D")]
    Deleted,
    #[serde(rename = "M")]
    Modified,
    /// It changed between a file, a symbolic link and a nested repository.
    #[serde(rename = "T")]
    TypeChanged,
}

impl Change {
    pub fn status(&self) -> FileStatus {
        match (self.old, self.new) {
            (None, _) => FileStatus::Added,
            (_, None) => FileStatus::Deleted,
            (Some(old), Some(new)) if file_type(old) != file_type(new) => FileStatus::TypeChanged,
            _ => FileStatus::Modified,
        }
    }
}

/// An executable file is of the same type as any other file.
fn file_type(entry: Entry) -> EntryKind {
    match entry.kind {
        EntryKind::BlobExecutable => EntryKind::Blob,
        kind => kind,
    }
}

/// A directory that differs between two trees.
#[derive(Clone)]
pub struct DirectoryPair {
    pub path: RepoPath,
    pub old: ObjectId,
    pub new: ObjectId,
    depth: usize,
}

/// The paths that differ, in order. It fails if there are more than `PathBudget` allows.
pub fn trees(objects: &dyn Objects, old: ObjectId, new: ObjectId) -> Result<Vec<Change>> {
    trees_within(objects, old, new, &mut |_| true)
}

/// As `trees`, but only in the directories that `should_enter` accepts.
pub fn trees_within(
    objects: &dyn Objects,
    old: ObjectId,
    new: ObjectId,
    should_enter: &mut dyn FnMut(&DirectoryPair) -> bool,
) -> Result<Vec<Change>> {
    let empty = objects.repo().empty_tree();
    let subtree = |entry: Option<Entry>| entry.filter(Entry::is_tree).map_or(empty, |tree| tree.id);

    let mut changes = Vec::new();
    let mut budget = PathBudget::new(objects.repo());
    let mut pending = vec![DirectoryPair {
        path: RepoPath::default(),
        old,
        new,
        depth: 0,
    }];
    while let Some(directory) = pending.pop() {
        if directory.old == directory.new || !should_enter(&directory) {
            continue;
        }
        if directory.depth > MAX_DEPTH {
            let flaw = format!("directories that are more than {MAX_DEPTH} deep");
            bail!(unsafe_tree(directory.new, &flaw));
        }
        for mut change in differing_entries(objects, &directory, &mut budget)? {
            if subtree(change.old) != subtree(change.new) {
                pending.push(DirectoryPair {
                    path: change.path.clone(),
                    old: subtree(change.old),
                    new: subtree(change.new),
                    depth: directory.depth + 1,
                });
            }
            change.old.take_if(|entry| entry.is_tree());
            change.new.take_if(|entry| entry.is_tree());
            if change.old != change.new {
                changes.push(change);
            }
        }
    }
    changes.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    Ok(changes)
}

/// Every file of a tree, in order, each as if it had been added.
pub fn all_files(objects: &dyn Objects, tree: ObjectId) -> Result<Vec<Change>> {
    trees(objects, objects.repo().empty_tree(), tree)
}

/// The entries that differ in one directory, subdirectories included.
fn differing_entries(
    objects: &dyn Objects,
    directory: &DirectoryPair,
    budget: &mut PathBudget,
) -> Result<Vec<Change>> {
    let old_entries = tree::read(objects, directory.old)?;
    let mut new_entries = tree::read(objects, directory.new)?;
    // Equal entries count too, since reading them takes time, and a merge holds them.
    let mut count = |name: &[u8]| budget.spend(1, directory.path.as_bytes().len() + name.len());
    let mut changes = Vec::new();
    for (name, old) in old_entries {
        count(&name)?;
        let new = new_entries.remove(&name);
        if new != Some(old) {
            changes.push(Change {
                path: directory.path.join(&name),
                old: Some(old),
                new,
            });
        }
    }
    for (name, new) in new_entries {
        count(&name)?;
        changes.push(Change {
            path: directory.path.join(&name),
            old: None,
            new: Some(new),
        });
    }
    Ok(changes)
}

/// Counts the files always, and the lines if that is quick.
pub fn measure(objects: &dyn Objects, changes: &[Change]) -> Changes {
    let lines = count_lines(objects, changes);
    Changes {
        files: changes.len() as u64,
        insertions: lines.map(|lines| lines.inserted),
        deletions: lines.map(|lines| lines.deleted),
    }
}

#[derive(Clone, Copy, Default)]
struct LineCounts {
    inserted: u64,
    deleted: u64,
}

fn count_lines(objects: &dyn Objects, changes: &[Change]) -> Option<LineCounts> {
    if changes.len() > MAX_MEASURED_FILES {
        return None;
    }
    let mut bytes_left = MAX_MEASURED_BYTES;
    let mut counts = LineCounts::default();
    for change in changes {
        let old = read_within_budget(objects, change.old, &mut bytes_left)?;
        let new = read_within_budget(objects, change.new, &mut bytes_left)?;
        if is_binary(&old) || is_binary(&new) {
            continue;
        }
        let diff = lines(&old, &new);
        counts.inserted += u64::from(diff.count_additions());
        counts.deleted += u64::from(diff.count_removals());
    }
    Some(counts)
}

fn read_within_budget(
    objects: &dyn Objects,
    entry: Option<Entry>,
    bytes_left: &mut u64,
) -> Option<Vec<u8>> {
    let Some(entry) = entry.filter(Entry::has_blob) else {
        return Some(Vec::new());
    };
    *bytes_left = bytes_left.checked_sub(objects.header(entry.id).ok()?.size)?;
    objects.read(entry.id, Kind::Blob).ok()
}

/// Git's own test: a NUL near the start.
pub fn is_binary(content: &[u8]) -> bool {
    content[..content.len().min(BINARY_TEST_LENGTH)].contains(&0)
}

pub fn lines(old: &[u8], new: &[u8]) -> Diff {
    diff_with_slider_heuristics(Algorithm::Myers, &InternedInput::new(old, new))
}
