//! Recording a commit that `apply` has git make, so that `undo` can take it back.
//!
//! No lock is held while git runs, since its hooks may make checkpoints. So there are two steps: an `apply` checkpoint
//! for the files, and then a `commit` checkpoint for the branch and the index.

use std::collections::BTreeSet;

use anyhow::Result;

use super::git_plan::GitRestore;
use super::run::save_with_git_state;
use crate::engine::access::Access;
use crate::engine::capture::capture;
use crate::engine::draft::Draft;
use crate::engine::transaction::Transaction;
use crate::engine::working_state::WorkingState;
use crate::git::head;
use crate::git_state::{self, Plan};
use crate::model::{Checkpoint, Kind, Name, Scope};
use crate::secrets::RedactedText;
use crate::store::LockedSession;

/// The part of a restore that only sets entries of the index.
pub fn index_restore(access: &impl Access, session: &Name, work: git_state::Work) -> GitRestore {
    let plan = Plan {
        work,
        ..Plan::default()
    };
    GitRestore {
        plan,
        copies: access.repo().paths().precious_of(session),
        operation: None,
    }
}

/// Saves the files, the index and the refs, unless the newest checkpoint has them all.
pub fn save_before_commit(
    transaction: &mut Transaction,
    session: &mut LockedSession,
    present: &WorkingState,
) -> Result<Option<Checkpoint>> {
    save_with_git_state(transaction, session, present, Kind::APPLY.as_str(), None)
}

/// Appends the checkpoint that follows the commit. `staged_paths` is how many entries of the index have changed.
pub fn record_commit(
    transaction: &mut Transaction,
    session: &mut LockedSession,
    summary: RedactedText,
    staged_paths: usize,
) -> Result<Checkpoint> {
    let present = capture(transaction, session)?;
    let branch = present.head.branch.as_deref().map(head::branch_ref);
    let mut draft = Draft::new(Kind::COMMIT, session);
    draft.set_summary(summary);
    draft.scope = Some(Scope::Files);
    draft.git_changes = 1 + staged_paths as u64;
    draft.git_changed = Some(BTreeSet::from_iter(branch));
    transaction.append(session, &present, &draft)
}
