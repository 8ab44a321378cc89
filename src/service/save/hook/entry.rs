//! The entry point of a hook, which must never fail the agent that calls it.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Result, bail};
use serde_json::Value;

use super::alarm::Alarm;
use super::follow;
use super::locate::{Location, locate};
use super::observer::HookObserver;
use super::panic_guard::PanicGuard;
use crate::agents::event::{Event, Moment, Reply};
use crate::agents::health::{self, Failure};
use crate::agents::{self, Agent, presence, repeats};
use crate::git::Repo;
use crate::model::error::hints;
use crate::model::{Error, ErrorKind, encoding, json};
use crate::service::setup::agents::resolve;
use crate::service::share::background;

pub const MAX_PAYLOAD_SIZE: u64 = 256 << 20;

/// A front end's own failures are passed in, so that they are recorded like any other.
pub struct HookRequest {
    /// The name of the agent whose hook is called.
    pub agent: String,
    /// The hook is in the user's settings, and not the project's.
    pub is_global: bool,
    /// The event as JSON, or why it could not be read.
    pub payload: Result<Vec<u8>>,
    /// The session that the user has requested, or why the arguments could not be read.
    pub session: Result<Option<String>>,
}

/// Handles one event, and writes what the agent expects to `out`.
///
/// It finds the repository from the payload. Success, failure or panic is recorded there, for `status` and `doctor`.
/// While it runs, it replaces the process's panic hook.
pub fn hook(request: HookRequest, out: &mut dyn Write) {
    let guard = PanicGuard::install();
    // If the record cannot be written, there is nowhere left to report a failure.
    let _ = guard.run(|| run(request, &guard, out));
}

fn run(request: HookRequest, guard: &PanicGuard, out: &mut dyn Write) -> Result<()> {
    let payload = request.payload.and_then(|bytes| parse_payload(&bytes));
    let fields = payload.as_ref().unwrap_or(&Value::Null);
    let sender = agents::named(&request.agent).map(|called| agents::sender(called, fields));
    let observer = Arc::new(HookObserver::default());
    let location = locate(sender, fields, observer.clone());

    let read = guard.run(|| {
        let session = request.session?;
        let agent = sender.map_or_else(|| resolve(&request.agent), Ok)?;
        let payload = payload?;
        let event = agent.read_event(&payload)?;
        observer.set_reaches_user(event.reaches_user);
        Ok(Call {
            hook: format!("{} {}", request.agent, request.is_global),
            agent,
            payload,
            event,
            session,
            observer: observer.clone(),
        })
    });
    let mut output = Output {
        out,
        has_replied: false,
        has_printed: false,
    };
    let outcome = match (read, location) {
        (Ok(call), Ok(Some(location))) => call.handle_in(&location, guard, &mut output),
        (Ok(call), Ok(None)) => call.handle_outside(guard, &mut output),
        (Ok(call), Err(error)) => call.raise_alarm(None, &error, &mut output),
        (Err(error), Ok(Some(location))) => {
            let failure = describe_failure(Err(error), Vec::new());
            health::record(
                location.workspace.repo(),
                sender,
                "unknown event",
                failure.as_ref(),
            )
        }
        (Err(error), _) => Err(error),
    };
    if !output.has_printed
        && let Some(text) = sender.and_then(Agent::empty_output)
    {
        output.print(text)?;
    }
    outcome
}

/// An agent reads only one reply.
struct Output<'a> {
    out: &'a mut dyn Write,
    /// The reply has been decided, even if it is silence.
    has_replied: bool,
    has_printed: bool,
}

impl Output<'_> {
    fn print(&mut self, text: &str) -> Result<()> {
        self.has_printed = true;
        writeln!(self.out, "{text}")?;
        Ok(self.out.flush()?)
    }
}

/// An event that has been understood.
struct Call {
    /// It tells this hook from the others that the agent may run for the same event.
    hook: String,
    agent: &'static dyn Agent,
    payload: Value,
    event: Event,
    session: Option<String>,
    observer: Arc<HookObserver>,
}

