//! Preparing a plan, and writing the journals under which it is carried out.

use std::collections::BTreeSet;
use std::mem;

use anyhow::{Context, Result};

use super::finish::{Applied, PostApply, carry_out};
use super::git_position::GitPosition;
use super::options::Switch;
use super::plan::{RestorePlan, Start};
use super::precious_files;
use super::report::RestoreReport;
use crate::engine::access::Access;
use crate::engine::draft::Draft;
use crate::engine::nested;
use crate::engine::nested_worktree::restore_in;
use crate::engine::transaction::Transaction;
use crate::git::{head, index};
use crate::git_state;
use crate::model::checkpoint::now;
use crate::model::note::Omission;
use crate::model::{BlobId, Kind, RepoPath, Uid};
use crate::store::{self, LockedSession};
use crate::worktree::checkout::journal::{self, Journal};
use crate::worktree::checkout::originals::{self, Original};
use crate::worktree::checkout::plan::{Action, Plan};
use crate::worktree::checkout::{self, Attempt, Work, rescue};

const NOT_FINISHED: &str =
    "the restore is not finished; the next git checkpoint command finishes it";

/// A plan whose new files have all been written aside, so that applying it only has to rename.
pub struct PreparedRestore {
    work: Work,
    originals: Vec<Original>,
    checkout: Plan,
    present: Start,
    switch: Option<Switch>,
    git: git_state::Work,
    /// Those at any depth, each after the ones inside it.
    nested: Vec<PreparedNested>,
}

struct PreparedNested {
    /// From the root of the outermost repository.
    path: RepoPath,
    /// The id of the checkpoint that will record it there.
    restore: Uid,
    prepared: PreparedRestore,
    session: LockedSession,
    transaction: Transaction,
}

/// A nested repository whose journal waits for that of the outermost one.
struct Waiting {
    path: RepoPath,
    journal: Journal<PostApply>,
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
    let originals = originals::copy_all(
        scanning.objects,
        scanning.scanner,
        &plan.checkout,
        plan.present.tree,
    )?;

    precious_files::prepare(&plan.precious)?;
    // They are flushed with the state that must be on disk before the journal.
    for annotation in plan.git.annotations {
        scanning.objects.add(gix::object::Kind::Tag, annotation)?;
    }

