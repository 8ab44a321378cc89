//! Comparing a session with another copy of it.

use anyhow::Result;
use gix::ObjectId;

use crate::git::{Repo, commit};
use crate::model::Checkpoint;
use crate::store::{Notes, rewrite};
use crate::timeline::divergence::Divergence;

/// How the session whose newest checkpoint is `ours` stands to the one whose newest is `theirs`.
pub fn between(repo: &Repo, ours: &Checkpoint, theirs: &Checkpoint) -> Result<Divergence> {
    let dropped_from = |tip: &Checkpoint| {
        let note = Notes::of(repo, tip).unwrap_or_default();
        rewrite::dropped(repo, &note)
    };
    Divergence::between(repo, ours, theirs, &dropped_from)
}

/// Whether `later`, a commit of a notes ref, is `earlier` or was written on top of it.
pub fn notes_continue(repo: &Repo, later: ObjectId, earlier: ObjectId) -> bool {
    let first_parent = |id: &ObjectId| commit::parents(repo, *id).ok()?.first().copied();
    std::iter::successors(Some(later), first_parent).any(|id| id == earlier)
}
