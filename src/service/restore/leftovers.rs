//! Where the files that a restore leaves will disagree with git, whose state stays as it is.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::engine::restore::FileChange;
use crate::engine::since::Since;
use crate::engine::{Access, WorkingState};
use crate::git::carry::file_at;
use crate::git::pathspec::Pathspec;
use crate::git::{ObjectBuffer, Objects, commit, diff};
use crate::model::provenance::Move;
use crate::model::{Checkpoint, RepoPath};

/// Those of `changes` that take back what a pull, a switch or the like has brought in since `target`.
pub fn taken_back(
    objects: &ObjectBuffer,
    target: &Checkpoint,
    present: &WorkingState,
    changes: &[FileChange],
) -> Result<Vec<RepoPath>> {
    if changes.is_empty() || target.head.commit == present.head.commit {
        return Ok(Vec::new());
    }
    let paths_of = |change: Move| -> Result<BTreeSet<RepoPath>> {
        let tree = |commit| commit::tree_or_empty(objects.repo(), commit);
        let changes = diff::trees(objects, tree(change.from), tree(change.to))?;
        Ok(changes.into_iter().map(|change| change.path).collect())
    };
    let whole_way = Move {
        from: target.head.commit,
        to: present.head.commit,
    };
    let mut brought_in = BTreeSet::new();
    for change in Since::new(objects, target, present)?.git_part()?.moves {
        let is_here = change.commits().all(|id| objects.contains(id));
        brought_in.extend(paths_of(if is_here { change } else { whole_way })?);
    }
    let committed = paths_of(whole_way)?;
    let paths = changes.iter().map(|change| change.path.clone());
    Ok(paths
        .filter(|path| brought_in.contains(path) && committed.contains(path))
        .collect())
}

/// The paths with staged changes that the files will not have once they are `restored`.
pub fn still_staged(
    access: &mut impl Access,
    restored: &WorkingState,
    present: &WorkingState,
    paths: &Pathspec,
) -> Result<Vec<RepoPath>> {
    let mut differing = Vec::new();
    let Some(git_state) = access.git_state(&present.head) else {
        return Ok(differing);
    };
    let objects = access.objects();
    for (path, stages) in git_state.state.staged(objects)? {
        // Neither a conflict nor a path that is only to be added would be committed.
        if stages
            .iter()
            .any(|entry| entry.stage != 0 || entry.intent_to_add)
        {
            continue;
        }
        let file = file_at(objects, restored.files.tree, &path)?;
        if paths.matches(&path)
            && file.map(|entry| entry.id) != stages.first().map(|entry| entry.id.0)
        {
            differing.push(path);
        }
    }
    Ok(differing)
}