impl Call {
    fn handle_in(
        &self,
        location: &Location,
        guard: &PanicGuard,
        output: &mut Output,
    ) -> Result<()> {
        let repo = location.workspace.repo();
        let event = &self.event;
        let is_relevant = event.moment != Moment::Irrelevant;
        // If that cannot be told, to record twice is better than not at all.
        if is_relevant && repeats::is_repeat(repo, event, &self.hook).unwrap_or(false) {
            return Ok(());
        }
        let mut outcome = Ok(());
        if is_relevant {
            outcome = guard.run(|| self.record_and_reply(location, output));
        }
        if let Err(error) = &outcome {
            // The failure must be recorded even if the agent has stopped listening.
            let _ = self.raise_alarm(Some(repo), error, output);
        }
        let failure = describe_failure(outcome, self.observer.problems());
        // An event with nothing to save does not show that saving works again.
        let saves = is_relevant && !matches!(event.moment, Moment::Started | Moment::Resumed);
        if failure.is_none() && !saves && health::failing(repo, self.agent).is_some() {
            return Ok(());
        }
        health::record(repo, Some(self.agent), &event.name, failure.as_ref())
    }

    fn record_and_reply(&self, location: &Location, output: &mut Output) -> Result<()> {
        let event = &self.event;
        if matches!(
            event.moment,
            Moment::TurnEnded | Moment::SubagentEnded | Moment::Ended
        ) {
            self.agent.wait_for_transcript(&self.payload, event);
        }
        let followed = follow::record(location, self.session.clone(), self.agent, event)?;
        let recorded = followed.here;
        let repo = recorded.workspace.repo();

        let alarm = Alarm::new(self.agent, event);
        let mut messages = self.observer.alerts();
        if event.reaches_user {
            messages.extend(presence::take_message(repo, recorded.session()));
            messages.extend(background::take_news(repo, recorded.session()));
        }
        let mut unsaved = followed.failure_elsewhere.as_ref();
        // Until the turn ends, a later hook may still store the conversation.
        if event.moment == Moment::TurnEnded {
            unsaved = unsaved.or(recorded.transcript_error());
        }
        match unsaved {
            Some(error) => messages.extend(alarm.raise(Some(repo), error)),
            None => alarm.clear(),
        }

        let for_model = recorded.text_for_model(event)?;
        self.reply(for_model.text.clone(), &messages, output)?;
        recorded.finish(self.agent, event, &for_model)
    }

    /// The agent is in no repository, but its tool may write to one.
    fn handle_outside(&self, guard: &PanicGuard, output: &mut Output) -> Result<()> {
        let record = || follow::record_outside(self.agent, &self.event, self.observer.clone());
        match guard.run(record) {
            Ok(()) => Ok(()),
            Err(error) => self.raise_alarm(None, &error, output),
        }
    }

    fn raise_alarm(
        &self,
        repo: Option<&Repo>,
        error: &anyhow::Error,
        output: &mut Output,
    ) -> Result<()> {
        if output.has_replied {
            return Ok(());
        }
        let mut messages = self.observer.alerts();
        messages.extend(Alarm::new(self.agent, &self.event).raise(repo, error));
        self.reply(None, &messages, output)
    }

    fn reply(
        &self,
        for_model: Option<String>,
        for_user: &[String],
        output: &mut Output,
    ) -> Result<()> {
        output.has_replied = true;
        let mut reply = Reply {
            for_model,
            for_user: None,
        };
        if !for_user.is_empty() {
            reply.for_user = Some(for_user.join("\n"));
        }
        if reply.for_model.is_none() && reply.for_user.is_none() {
            return Ok(());
        }
        output.print(&self.agent.hook_output(&self.event, &reply))
    }
}

/// A hook that went on without something counts as failed too, since that is how the user hears of it.
fn describe_failure(outcome: Result<()>, mut problems: Vec<String>) -> Option<Failure> {
    let mut hint = None;
    if let Err(error) = outcome {
        hint = hints(&error).into_iter().next();
        let error = format!("{error:#}");
        problems.retain(|problem| !error.contains(problem.as_str()));
        problems.insert(0, error);
    }
    if problems.is_empty() {
        return None;
    }
    let error = problems.join("; ");
    Some(Failure { error, hint })
}

fn parse_payload(bytes: &[u8]) -> Result<Value> {
    match json::parse(&encoding::decode(bytes)) {
        Ok(payload) => Ok(payload),
        Err(cause) => {
            let message = format!("the payload is not JSON: {cause}");
            bail!(Error::new(ErrorKind::InvalidInput, message))
        }
    }
}
