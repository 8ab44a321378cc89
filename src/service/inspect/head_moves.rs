//! What became of HEAD during some steps, including what left the files as they were.

use anyhow::Result;
use gix::ObjectId;
use schemars::JsonSchema;
use serde::Serialize;

use crate::git::{ObjectBuffer, Objects, Repo, commit};
use crate::model::provenance::{GitAction, Move};
use crate::model::{Checkpoint, Kind};
use crate::store::compare::OwnChanges;

#[derive(Clone, Copy, Default, Serialize, JsonSchema)]
pub struct HeadMoves {
    /// A commit was made.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub committed: bool,
    /// HEAD went to another branch, or was detached.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub switched: bool,
    /// HEAD ended a step at another commit than it began at, by whatever means.
    #[serde(skip)]
    pub moved: bool,
}

impl HeadMoves {
    /// `checkpoints` follow one another, oldest first.
    pub(super) fn among(objects: &ObjectBuffer, checkpoints: &[Checkpoint]) -> Result<Self> {
        let mut found = Self::default();
        for [before, after] in checkpoints.array_windows() {
            // A restore that moves HEAD says so itself.
            if after.kind.restores_files() && after.kind != Kind::COMMIT {
                continue;
            }
            let git = OwnChanges::new(objects).git_part(before, after)?;
            // A rebase detaches HEAD until it is done.
            let is_rebasing = git.actions.contains(&GitAction::Rebase)
                || before.provenance.merging.is_some()
                || after.provenance.merging.is_some();
            found.switched |= before.head.branch != after.head.branch && !is_rebasing;
            found.moved |= before.head.commit != after.head.commit;
            found.committed |= gaps(before, after, &git.moves)
                .into_iter()
                .any(|gap| was_committed(objects.repo(), gap, before));
        }
        Ok(found)
    }
}

/// The parts of HEAD's way that are not among `moves`, and so did not change the files.
fn gaps(before: &Checkpoint, after: &Checkpoint, moves: &[Move]) -> Vec<Move> {
    let mut gaps = Vec::new();
    let mut from = before.head.commit;
    for next in moves {
        gaps.push(Move {
            from,
            to: next.from,
        });
        from = next.to;
    }
    gaps.push(Move {
        from,
        to: after.head.commit,
    });
    gaps.retain(|gap| gap.from != gap.to && gap.to != before.head.commit);
    gaps
}

/// A soft reset, or a switch between equal trees, leaves a gap too, but leads to a commit that was there already.
fn was_committed(repo: &Repo, gap: Move, before: &Checkpoint) -> bool {
    let Some(end) = gap.to.filter(|id| repo.contains(*id)) else {
        return false;
    };
    let start = before.time.unix_timestamp();
    let is_recent = commit::seconds(repo, end).is_ok_and(|seconds| seconds >= start);
    let descends_from_end = |from: ObjectId| commit::merge_base(repo, from, end) == Some(end);
    is_recent && !gap.from.is_some_and(descends_from_end)
}
