//! Three-way merges of trees.

use std::collections::BTreeSet;

use anyhow::Result;
use gix::ObjectId;
use gix::merge::blob::builtin_driver::text::Labels;
use gix::merge::tree::TreatAsUnresolved;

use super::buffer::ObjectBuffer;
use super::carry::file_at;
use super::diff;
use super::objects::Objects;
use super::tree::{self, Entry, TreeEdit};
use crate::model::{RepoPath, text};

/// gix holds every version of a file in memory, to merge it or to find where it was renamed to.
const MAX_FILE_SIZE: u64 = 16 << 20;

pub struct Sides {
    pub base: ObjectId,
    /// The working tree.
    pub ours: ObjectId,
    pub theirs: ObjectId,
    /// What conflict markers call `theirs`.
    pub their_label: String,
}

pub struct Merged {
    pub tree: ObjectId,
    /// The paths that conflict. Those of text files have conflict markers in `tree`.
    pub conflicts: BTreeSet<RepoPath>,
}

/// Applies to `ours` the change from `base` to `theirs`, following renames. Large files go whole or not at all.
pub fn trees(objects: &ObjectBuffer, sides: &Sides) -> Result<Merged> {
    let large = large_files(objects, sides)?;
    if large.is_empty() {
        return merge_by_lines(objects, sides);
    }
    let without_large = Sides {
        base: without_files(objects, sides.base, &large)?,
        ours: without_files(objects, sides.ours, &large)?,
        theirs: without_files(objects, sides.theirs, &large)?,
        their_label: sides.their_label.clone(),
    };
    let mut merged = merge_by_lines(objects, &without_large)?;
    for path in large {
        merge_whole(objects, sides, path, &mut merged)?;
    }
    Ok(merged)
}

/// The changed paths at which some side has a large file. Finding them also refuses trees that are past the limits.
fn large_files(objects: &ObjectBuffer, sides: &Sides) -> Result<BTreeSet<RepoPath>> {
    let is_large = |entry: &Entry| {
        entry.has_blob()
            && objects
                .header(entry.id)
                .is_ok_and(|header| header.size > MAX_FILE_SIZE)
    };
    let mut large = BTreeSet::new();
    for side in [sides.ours, sides.theirs] {
        for change in diff::trees(objects, sides.base, side)? {
            if change.old.iter().chain(&change.new).any(is_large) {
                large.insert(change.path);
            }
        }
    }
    Ok(large)
}

fn without_files(
    objects: &ObjectBuffer,
    root: ObjectId,
    paths: &BTreeSet<RepoPath>,
) -> Result<ObjectId> {
    let mut removals = Vec::new();
    for path in paths {
        if file_at(objects, root, path)?.is_some() {
            removals.push(TreeEdit {
                path: path.clone(),
                entry: None,
            });
        }
    }
    tree::edit(objects, root, &removals)
}

/// Puts in `merged` the version of `path` from the side that changed it. If both did, ours stays, as a conflict.
fn merge_whole(
    objects: &ObjectBuffer,
    sides: &Sides,
    path: RepoPath,
    merged: &mut Merged,
) -> Result<()> {
    let base = file_at(objects, sides.base, &path)?;
    let ours = file_at(objects, sides.ours, &path)?;
    let theirs = file_at(objects, sides.theirs, &path)?;
    let mut entry = if ours == base { theirs } else { ours };
    let both_changed = ours != base && theirs != base && ours != theirs;
    if both_changed {
        let limit = text::size(MAX_FILE_SIZE);
        let notice =
            format!("'{path}' is too large to merge, at more than {limit}, so it stays as it is");
        objects.repo().observer.notice(&notice);
    }
    if both_changed || (entry.is_some() && is_obstructed(objects, merged.tree, &path)?) {
        merged.conflicts.insert(path.clone());
        entry = ours;
    }
    if entry.is_some() {
        merged.tree = tree::edit(objects, merged.tree, &[TreeEdit { path, entry }])?;
    }
    Ok(())
}

/// Whether something is at `path` already, or a file is where one of its directories would be.
fn is_obstructed(objects: &ObjectBuffer, root: ObjectId, path: &RepoPath) -> Result<bool> {
    for directory in path.ancestors() {
        if file_at(objects, root, &RepoPath::new(directory))?.is_some() {
            return Ok(true);
        }
    }
    Ok(tree::entry_at(objects, root, path)?.is_some())
}

fn merge_by_lines(objects: &ObjectBuffer, sides: &Sides) -> Result<Merged> {
    // gix would write the merged blobs straight into the repository, unless it is told to keep them in memory.
    let mut gix = objects.gix()?.clone().with_object_memory();
    let labels = Labels {
        ancestor: None,
        current: Some("working tree".into()),
        other: Some(sides.their_label.as_str().into()),
    };
    let renames = Some(Default::default());
    let options = gix.tree_merge_options()?.with_rewrites(renames);
    let outcome = gix.merge_trees(sides.base, sides.ours, sides.theirs, labels, options)?;

    let conflicts = outcome
        .conflicts
        .iter()
        .filter(|conflict| conflict.is_unresolved(TreatAsUnresolved::git()))
        .map(|conflict| RepoPath::new(conflict.ours.location().to_vec()))
        .collect();
    let tree = outcome
        .tree
        .detach()
        .write(|merged| add_tree(objects, merged))?;
    let mut merged_blobs = gix.objects.take_object_memory().unwrap_or_default();
    for (id, (kind, data)) in merged_blobs.drain() {
        objects.add_hashed(id, kind, data)?;
    }
    Ok(Merged { tree, conflicts })
}

fn add_tree(objects: &ObjectBuffer, merged: &gix::objs::Tree) -> Result<ObjectId> {
    let mut entries = Vec::new();
    for named in &merged.entries {
        let entry = Entry {
            kind: named.mode.kind(),
            id: named.oid,
        };
        entries.push((&named.filename, entry));
    }
    tree::write(objects, &entries)
}