    let mut nested = Vec::new();
    for mut inner in plan.nested {
        if inner.plan.is_empty() {
            continue;
        }
        let restore = restore_in(inner.access.repo(), restore);
        let mut prepared = prepare(&mut inner.access, inner.plan, restore)
            .with_context(|| format!("in '{}'", inner.path))?;
        for mut deeper in mem::take(&mut prepared.nested) {
            deeper.path = inner.path.join(deeper.path.as_bytes());
            nested.push(deeper);
        }
        nested.push(PreparedNested {
            path: inner.path,
            restore,
            prepared,
            session: inner.session,
            transaction: inner.access,
        });
    }
    Ok(PreparedRestore {
        work,
        originals,
        checkout: plan.checkout,
        present: plan.present,
        switch: plan.switch,
        git: plan.git.work,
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
    let rescue_directory = repo.paths().rescued_by(draft.uid);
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
    report.git_failed = applied.git_failed;
    report.rescued.extend(applied.rescued);
    if rescue_directory.exists() {
        report.rescued_to = Some(rescue_directory.to_string_lossy().into_owned());
    }
    Ok(())
}

fn apply_with_nested(
    transaction: &mut Transaction,
    session: &mut LockedSession,
    mut prepared: PreparedRestore,
    draft: Draft,
    record: Record,
) -> Result<Applied> {
    let mut waiting = Vec::new();
    for inner in mem::take(&mut prepared.nested) {
        waiting.push(write_waiting_journal(inner, &draft)?);
    }
    let mut journal = make_journal(transaction, session, prepared, draft, record)?;
    journal.post_apply.nested = waiting.iter().map(|inner| inner.path.clone()).collect();
    journal.write(transaction.repo())?;

    let mut failed_inside = Vec::new();
    let mut rescued_inside = Vec::new();
    for mut inner in waiting {
        journal::open_waiting(inner.transaction.repo()).context(NOT_FINISHED)?;
        let applied = carry_out(
            &mut inner.transaction,
            &mut inner.session,
            inner.journal,
            Attempt::First,
        );
        let applied = applied.context(NOT_FINISHED)?;
        failed_inside.extend(nested::from_outside(&inner.path, &applied.failed));
        rescued_inside.extend(nested::from_outside(&inner.path, &applied.rescued));
    }
    let mut applied =
        carry_out(transaction, session, journal, Attempt::First).context(NOT_FINISHED)?;
    applied.failed.extend(failed_inside);
    applied.rescued.extend(rescued_inside);
    Ok(applied)
}

fn write_waiting_journal(mut inner: PreparedNested, outer_draft: &Draft) -> Result<Waiting> {
    let mut draft = Draft::new(Kind::RESTORE, &inner.session);
    draft.uid = inner.restore;
    draft.summary = outer_draft.summary.clone();
    let journal = make_journal(
        &mut inner.transaction,
        &inner.session,
        inner.prepared,
        draft,
        Record::Checkpoint,
    )?;
    journal.write_waiting(inner.transaction.repo(), &inner.path)?;
    Ok(Waiting {
        path: inner.path,
        journal,
        session: inner.session,
        transaction: inner.transaction,
    })
}

/// Also saves the state that must be on disk before the journal is.
fn make_journal(
    transaction: &mut Transaction,
    session: &LockedSession,
    prepared: PreparedRestore,
    mut draft: Draft,
    record: Record,
) -> Result<Journal<PostApply>> {
    // A checkpoint that could never be appended would leave the journal open for ever.
    store::check_room_for_files(&draft.note)?;
    if prepared.switch.is_some() {
        draft.note.index_before = index::write_tree(transaction.repo())?.map(BlobId);
    }
    draft.git_changes += prepared.git.describe().len() as u64;
    for (path, reason) in &prepared.checkout.rescues {
        draft.note.rescued.push(Omission::new(path.clone(), reason));
    }
    let stop_holding = hold_paths(transaction, &prepared.checkout);
    transaction.state_mut().restored_at = (now().unix_timestamp_nanos() / 1000) as i64;
    transaction.save_state()?;

    let git_position = GitPosition::read(transaction)?;
    let tip = session.tip.as_ref();
    let Start { tree, details } = prepared.present;
    let starts_from = tip.filter(|tip| tip.tree == tree && tip.details == details);
    Ok(Journal {
        work: prepared.work,
        originals: prepared.originals,
        post_apply: PostApply {
            session: session.name().clone(),
            draft,
            switch: prepared.switch,
            records_nothing: record == Record::Nothing,
            stop_holding,
            git_state: Some(git_position),
            starts_from: starts_from.map(|tip| tip.uid),
            nested: Vec::new(),
            git: prepared.git,
            files_done: None,
        },
    })
}

/// Holds the files that must not be captured, whatever becomes of their ignore rules.
/// Returns those that need not be held once they have been moved aside or overwritten.
fn hold_paths(transaction: &mut Transaction, checkout: &Plan) -> BTreeSet<RepoPath> {
    let held = &mut transaction.state_mut().held;
    for (path, reason) in &checkout.rescues {
        if rescue::is_private(reason) {
            held.insert(path.clone());
        }
    }
    held.extend(checkout.to_hold.iter().cloned());

    let is_overwritten = |path: &RepoPath| {
        let step = checkout.steps.get(path);
        step.is_some_and(|step| matches!(step.action, Action::Write(..)))
    };
    let mut stop_holding: BTreeSet<RepoPath> = checkout.rescues.keys().cloned().collect();
    stop_holding.extend(checkout.to_release.iter().cloned());
    // Another file that is to be held may take the place of one that is rescued.
    for path in &checkout.to_hold {
        stop_holding.remove(path);
    }
    stop_holding.extend(held.iter().filter(|path| is_overwritten(path)).cloned());
    stop_holding
}
