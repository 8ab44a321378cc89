//! The checkpoints that an event calls for: at most one for changes that are not its own, one for its moment, and one
//! for a filling context.

use anyhow::Result;

use super::catch_up::{catch_up, catch_up_with};
use super::describe::describe;
use super::tool_records::ToolRecords;
use super::{restore_notice, steps, transcripts};
use crate::agents::Agent;
use crate::agents::binding::Binding;
use crate::agents::event::{CompactionReport, Event, Moment};
use crate::engine::{CheckpointBuilder, JoinTurn, When, Workspace};
use crate::git::Repo;
use crate::model::{Checkpoint, Kind, Uid};
use crate::service::save::compaction::{self, Signal};
use crate::service::save::finish::finish;
use crate::store::{Address, State};

const AUTOMATIC_COMPACTION: Signal = Signal::PreCompact { manual: false };

/// What is left for the hook to do once its checkpoints are made.
#[derive(Default)]
pub struct Outcome {
    /// What a restore has changed, for the model.
    pub restore_notice: Option<String>,
    /// The session itself calls for a briefing.
    pub briefing_due: bool,
    /// A transcript could not be stored. That must not cost the files their checkpoint, so it is reported last.
    pub transcript_error: Option<anyhow::Error>,
}

/// A reason to make a checkpoint because the context is filling up.
enum ContextAlert {
    /// The agent is about to compact, and will not tell its hooks.
    SilentCompactionAhead,
    Pressure {
        percentage: f64,
    },
}

/// `id` is for the checkpoint of the event's moment.
pub fn record(
    workspace: &Workspace,
    agent: &dyn Agent,
    binding: &Binding,
    event: &Event,
    tools: &ToolRecords,
    id: Uid,
) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    let Some(mut builder) = begin(workspace, agent, binding, event)? else {
        return Ok(outcome);
    };
    if !builder.files_changed()? {
        builder.save_state()?;
    }
    let activity = tools.activity();
    let mut has_step_before = false;
    if let Some(activity) = &activity {
        has_step_before = steps::describe_step_before(&mut builder, &event.moment, activity)?;
    }
    // The tool is waiting, so the transcript is left for the hook after it.
    if matches!(event.moment, Moment::BeforeTool(_)) {
        if has_step_before {
            finish(workspace, builder, When::Always)?;
        }
        return Ok(outcome);
    }
    if has_step_before {
        finish(workspace, builder, When::Always)?;
        builder = CheckpointBuilder::begin(workspace, Kind::TOOL)?;
    }

    builder.set_id(id);
    if let Some(activity) = &activity {
        steps::set_author(&mut builder, &event.moment, activity)?;
    }
    let stored = transcripts::store(&mut builder, binding, event);
    outcome.transcript_error = stored.error;
    let has_new_sample = transcripts::sample_context(&mut builder, event)?;

    let mut is_due = false;
    let has_compacted_unseen = match event.compaction_report {
        CompactionReport::ByHook => false,
        CompactionReport::InTranscript => stored.was_compacted,
        CompactionReport::OnlyBefore => event.reaches_model && builder.note().recovery.prepared,
    };
    if has_compacted_unseen {
        is_due = signal_past_compaction(&mut builder)?;
    }
    if matches!(event.moment, Moment::Prompt(_)) {
        outcome.restore_notice = restore_notice::compose(&mut builder, binding.source)?;
    }
    is_due |= describe(&mut builder, &event.moment)?;
    outcome.briefing_due = builder.note().recovery.briefing_due;

    // Just after a compaction, the figures may still be those of the old context.
    let alert = if stored.was_compacted {
        None
    } else if is_silent_compaction_ahead(&builder, event) {
        Some(ContextAlert::SilentCompactionAhead)
    } else if has_new_sample {
        compaction::pressure(&builder)?.map(|percentage| ContextAlert::Pressure { percentage })
    } else {
        None
    };
    if is_due {
        finish(workspace, builder, When::Always)?;
        if alert.is_none() {
            return Ok(outcome);
        }
        builder = CheckpointBuilder::begin(workspace, Kind::TOOL)?;
    }
    match alert {
        None => return Ok(outcome),
        Some(ContextAlert::SilentCompactionAhead) => {
            // No hook runs between that compaction and the next request, so the briefing has to go ahead of it.
            outcome.briefing_due = compaction::signal(&mut builder, AUTOMATIC_COMPACTION)?;
        }
        Some(ContextAlert::Pressure { percentage }) => {
            compaction::mark_pressure(&mut builder, percentage);
        }
    }
    builder.join_turn(JoinTurn::Open);
    finish(workspace, builder, When::Always)?;
    Ok(outcome)
}

