//! `context`: recording how full an agent's context is, for harnesses that have no hooks of ours.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::compaction;
pub use super::compaction::Signal;
use super::finish::finish;
use crate::engine::{CheckpointBuilder, JoinTurn, When, Workspace};
use crate::model::context::{Confidence, Phase, Sample, SampleSource};
use crate::model::{Checkpoint, Kind, Name, Note, Unknown};
use crate::service::Repository;
use crate::settings;
use crate::store::{self, Notes};

pub struct RecordRequest {
    /// What the harness reported, under whichever names it uses.
    pub report: Value,
    pub source: SampleSource,
    pub confidence: Confidence,
}

#[derive(Serialize, JsonSchema)]
pub struct ContextReport {
    pub session: Option<Name>,
    #[serde(flatten)]
    pub sample: Sample,
    pub phase: Phase,
    /// Why the phase is degraded.
    pub reason: Option<String>,
    /// How many compactions the session has had.
    pub generation: u64,
    /// The agent has lost its context, and has not been briefed yet.
    pub briefing_due: bool,
    /// The checkpoint that this call made, if it made one.
    pub checkpoint: Option<Checkpoint>,
}

pub fn status(repository: &Repository) -> Result<ContextReport> {
    status_of(&repository.workspace)
}

pub fn record(repository: &Repository, request: RecordRequest) -> Result<ContextReport> {
    let sample = Sample::from_report(&request.report, request.source, request.confidence);
    if sample.is_empty() {
        repository.repo().observer.notice(
            "the report has no window size, token count or percentage, so nothing was recorded",
        );
    }
    let mut builder = CheckpointBuilder::begin(&repository.workspace, Kind::RECOVERY)?;
    if compaction::observe(&mut builder, &sample)?
        && let Some(percentage) = compaction::pressure(&builder)?
    {
        compaction::mark_pressure(&mut builder, percentage);
        return with_checkpoint(&repository.workspace, builder);
    }
    without_checkpoint(&repository.workspace, builder)
}

pub fn signal(repository: &Repository, signal: Signal) -> Result<ContextReport> {
    signal_in(&repository.workspace, signal)
}

pub(super) fn signal_in(workspace: &Workspace, signal: Signal) -> Result<ContextReport> {
    let mut builder = CheckpointBuilder::begin(workspace, Kind::RECOVERY)?;
    if compaction::signal(&mut builder, signal)? {
        return with_checkpoint(workspace, builder);
    }
    without_checkpoint(workspace, builder)
}

fn with_checkpoint(workspace: &Workspace, mut builder: CheckpointBuilder) -> Result<ContextReport> {
    if !settings::ENABLED.get(workspace.repo())? {
        return without_checkpoint(workspace, builder);
    }
    builder.join_turn(JoinTurn::Open);
    let checkpoint = finish(workspace, builder, When::Always)?.checkpoint;
    let mut report = status_of(&workspace.in_session(&checkpoint.session))?;
    report.checkpoint = Some(checkpoint);
    Ok(report)
}

fn without_checkpoint(workspace: &Workspace, builder: CheckpointBuilder) -> Result<ContextReport> {
    let workspace = workspace.in_session(builder.session_name());
    builder.abandon()?;
    status_of(&workspace)
}

pub(super) fn status_of(workspace: &Workspace) -> Result<ContextReport> {
    let repo = workspace.repo();
    let session = workspace.current()?;
    let note = match workspace.tip()? {
        Some(tip) => Notes::of(repo, &tip)?,
        None => Note::default(),
    };
    let waiting = session
        .as_ref()
        .and_then(|name| store::context::latest(repo, name));
    let mut sample = waiting.or(note.context).unwrap_or_default();
    // The sample's fields stand beside the report's own, and those of a later release could clash with them.
    sample.unknown = Unknown::default();
    Ok(ContextReport {
        session,
        sample,
        phase: note.recovery.phase,
        reason: note.recovery.reason,
        generation: note.recovery.generation,
        briefing_due: note.recovery.briefing_due,
        checkpoint: None,
    })
}
