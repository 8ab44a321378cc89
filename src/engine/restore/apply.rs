//! Carrying a plan out under the journal.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::options::Switch;
use super::plan::RestorePlan;
use super::report::RestoreReport;
use crate::engine::access::Access;
use crate::engine::capture::{CaptureOptions, capture_with};
use crate::engine::draft::Draft;
use crate::engine::nested;
use crate::engine::transaction::Transaction;
use crate::git::{Repo, head, index};
use crate::model::checkpoint::now;
use crate::model::note::Omission;
use crate::model::{BlobId, Checkpoint, Kind, Name, RepoPath, Uid};
use crate::store::LockedSession;
use crate::worktree::checkout::journal::{self, Journal};
use crate::worktree::checkout::plan::{Action, Plan};
use crate::worktree::checkout::{self, Attempt, Work};

/// A plan whose new files have all been written aside, so that applying it only has to rename.
pub struct PreparedRestore {
    work: Work,
    checkout: Plan,
    switch: Option<Switch>,
    nested: Vec<PreparedNested>,
}

struct PreparedNested {
    path: RepoPath,
    prepared: PreparedRestore,
    session: LockedSession,
    transaction: Transaction,
}

/// Whether a restore appends a checkpoint.
#[derive(Clone, Copy, PartialEq)]
pub enum Record {
    Checkpoint,
    /// The files become those of the session's newest checkpoint, so there is nothing to add.
    Nothing,
}

/// What is left to do once the files are in place. The journal holds it, under the names of the first release.
#[derive(Serialize, Deserialize)]
pub struct PostApply {
    pub session: Name,
    pub draft: Draft,
    switch: Option<Switch>,
    #[serde(rename = "unrecorded")]
    records_nothing: bool,
    /// Paths to stop holding after the restore succeeds.
    #[serde(rename = "release")]
    stop_holding: BTreeSet<RepoPath>,
}

pub struct Applied {
    pub checkpoint: Option<Checkpoint>,
    /// The paths that could not be changed.
    pub failed: Vec<Omission>,
}

/// Gets everything ready, and so finds what would go wrong, before anything is saved or changed.
/// `restore` is the id of the checkpoint that will record it.
pub fn prepare(
    transaction: &mut Transaction,
    plan: RestorePlan<Transaction>,
    restore: Uid,
) -> Result<PreparedRestore> {
    let prepared = prepare_with_nested(transaction, plan, restore);
    if prepared.is_err() {
        // This removes the files that were written aside. The first error is the one to report.
        let _ = journal::close(transaction.repo());
    }
    prepared
}

fn prepare_with_nested(
    transaction: &mut Transaction,
    plan: RestorePlan<Transaction>,
    restore: Uid,
) -> Result<PreparedRestore> {
    let rescue_to = transaction.repo().paths().rescued_by(restore);
    let scanning = transaction.worktree_mut().scanning();
    let work = checkout::prepare(
        scanning.objects,
        scanning.scanner,
        &plan.checkout,
        &plan.target,
        &rescue_to,
    )?;

    let mut nested = Vec::new();
    for mut inner in plan.nested {
        if inner.plan.is_empty() {
            continue;
        }
        let prepared = prepare(&mut inner.access, inner.plan, restore)
            .with_context(|| format!("in '{}'", inner.path))?;
        nested.push(PreparedNested {
            path: inner.path,
            prepared,
            session: inner.session,
            transaction: inner.access,
        });
    }
    Ok(PreparedRestore {
        work,
        checkout: plan.checkout,
        switch: plan.switch,
        nested,
    })
}

/// Changes the files, and adds the outcome to `report`. The present state must have been saved.
pub fn apply(
    transaction: &mut Transaction,
    session: &mut LockedSession,
    prepared: PreparedRestore,
    draft: Draft,
    record: Record,
    report: &mut RestoreReport,
) -> Result<()> {
    let repo = transaction.repo();
    if !prepared.checkout.rescues.is_empty() {
        let directory = repo.paths().rescued_by(draft.uid);
        report.rescued_to = Some(directory.to_string_lossy().into_owned());
    }
    if prepared.switch.is_some() {
        report.switched_from = Some(head::read(repo)?.to_string());
    }

    let observer = repo.observer.clone();
    observer.uninterruptible(true);
    let applied = apply_with_nested(transaction, session, prepared, draft, record);
    observer.uninterruptible(false);

    let applied = applied?;
    report.checkpoint = applied.checkpoint;
    report.failed = applied.failed;
    Ok(())
}

