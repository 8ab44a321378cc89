//! A whole restore within one session, or its dry run.

use anyhow::Result;

use super::apply::{Record, apply, prepare};
use super::plan::RestorePlan;
use super::report::RestoreReport;
use crate::engine::access::Access;
use crate::engine::draft::Draft;
use crate::engine::preview::Preview;
use crate::engine::transaction::Transaction;
use crate::engine::working_state::WorkingState;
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
        draft: Draft,
    ) -> Result<RestoreReport> {
        let mut report = plan.report();
        let prepared = prepare(self, plan, draft.uid)?;
        report.saved = self.save_before(session, present, draft.kind.as_str())?;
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