/// `None` if the event can call for no checkpoint. An agent that is started and left unused leaves no session.
fn begin(
    workspace: &Workspace,
    agent: &dyn Agent,
    binding: &Binding,
    event: &Event,
) -> Result<Option<CheckpointBuilder>> {
    catch_up(workspace);
    if matches!(event.moment, Moment::Started | Moment::Resumed) {
        return Ok(None);
    }
    catch_up_with(workspace, &binding.session)?;
    // A session that cannot be read is repaired when it is locked.
    let is_new_session = matches!(workspace.tip(), Ok(None));
    if is_new_session && event.moment == Moment::Ended {
        return Ok(None);
    }
    let mut parent = None;
    if is_new_session {
        parent = forked_from(workspace.repo(), agent, event)?;
    }
    let mut builder = CheckpointBuilder::begin(workspace, Kind::TOOL)?;
    if matches!(event.moment, Moment::TurnEnded | Moment::Ended) {
        builder.scan_in_full();
    }
    if let Some(parent) = &parent
        && let Err(error) = builder.inherit(parent)
    {
        let text = format!("the task of {} was not inherited: {error:#}", parent.id());
        workspace.repo.observer.damage(&text);
    }
    if let Some(left) = &event.comes_from
        && left != &binding.session
        && let Ok(Some(tip)) = Address::local(left).tip(workspace.repo())
    {
        builder.take_task(&tip)?;
    }
    Ok(Some(builder))
}

/// The newest checkpoint of the session that the event's session was forked from.
fn forked_from(repo: &Repo, agent: &dyn Agent, event: &Event) -> Result<Option<Checkpoint>> {
    let session = if let Some(parent_id) = &event.parent {
        Binding::find(repo, agent, parent_id)?.map(|binding| binding.session)
    } else if event.moment == Moment::Forked {
        // The agent has not named the parent, so it is taken to be the session that was last at work here.
        State::load(repo)?.current
    } else {
        None
    };
    let Some(session) = session else {
        return Ok(None);
    };
    // Damage to the parent must not stop its fork.
    Ok(Address::local(&session).tip(repo).unwrap_or_default())
}

/// Records a compaction whose end no hook has reported. Returns whether that calls for a checkpoint.
fn signal_past_compaction(builder: &mut CheckpointBuilder) -> Result<bool> {
    // The previous hook's checkpoint serves as the one before the compaction.
    if !builder.note().recovery.prepared {
        compaction::signal(builder, AUTOMATIC_COMPACTION)?;
    }
    compaction::signal(builder, Signal::PostCompact)
}

/// Whether the agent will soon compact without telling its hooks, and this hook can still brief its model.
fn is_silent_compaction_ahead(builder: &CheckpointBuilder, event: &Event) -> bool {
    let Some(threshold) = event.briefs_ahead_at else {
        return false;
    };
    let note = builder.note();
    if !event.reaches_model || note.recovery.prepared {
        return false;
    }
    let used = note
        .context
        .as_ref()
        .and_then(|sample| sample.used_percentage);
    used.is_some_and(|percentage| percentage >= threshold * 100.0)
}