fn apply_with_nested(
    transaction: &mut Transaction,
    session: &mut LockedSession,
    prepared: PreparedRestore,
    mut draft: Draft,
    record: Record,
) -> Result<Applied> {
    if prepared.switch.is_some() {
        draft.note.index_before = index::write_tree(transaction.repo())?.map(BlobId);
    }
    for (path, reason) in &prepared.checkout.rescues {
        draft.note.rescued.push(Omission::new(path.clone(), reason));
    }
    let stop_holding = hold_paths(transaction, &prepared.checkout);
    transaction.state_mut().restored_at = (now().unix_timestamp_nanos() / 1000) as i64;
    transaction.save_state()?;

    let journal = Journal {
        work: prepared.work,
        post_apply: PostApply {
            session: session.name().clone(),
            draft,
            switch: prepared.switch,
            records_nothing: record == Record::Nothing,
            stop_holding,
        },
    };
    journal.write(transaction.repo())?;

    let mut failed_inside = Vec::new();
    for inner in prepared.nested {
        failed_inside.extend(apply_nested(inner, &journal.post_apply.draft)?);
    }
    let mut applied = carry_out(transaction, session, journal, Attempt::First)
        .context("the restore is not finished; the next git checkpoint command finishes it")?;
    applied.failed.extend(failed_inside);
    Ok(applied)
}

/// Returns the paths that could not be changed.
fn apply_nested(mut inner: PreparedNested, outer_draft: &Draft) -> Result<Vec<Omission>> {
    let mut draft = Draft::new(Kind::RESTORE, &inner.session);
    // With the same id, one undo finds what each repository has rescued.
    draft.uid = outer_draft.uid;
    draft.summary = outer_draft.summary.clone();
    let applied = apply_with_nested(
        &mut inner.transaction,
        &mut inner.session,
        inner.prepared,
        draft,
        Record::Checkpoint,
    )?;
    Ok(nested::from_outside(&inner.path, &applied.failed))
}

/// Holds the files that must not be captured, whatever becomes of their ignore rules.
/// Returns those that need not be held once they have been moved aside or overwritten.
fn hold_paths(transaction: &mut Transaction, checkout: &Plan) -> BTreeSet<RepoPath> {
    let held = &mut transaction.state_mut().held;
    held.extend(checkout.rescues.keys().cloned());
    held.extend(checkout.to_hold.iter().cloned());

    let is_overwritten = |path: &RepoPath| {
        let step = checkout.steps.get(path);
        step.is_some_and(|step| matches!(step.action, Action::Write(..)))
    };
    let mut stop_holding: BTreeSet<RepoPath> = checkout.rescues.keys().cloned().collect();
    // Another file that is to be held may take the place of one that is rescued.
    for path in &checkout.to_hold {
        stop_holding.remove(path);
    }
    stop_holding.extend(held.iter().filter(|path| is_overwritten(path)).cloned());
    stop_holding
}

/// Does what the journal says, and closes it. Doing so again after a crash is harmless.
pub fn carry_out(
    transaction: &mut Transaction,
    session: &mut LockedSession,
    journal: Journal<PostApply>,
    attempt: Attempt,
) -> Result<Applied> {
    let post_apply = journal.post_apply;
    let failed = checkout::apply(transaction.repo(), &journal.work, attempt)?;

    for path in &post_apply.stop_holding {
        if failed.iter().all(|failure| failure.path != *path) {
            transaction.state_mut().held.remove(path);
        }
    }
    transaction.state().save(transaction.repo())?;

    if let Some(switch) = &post_apply.switch {
        switch_head(transaction.repo(), switch)?;
    }

    let touched = CaptureOptions {
        only: Some(journal.work.paths()),
        ..CaptureOptions::default()
    };
    let restored = capture_with(transaction, session, touched)?;
    let mut checkpoint = None;
    if !post_apply.records_nothing {
        checkpoint = Some(transaction.append(session, &restored, &post_apply.draft)?);
    }
    transaction.state_mut().current = Some(post_apply.session);
    transaction.save_state()?;
    journal::close(transaction.repo())?;
    Ok(Applied { checkpoint, failed })
}

fn switch_head(repo: &Repo, switch: &Switch) -> Result<()> {
    head::switch(repo, &switch.head(), switch.index.map(|tree| tree.0))?;
    if let Some(branch) = &switch.delete {
        head::delete_branch(repo, &branch.name, branch.commit.0)?;
    }
    Ok(())
}
