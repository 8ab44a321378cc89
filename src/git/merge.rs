//! Three-way merges of trees.

use std::collections::BTreeSet;

use anyhow::Result;
use gix::ObjectId;
use gix::merge::blob::builtin_driver::text::Labels;
use gix::merge::tree::TreatAsUnresolved;

use super::buffer::ObjectBuffer;
use super::tree::{self, Entry};
use crate::model::RepoPath;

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
    /// The paths that have conflict markers in `tree`.
    pub conflicts: BTreeSet<RepoPath>,
}

/// Applies to `ours` the change from `base` to `theirs`, following renames.
pub fn trees(objects: &ObjectBuffer, sides: &Sides) -> Result<Merged> {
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
