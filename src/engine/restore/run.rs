//! A whole restore within one session, or its dry run.

use anyhow::{Result, bail};

use super::apply::{Record, apply, prepare};
use super::plan::RestorePlan;
use super::report::RestoreReport;
use crate::engine::access::Access;
use crate::engine::draft::Draft;
use crate::engine::preview::Preview;
use crate::engine::transaction::Transaction;
use crate::engine::working_state::WorkingState;
use crate::git_state::log;
use crate::model::{Author, Checkpoint, Error, ErrorKind};
use crate::store::{LockedSession, Session};

pub trait Restorer: Access {
    /// A transaction saves `present`, applies `plan`, and records that as `draft`. A preview only reports.
    fn restore(
        &mut self,
        session: &mut Self::Session,
        present: &WorkingState,
        plan: RestorePlan<Self>,
        draft: Draft,
    ) -> Result<RestoreReport>;
}

impl Restorer for Transaction {
    fn restore(
        &mut self,
        session: &mut LockedSession,
        present: &WorkingState,
        plan: RestorePlan<Self>,
        mut draft: Draft,
    ) -> Result<RestoreReport> {
        let mut report = plan.report();
        let replaces_git_state = !plan.git.work.is_empty() || !plan.git.precious.is_empty();
        draft.git_changes = plan.git.precious.len() as u64;
        let unsaved_turn = plan.unsaved_turn;
        let prepared = prepare(self, plan, draft.uid)?;
        let action = draft.kind.as_str();
        report.saved = if replaces_git_state || unsaved_turn.is_some() {
            save_with_git_state(self, session, present, action, unsaved_turn)?
        } else {
            self.save_before(session, present, action)?
        };
        apply(
            self,
            session,
            prepared,
            draft,
            Record::Checkpoint,
            &mut report,
        )?;
        Ok(report)
    }
}

/// As `Transaction::save_before`, but it also counts a change to git's state, and fails unless that is saved.
pub(super) fn save_with_git_state(
    transaction: &mut Transaction,
    session: &mut LockedSession,
    present: &WorkingState,
    action: &str,
    agents_turn: Option<u64>,
) -> Result<Option<Checkpoint>> {
    let git_state = transaction
        .git_state(&present.head)
        .map(|snapshot| snapshot.id);
    let newest = log::walk(transaction.repo(), session.name()).next();
    let is_logged =
        newest.is_some_and(|entry| entry.is_ok_and(|entry| Some(entry.id) == git_state));
    if let Some(tip) = &session.tip
        && present.same_files(tip)
        && tip.git_state == git_state
        && is_logged
    {
        return Ok(None);
    }
    let mut draft = Draft::safety(session, action);
    if agents_turn.is_some() {
        draft.turn = agents_turn;
        draft.by = Some(Author::Agent);
    }
    let saved = transaction.append(session, present, &draft)?;
    if git_state.is_some() && saved.git_state.is_none() {
        let message =
            format!("the {action} would replace an index or refs that could not be saved");
        bail!(
            Error::new(ErrorKind::Io, message)
                .hint("nothing was changed; the warning above has the cause")
        );
    }
    Ok(Some(saved))
}

impl Restorer for Preview {
    fn restore(
        &mut self,
        _session: &mut Session,
        _present: &WorkingState,
        plan: RestorePlan<Self>,
        _draft: Draft,
    ) -> Result<RestoreReport> {
        Ok(RestoreReport {
            dry_run: true,
            ..plan.report()
        })
    }
}
