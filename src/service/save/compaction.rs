//! The checkpoints around a compaction of the agent's context. Hooks and `context` both make them.
//!
//! A *generation* is the time between two compactions.

use anyhow::Result;

use crate::engine::CheckpointBuilder;
use crate::model::Kind;
use crate::model::context::{Phase, Recovery, Sample};
use crate::settings;

/// An event around a compaction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Signal {
    /// The context is about to be compacted. `manual` means that the user asked for it.
    PreCompact {
        manual: bool,
    },
    PostCompact,
    /// The briefing has reached the agent.
    Delivered,
    SessionEnd,
}

/// Takes a sample. Returns false if it is empty, or is the one that the session has already.
pub(super) fn observe(builder: &mut CheckpointBuilder, sample: &Sample) -> Result<bool> {
    if sample.is_empty() {
        return Ok(false);
    }
    let sample = builder.redactor().value(sample)?.map(Sample::shortened);
    if builder.note().context.as_ref() == Some(&*sample) {
        return Ok(false);
    }
    builder.set_context(Some(sample))?;
    Ok(true)
}

/// How full the context is, if that is past `checkpoint.pressure` for the first time in this generation.
pub(super) fn pressure(builder: &CheckpointBuilder) -> Result<Option<f64>> {
    let threshold = settings::PRESSURE.get(builder.repo())?;
    let note = builder.note();
    let recovery = &note.recovery;
    let has_checkpoint = recovery.pressure_generation == Some(recovery.generation);
    // Until the compaction that has been prepared for is over, a high figure is still the old generation's.
    if has_checkpoint || awaits_compaction(recovery) {
        return Ok(None);
    }
    let percentage = note
        .context
        .as_ref()
        .and_then(|sample| sample.used_percentage);
    Ok(percentage.filter(|percentage| *percentage >= threshold))
}

fn awaits_compaction(recovery: &Recovery) -> bool {
    recovery.prepared && !recovery.briefing_due
}

/// Makes this the generation's `pressure` checkpoint.
pub(super) fn mark_pressure(builder: &mut CheckpointBuilder, percentage: f64) {
    let recovery = builder.recovery_mut();
    recovery.pressure_generation = Some(recovery.generation);
    recovery.phase = Phase::Checkpointed;
    recovery.reason = None;
    builder.set_kind(Kind::PRESSURE);
    builder.set_summary(&format!("Context {percentage:.0}% full"));
}

/// Moves the session's phase. Returns whether that calls for a checkpoint: a signal that is repeated does not.
pub(super) fn signal(builder: &mut CheckpointBuilder, signal: Signal) -> Result<bool> {
    if is_repeated(builder, signal)? {
        return Ok(false);
    }
    match signal {
        Signal::PreCompact { .. } => before_compaction(builder),
        Signal::PostCompact => after_compaction(builder)?,
        Signal::Delivered => after_briefing(builder),
        Signal::SessionEnd => {
            builder.set_kind(Kind::SESSION_END);
            builder.set_summary("End of the session");
        }
    }
    Ok(true)
}

fn is_repeated(builder: &mut CheckpointBuilder, signal: Signal) -> Result<bool> {
    let recovery = &builder.note().recovery;
    let newest_is = |kind: Kind| builder.tip().is_some_and(|tip| tip.kind == kind);
    Ok(match signal {
        Signal::PreCompact { manual: true } => false,
        Signal::PreCompact { manual: false } => {
            awaits_compaction(recovery) && !builder.has_changes()?
        }
        Signal::PostCompact => {
            let has_just_recovered =
                recovery.phase == Phase::Recovered && newest_is(Kind::RECOVERY);
            recovery.briefing_due || has_just_recovered
        }
        Signal::Delivered => !recovery.prepared && !recovery.briefing_due,
        Signal::SessionEnd => newest_is(Kind::SESSION_END) && !builder.has_changes()?,
    })
}

fn before_compaction(builder: &mut CheckpointBuilder) {
    let recovery = builder.recovery_mut();
    recovery.generation += 1;
    recovery.phase = Phase::Checkpointed;
    recovery.reason = None;
    recovery.pressure_generation = None;
    recovery.prepared = true;
    recovery.briefing_due = false;
    builder.set_kind(Kind::PRE_COMPACT);
    builder.set_summary("Before compaction");
}

fn after_compaction(builder: &mut CheckpointBuilder) -> Result<()> {
    builder.set_context(None)?;
    let recovery = builder.recovery_mut();
    recovery.briefing_due = true;
    if !recovery.prepared {
        recovery.generation += 1;
        recovery.phase = Phase::Degraded;
        recovery.reason = Some("the context was compacted with no checkpoint before it".to_owned());
    }
    builder.set_kind(Kind::RECOVERY);
    builder.set_summary("After compaction");
    Ok(())
}

fn after_briefing(builder: &mut CheckpointBuilder) {
    let recovery = builder.recovery_mut();
    if recovery.prepared {
        recovery.phase = Phase::Recovered;
    }
    recovery.prepared = false;
    recovery.briefing_due = false;
    builder.set_kind(Kind::RECOVERY);
    builder.set_summary("Briefing delivered");
}
