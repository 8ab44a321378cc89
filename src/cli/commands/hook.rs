use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context as _, Result, anyhow};
use serde_json::Value;

use crate::agents;
use crate::agents::health;
use crate::cli::context::Context;
use crate::cli::input;
use crate::engine::Workspace;
use crate::model::encoding;
use crate::model::observer::Silent;
use crate::service::save::hook;

const MAX_PAYLOAD_SIZE: u64 = 256 << 20;

/// Handle an event of a coding agent
///
/// This is what 'git checkpoint enable' makes the agents call, with the event as JSON on standard input. It prints
/// only what the agent expects and always exits with 0; 'git checkpoint status' shows its last success and failure.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint hook claude-code < event.json")]
pub struct Hook {
    /// claude-code, codex, gemini-cli or opencode
    agent: String,
    /// A later release's flags must not stop an earlier one's hook
    #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
    ignored: Vec<OsString>,
}

impl Hook {
    pub fn run(self, cx: &Context) -> Result<()> {
        handle(&self.agent, cx.requested_session());
        Ok(())
    }
}

pub fn after_bad_usage(error: &clap::Error) -> Result<()> {
    let agent = std::env::args_os()
        .filter_map(|word| word.into_string().ok())
        .find(|word| agents::named(word).is_some());
    handle(
        &agent.unwrap_or_default(),
        Err(anyhow!("bad usage: {}", error.kind())),
    );
    Ok(())
}

fn handle(name: &str, session: Result<Option<String>>) {
    static PANIC: Mutex<String> = Mutex::new(String::new());
    std::panic::set_hook(Box::new(|info| {
        *PANIC.lock().unwrap_or_else(PoisonError::into_inner) = info.to_string()
    }));
    let guarded = |work: &mut dyn FnMut() -> Result<()>| {
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
            Err(anyhow!(
                "{}",
                PANIC.lock().unwrap_or_else(PoisonError::into_inner)
            ))
        })
    };
    let (agent, mut session) = (agents::named(name), Some(session));
    let _ = guarded(&mut || {
        let payload = read_payload();
        let repo = hook::locate(
            agent,
            payload.as_ref().unwrap_or(&Value::Null),
            Arc::new(Silent),
        )?;
        let (mut workspace, mut event) = (
            Workspace {
                repo: repo.into(),
                requested: None,
            },
            "unknown event".to_owned(),
        );
        let handled = guarded(&mut || {
            workspace.requested = session.take().transpose()?.flatten();
            let agent = agent.with_context(|| format!("there is no agent '{name}'"))?;
            let payload = payload.as_ref().map_err(|error| anyhow!("{error:#}"))?;
            hook::handle(&workspace, agent, payload, &mut event, &mut |output| {
                Ok(writeln!(std::io::stdout(), "{output}")?)
            })
        });
        health::record(
            &workspace.repo,
            agent,
            &event,
            handled.err().map(|error| format!("{error:#}")),
        )
    });
}

fn read_payload() -> Result<Value> {
    anyhow::ensure!(
        !std::io::stdin().is_terminal(),
        "there is no payload on standard input"
    );
    let json = input::bytes(Path::new("-"), "payload", MAX_PAYLOAD_SIZE)?;
    crate::model::json::parse(&encoding::decode(&json)).context("the payload is not JSON")
}
