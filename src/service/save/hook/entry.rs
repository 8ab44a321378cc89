//! The entry point of a hook, which must never fail the agent that calls it.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Result, bail};
use serde_json::Value;

use super::handle::handle;
use super::locate::locate;
use super::observer::HookObserver;
use super::panic_guard::PanicGuard;
use crate::agents::{self, health};
use crate::engine::Workspace;
use crate::model::{Error, ErrorKind, encoding, json};
use crate::service::setup::agents::resolve;

pub const MAX_PAYLOAD_SIZE: u64 = 256 << 20;

/// A front end's own failures are passed in, so that they are recorded like any other.
pub struct HookRequest {
    /// The name of the agent that is calling.
    pub agent: String,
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
    // If there is no repository, or the record cannot be written, there is nowhere left to report a failure.
    let _ = guard.run(|| run_and_record(request, &guard, out));
}

fn run_and_record(request: HookRequest, guard: &PanicGuard, out: &mut dyn Write) -> Result<()> {
    let known_agent = agents::named(&request.agent);
    let payload = request.payload.and_then(|bytes| parse_payload(&bytes));
    let observer = Arc::new(HookObserver::default());
    let mut repo = locate(known_agent, payload.as_ref().unwrap_or(&Value::Null))?;
    repo.observer = observer.clone();
    let workspace = Workspace::new(repo, None).with_git_state(agents::settings_paths());

    let mut event_name = "unknown event".to_owned();
    let outcome = guard.run(|| {
        let workspace = workspace.requesting(request.session?);
        let agent = resolve(&request.agent)?;
        let event = agent.read_event(&payload?)?;
        event_name.clone_from(&event.name);
        observer.set_reaches_user(event.reaches_user);
        handle(&workspace, agent, &event, &observer, out)
    });
    let error = describe_failure(outcome, observer.problems());
    health::record(workspace.repo(), known_agent, &event_name, error)
}

/// A hook that went on without something counts as failed too, since that is how the user hears of it.
fn describe_failure(outcome: Result<()>, mut problems: Vec<String>) -> Option<String> {
    if let Err(error) = outcome {
        let error = format!("{error:#}");
        problems.retain(|problem| !error.contains(problem.as_str()));
        problems.insert(0, error);
    }
    if problems.is_empty() {
        return None;
    }
    Some(problems.join("; "))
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
