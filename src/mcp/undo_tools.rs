//! The tools with which an agent takes back its last change, and brings it back.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::checkpoint_tools::check_outcome;
use super::tool::{Effect, Tool};
use crate::service::Repository;
use crate::service::restore::previous_turn::{
    PreviousTurnReport, PreviousTurnRequest, bring_back, take_back,
};

#[derive(Deserialize, JsonSchema)]
pub struct Undo {
    /// Only report what would change.
    #[serde(default)]
    dry_run: bool,
}

impl Tool for Undo {
    const NAME: &str = "checkpoint_undo";
    const DESCRIPTION: &str = "Take back your last turn before this one that changed something: files, commits, \
        branches. The user's edits stay. Call it when the user asks, and tell them the result.";
    const EFFECT: Effect = Effect::Overwrites;

    type Output = PreviousTurnReport;

    fn call(self, repository: &Repository) -> Result<PreviousTurnReport> {
        let dry_run = self.dry_run;
        let report = take_back(repository, PreviousTurnRequest { dry_run })?;
        check_outcome(None, &report.restored)?;
        Ok(report)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Redo {}

impl Tool for Redo {
    const NAME: &str = "checkpoint_redo";
    const DESCRIPTION: &str = "Bring back what checkpoint_undo took back.";
    const EFFECT: Effect = Effect::Overwrites;

    type Output = PreviousTurnReport;

    fn call(self, repository: &Repository) -> Result<PreviousTurnReport> {
        let report = bring_back(repository, PreviousTurnRequest::default())?;
        check_outcome(None, &report.restored)?;
        Ok(report)
    }
}
