//! How the repository has changed since a checkpoint.

use std::collections::BTreeSet;

use anyhow::Result;
use gix::ObjectId;
use schemars::JsonSchema;
use serde::Serialize;

use crate::engine::{Access, Preview, Workspace, capture_quickly, nested};
use crate::git::{Objects, commit, diff};
use crate::model::note::Link;
use crate::model::{Checkpoint, Note, RepoPath};

/// How the repository has changed since a checkpoint. A path is dirty if it differs from HEAD.
#[derive(Serialize, JsonSchema)]
pub struct Drift {
    /// Nothing has changed.
    pub matches: bool,
    /// The branch then and now, if they differ. Null in the pair is a detached HEAD.
    pub branch: Option<[Option<String>; 2]>,
    /// The commit of HEAD then and now, if they differ. Null in the pair is an unborn branch.
    pub head: Option<[Option<String>; 2]>,
    pub newly_dirty: Vec<RepoPath>,
    pub no_longer_dirty: Vec<RepoPath>,
    /// The paths that were dirty and still are, with other content.
    pub changed_again: Vec<RepoPath>,
}

/// `note` is the note of `checkpoint`, and `dirty_then` the paths in which it differs from its base.
pub(super) fn since(
    workspace: &Workspace,
    checkpoint: &Checkpoint,
    note: &Note,
    dirty_then: &BTreeSet<RepoPath>,
) -> Result<Drift> {
    let mut preview = Preview::without_content(&workspace.in_session(&checkpoint.session))?;
    let session = preview.current_session()?;
    let present = capture_quickly(&mut preview, &session)?;
    let then = &checkpoint.head;
    let now = &present.head;

    let head_tree = commit::tree_or_empty(workspace.repo(), now.commit);
    let dirty_now = changed_paths(preview.objects(), head_tree, present.files.tree)?;
    let mut changed_again = changed_paths(preview.objects(), checkpoint.tree, present.files.tree)?;
    changed_again.retain(|path| dirty_now.contains(path) && dirty_then.contains(path));
    for path in nested::changed(&note.nested, &present.links) {
        // If it was clean and still is, only its HEAD has moved, which the trees show.
        if is_uncommitted(&note.nested, path) || is_uncommitted(&present.links, path) {
            changed_again.insert(path.clone());
        }
    }

    let commit_then = then.commit.map(|id| id.to_string());
    let commit_now = now.commit.map(|id| id.to_string());
    Ok(Drift {
        matches: then == now && dirty_now == *dirty_then && changed_again.is_empty(),
        branch: pair_if_different(then.branch.clone(), now.branch.clone()),
        head: pair_if_different(commit_then, commit_now),
        newly_dirty: dirty_now.difference(dirty_then).cloned().collect(),
        no_longer_dirty: dirty_then.difference(&dirty_now).cloned().collect(),
        changed_again: changed_again.into_iter().collect(),
    })
}

fn is_uncommitted(links: &[Link], path: &RepoPath) -> bool {
    nested::link_at(links, path).is_some_and(|link| link.uncommitted)
}

fn pair_if_different<T: PartialEq>(then: T, now: T) -> Option<[T; 2]> {
    if then == now {
        return None;
    }
    Some([then, now])
}

pub(super) fn changed_paths(
    objects: &dyn Objects,
    old_tree: ObjectId,
    new_tree: ObjectId,
) -> Result<BTreeSet<RepoPath>> {
    let changes = diff::trees(objects, old_tree, new_tree)?;
    Ok(changes.into_iter().map(|change| change.path).collect())
}
