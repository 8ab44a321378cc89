//! Merging earlier changes into HEAD's tree and into the index, without the other work in the files.

use std::collections::BTreeSet;

use anyhow::Result;
use gix::ObjectId;

use super::forward::{Pick, take_ours};
use crate::engine::reverse::Step;
use crate::git::carry::{Clash, Winner, file_at};
use crate::git::merge::Merged;
use crate::git::pathspec::Pathspec;
use crate::git::tree::{self, TreeEdit};
use crate::git::{ObjectBuffer, Objects, commit, diff};
use crate::model::RepoPath;

/// The three trees that `git status` compares.
#[derive(Clone, Copy)]
pub struct StatusTrees {
    pub head: ObjectId,
    pub index: ObjectId,
    pub files: ObjectId,
}

/// HEAD's tree and the index, each with the changes merged in.
pub struct IndexMerge {
    pub head: Merged,
    pub index: Merged,
}

/// `steps` are in the order in which they are applied.
pub fn merge_into_index(
    objects: &ObjectBuffer,
    present: StatusTrees,
    steps: &[Step],
    paths: &Pathspec,
) -> Result<IndexMerge> {
    let unchanged = |tree| Merged {
        tree,
        conflicts: BTreeSet::new(),
    };
    let mut head = unchanged(present.head);
    let mut index = unchanged(present.index);
    for step in steps {
        let pick = Pick::new(objects, step, &|path| paths.matches(path))?;
        let in_head = merge_beside_earlier_work(objects, &pick, head.tree)?;
        let mut in_index = merge_beside_earlier_work(objects, &pick, index.tree)?;
        let later = staged_later(objects, &pick, present, index.tree, &in_index)?;
        take_ours(objects, index.tree, later, &mut in_index)?;

        head.tree = in_head.tree;
        head.conflicts.extend(in_head.conflicts);
        index.tree = in_index.tree;
        index.conflicts.extend(in_index.conflicts);
    }
    Ok(IndexMerge { head, index })
}

/// Git's merge refuses changes to neighbouring lines. That would tie a turn to the uncommitted work just beside it.
///
/// So those are merged too, but only into the committed version that the turn began from. Any other version may have
/// the change already, and would get it twice.
fn merge_beside_earlier_work(
    objects: &ObjectBuffer,
    pick: &Pick,
    ours: ObjectId,
) -> Result<Merged> {
    let mut merged = pick.merge_into(ours)?;
    let Some(start) = pick.step.sides.old.checkpoint() else {
        return Ok(merged);
    };
    let committed_then = commit::tree_or_empty(objects.repo(), start.head.commit);
    let mut edits = Vec::new();
    for path in merged.conflicts.clone() {
        let clash = Clash {
            base: file_at(objects, pick.old, &path)?,
            ours: file_at(objects, ours, &path)?,
            theirs: file_at(objects, pick.new, &path)?,
            base_path: path.clone(),
            path,
        };
        if clash.base.is_none() || clash.ours != file_at(objects, committed_then, &clash.path)? {
            continue;
        }
        let settled = clash.blend(objects, Winner::Theirs)?;
        if !settled.overlaps {
            merged.conflicts.remove(&clash.path);
            edits.push(TreeEdit {
                path: clash.path,
                entry: settled.entry,
            });
        }
    }
    merged.tree = tree::edit(objects, merged.tree, &edits)?;
    Ok(merged)
}

/// The paths that `merged` would change, and that were staged after the step. Those have the change, with later work.
fn staged_later(
    objects: &ObjectBuffer,
    pick: &Pick,
    present: StatusTrees,
    ours: ObjectId,
    merged: &Merged,
) -> Result<Vec<RepoPath>> {
    let since = pick.checkpoints_since()?;
    let mut later_trees: Vec<ObjectId> = since.iter().map(|later| later.tree).collect();
    if later_trees.is_empty() {
        return Ok(Vec::new());
    }
    later_trees.push(present.files);

    let mut paths = Vec::new();
    for staged in diff::trees(objects, present.head, present.index)? {
        let path = staged.path;
        let so_far = file_at(objects, ours, &path)?;
        let is_touched =
            merged.conflicts.contains(&path) || file_at(objects, merged.tree, &path)? != so_far;
        if !is_touched || so_far != staged.new || so_far == file_at(objects, pick.old, &path)? {
            continue;
        }
        let lacks_all = !merged.conflicts.contains(&path) && !pick.has_a_part_in(ours, &path)?;
        if lacks_all {
            continue;
        }
        for tree in &later_trees {
            if file_at(objects, *tree, &path)? == so_far {
                paths.push(path);
                break;
            }
        }
    }
    Ok(paths)
}
