//! Handling one event in one working tree: bind its session, make its checkpoint, and work out what the model is told.

use anyhow::Result;

use super::checkpoint::{self, Outcome};
use super::deferred;
use super::tool_records::ToolRecords;
use crate::agents::binding::Binding;
use crate::agents::event::{Event, Moment};
use crate::agents::install::put_back::{self, Stashed};
use crate::agents::{Agent, presence};
use crate::engine::Workspace;
use crate::git::Repo;
use crate::model::error::kind_of;
use crate::model::note::AgentSession;
use crate::model::{ErrorKind, Name, Uid};
use crate::service::inspect::brief;
use crate::service::save::background_watcher;
use crate::service::save::context::{self, Signal};
use crate::service::share::background;

/// An event whose checkpoints have been made.
pub struct Recorded {
    /// It is in the event's session.
    pub workspace: Workspace,
    binding: Binding,
    outcome: Outcome,
}

#[derive(Default)]
pub struct ForModel {
    pub text: Option<String>,
    has_briefing: bool,
}

pub fn record(workspace: &Workspace, agent: &dyn Agent, event: &Event) -> Result<Recorded> {
    let repo = workspace.repo();
    let binding = bind(workspace, agent, event)?;
    let workspace = workspace.in_session(&binding.session);
    // This comes first, so that the files that it writes are not taken for the user's edits.
    if let Err(error) = keep_hooks(repo, &event.moment) {
        repo.observer
            .damage(&format!("the deleted hooks were not put back: {error:#}"));
    }
    let outcome = record_or_defer(&workspace, agent, &binding, event)?;
    if event.moment != Moment::Ended
        && let Err(error) = background_watcher::start_if_useful(repo)
    {
        repo.observer
            .notice(&format!("the watcher was not started: {error:#}"));
    }
    if matches!(event.moment, Moment::TurnEnded | Moment::Ended) {
        background::push_later(repo, &binding.session);
    }
    Ok(Recorded {
        workspace,
        binding,
        outcome,
    })
}

impl Recorded {
    pub fn session(&self) -> &Name {
        &self.binding.session
    }

    pub fn transcript_error(&self) -> Option<&anyhow::Error> {
        self.outcome.transcript_error.as_ref()
    }

    /// The notice of a restore and the briefing, if either is due and the event's hook reaches the model.
    pub fn text_for_model(&self, event: &Event) -> Result<ForModel> {
        if !event.reaches_model {
            return Ok(ForModel::default());
        }
        let mut briefing = None;
        if (self.outcome.briefing_due || self.binding.briefing_due)
            && let Some(tip) = self.workspace.tip()?
        {
            briefing = Some(brief::briefing(&self.workspace, &tip)?.text);
        }
        let parts = [self.outcome.restore_notice.as_deref(), briefing.as_deref()];
        let parts: Vec<&str> = parts.into_iter().flatten().collect();
        if parts.is_empty() {
            return Ok(ForModel::default());
        }
        Ok(ForModel {
            text: Some(parts.join("\n\n")),
            has_briefing: briefing.is_some(),
        })
    }

    /// Call it once the reply has been written, since only then does a briefing count as delivered.
    pub fn finish(mut self, agent: &dyn Agent, event: &Event, sent: &ForModel) -> Result<()> {
        if sent.has_briefing && context::status_of(&self.workspace)?.briefing_due {
            context::signal_in(&self.workspace, Signal::Delivered)?;
        }
        if event.reaches_model {
            self.binding.briefing_due = false;
            if matches!(event.moment, Moment::Prompt(_)) {
                self.binding.source = None;
            }
            self.binding
                .save(self.workspace.repo(), agent, &event.native_id)?;
        }
        match self.outcome.transcript_error {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }
}

/// Notes which of the project's hooks there are when a turn begins, and puts back those that it deletes.
fn keep_hooks(repo: &Repo, moment: &Moment) -> Result<()> {
    let stashed = match moment {
        Moment::Prompt(_) => {
            put_back::remember(repo);
            return Ok(());
        }
        Moment::Tool(_) => Stashed::Wait,
        Moment::TurnEnded => Stashed::PutBack,
        _ => return Ok(()),
    };
    let written = put_back::what_is_gone(repo, stashed)?;
    if !written.is_empty() {
        let files = written.join(", ");
        repo.observer.alert(&format!(
            "this turn deleted our entries in {files}, and they were put back"
        ));
    }
    Ok(())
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
