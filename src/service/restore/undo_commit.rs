//! Undoing `apply --commit` in one step, although it is recorded in two.

use anyhow::Result;

use crate::git::Repo;
use crate::model::{History, Kind};
use crate::timeline::undo::{Transition, UndoTarget};

/// How many checkpoints git's hooks may have made between the two.
const MAX_CHECKPOINTS_BY_HOOKS: usize = 20;

/// If `target` takes back a `commit` checkpoint, it goes on to before the `apply` that began that command.
pub(super) fn include_its_apply(repo: &Repo, target: &mut UndoTarget) -> Result<()> {
    let reversed = target.reverses.last();
    let Some(commit) = reversed.filter(|step| step.kind == Kind::COMMIT) else {
        return Ok(());
    };
    let mut next_number = commit.number;
    let mut step = target.checkpoint.clone();
    let mut transitions = Vec::new();
    // After a gap, an `apply` may be that of an earlier command.
    while step.number + 1 == next_number
        && transitions.len() <= MAX_CHECKPOINTS_BY_HOOKS
        && let Some(before) = repo.previous_with_files(&step)?
    {
        if step.kind == Kind::APPLY {
            target.go_on_to(UndoTarget {
                checkpoint: before,
                reverses: vec![step],
                transitions,
            });
            return Ok(());
        }
        next_number = step.number;
        // A hook's checkpoint may be the one that first saw the commit, and does not count that as its own.
        step.git_changes = step.git_changes.max(1);
        transitions.push(Transition {
            from: step,
            to: before.clone(),
        });
        step = before;
    }
    Ok(())
}
