//! Handling one event: bind its session, make its checkpoint, and reply to the model.

use std::io::Write;

use anyhow::Result;

use super::checkpoint::{self, Outcome};
use super::deferred;
use super::observer::HookObserver;
use super::tool_records::ToolRecords;
use crate::agents::binding::Binding;
use crate::agents::event::{Event, Moment};
use crate::agents::{Agent, command_hook, presence};
use crate::engine::Workspace;
use crate::model::error::kind_of;
use crate::model::note::AgentSession;
use crate::model::{ErrorKind, Name, Uid};
use crate::service::inspect::brief;
use crate::service::save::context::{self, Signal};
use crate::settings;

pub fn handle(
    workspace: &Workspace,
    agent: &dyn Agent,
    event: &Event,
    observer: &HookObserver,
    out: &mut dyn Write,
) -> Result<()> {
    let repo = workspace.repo();
    if event.moment == Moment::Irrelevant || !settings::ENABLED.get(repo)? {
        return Ok(());
    }
    let mut binding = bind(workspace, agent, event)?;
    let workspace = workspace.in_session(&binding.session);
    let outcome = record_or_defer(&workspace, agent, &binding, event)?;
    let mut reply = Reply::default();
    if event.reaches_model {
        reply = reply_to_model(&workspace, agent, &binding, event, &outcome)?;
    }
    send(&workspace, reply, &observer.alerts(), out)?;
    if event.reaches_model {
        binding.briefing_due = false;
        if matches!(event.moment, Moment::Prompt(_)) {
            binding.source = None;
        }
        binding.save(repo, agent, &event.native_id)?;
    }
    match outcome.transcript_error {
        Some(error) => Err(error),
        None => Ok(()),
    }
}

/// If another process is in the way, the hook fails, but an event that marks a turn is kept for later.
fn record_or_defer(
    workspace: &Workspace,
    agent: &dyn Agent,
    binding: &Binding,
    event: &Event,
) -> Result<Outcome> {
    let owner = AgentSession {
        agent: agent.name().to_owned(),
        session: binding.session.clone(),
    };
    let tools = ToolRecords::read(workspace.repo(), owner, event);
    let id = Uid::random();
    let error = match checkpoint::record(workspace, agent, binding, event, &tools, id) {
        Ok(outcome) => {
            report_unrecorded(workspace, tools.update_after_saving());
            return Ok(outcome);
        }
        Err(error) => error,
    };
    let failure = if kind_of(&error) != ErrorKind::Busy {
        error
    } else if !deferred::is_worth_keeping(&event.moment) {
        error.context("the files are left for the next hook")
    } else if let Err(cause) = deferred::keep(workspace, binding, event, tools.activity(), id) {
        cause.context("the event could not be kept for later")
    } else {
        report_unrecorded(workspace, tools.update_after_saving());
        return Err(error.context("the event was kept for the next hook or command"));
    };
    report_unrecorded(workspace, tools.update_after_failure());
    Err(failure)
}

/// A failure to record a tool must not cost the model its reply.
fn report_unrecorded(workspace: &Workspace, outcome: Result<()>) {
    if let Err(error) = outcome {
        let text = format!("the running tools were not recorded: {error:#}");
        workspace.repo.observer.damage(&text);
    }
}

/// Finds the session that the event belongs to, and saves what the event says about it.
fn bind(workspace: &Workspace, agent: &dyn Agent, event: &Event) -> Result<Binding> {
    let mut binding = Binding::find_or_assign(workspace.repo(), agent, &event.native_id)?;
    if let Some(requested) = &workspace.requested {
        binding.session = Name::session(requested)?;
    }
    binding.ended = event.moment == Moment::Ended;
    if event.moment == Moment::Resumed {
        binding.briefing_due = true;
    }
    binding.save(workspace.repo(), agent, &event.native_id)?;
    presence::update(workspace.repo(), &binding.session, agent, event)?;
    Ok(binding)
}

#[derive(Default)]
struct Reply {
    /// In the agent's own form.
    output: Option<String>,
    has_briefing: bool,
}

/// The notice of a restore and the briefing, if either is due.
fn reply_to_model(
    workspace: &Workspace,
    agent: &dyn Agent,
    binding: &Binding,
    event: &Event,
    outcome: &Outcome,
) -> Result<Reply> {
    let mut briefing = None;
    if (outcome.briefing_due || binding.briefing_due)
        && let Some(tip) = workspace.tip()?
    {
        briefing = Some(brief::briefing(workspace, &tip)?.text);
    }
    let parts = [outcome.restore_notice.as_deref(), briefing.as_deref()];
    let parts: Vec<&str> = parts.into_iter().flatten().collect();
    if parts.is_empty() {
        return Ok(Reply::default());
    }
    Ok(Reply {
        output: Some(agent.hook_output(event, &parts.join("\n\n"))),
        has_briefing: briefing.is_some(),
    })
}

/// Writes the reply to the model and the `alerts` for the user, if there is either.
fn send(workspace: &Workspace, reply: Reply, alerts: &[String], out: &mut dyn Write) -> Result<()> {
    let mut output = reply.output;
    if !alerts.is_empty() {
        output = Some(command_hook::with_user_message(
            output.as_deref(),
            &alerts.join("\n"),
        )?);
    }
    let Some(output) = output else {
        return Ok(());
    };
    writeln!(out, "{output}")?;
    // The briefing counts as delivered only once it has been written.
    out.flush()?;
    if reply.has_briefing && context::status_of(workspace)?.briefing_due {
        context::signal_in(workspace, Signal::Delivered)?;
    }
    Ok(())
}
