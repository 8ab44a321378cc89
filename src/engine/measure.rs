//! The own change of a step that is being saved.

use anyhow::Result;

use super::working_state::WorkingState;
use crate::git::moves::{self, Position};
use crate::git::{ObjectBuffer, Objects};
use crate::model::checkpoint::now;
use crate::model::provenance::{GitPart, Provenance, RecordedPart};
use crate::model::{Checkpoint, Kind};
use crate::store::compare::{self, End, Measured, NestedReader, Side, Split, position_of};

/// What to record of the step from `tip` to `state`. If git had a part in it, `measured` becomes its own change.
///
/// A step in which HEAD stayed costs only a look for an unfinished merge, and at the reflog's time.
pub(super) fn leave_out_git(
    objects: &ObjectBuffer,
    tip: Option<&Checkpoint>,
    state: &WorkingState,
    kind: &Kind,
    measured: &mut Measured,
) -> Provenance {
    let after = end_at(objects, tip, state);
    let mut provenance = Provenance {
        merging: after.position.merging,
        ..Provenance::default()
    };
    let Some(tip) = tip else {
        return provenance;
    };
    let may_have_moved = !position_of(tip).is_same_place(&after.position)
        || (tip.tree != state.files.tree && moves::was_logged_since(objects.repo(), tip.time));
    if kind.restores_files() || !may_have_moved {
        return provenance;
    }
    // Damage to the project's history must not stop a checkpoint. With no record, readers work it out or say why not.
    if let Ok(part) = measure_own_change(objects, tip, after, state, measured) {
        provenance.git = Some(RecordedPart {
            since: tip.number,
            part,
        });
    }
    provenance
}

/// The present, as the end of a step from `tip`.
pub(super) fn end_at(
    objects: &ObjectBuffer,
    tip: Option<&Checkpoint>,
    state: &WorkingState,
) -> End {
    let was_merging = tip.and_then(|tip| tip.provenance.merging);
    End {
        side: Side::saved(state.files.tree, state.details, &state.links),
        position: Position {
            commit: state.head.commit,
            branch: state.head.branch.clone(),
            merging: moves::merging(objects.repo(), state.head.commit, was_merging),
            seconds: now().unix_timestamp(),
        },
        worktree: state.worktree,
    }
}

fn measure_own_change(
    objects: &ObjectBuffer,
    tip: &Checkpoint,
    after: End,
    state: &WorkingState,
    measured: &mut Measured,
) -> Result<GitPart> {
    if tip.tree == state.files.tree {
        return Ok(GitPart::default());
    }
    let scratch = objects.scratch_on_top()?;
    let split = Split {
        objects: &scratch,
        before: End::of(tip),
        after,
        omitted: &state.files.omitted,
    };
    let part = split.find_git_part()?;
    if !part.moves.is_empty() {
        let carried = split.carry(&part.moves)?;
        let reader = NestedReader::default();
        *measured = compare::measure(&reader, &scratch, &carried, &split.after.side)?;
    }
    Ok(part)
}
