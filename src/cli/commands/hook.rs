//! `hook`.

use std::env;
use std::ffi::OsString;
use std::io;

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::payload;
use crate::model::{Error, ErrorKind};
use crate::service::save::hook::{HookRequest, hook};
use crate::service::setup::agents;

/// Handle an event of a coding agent
///
/// Agents call this once you have run 'git checkpoint enable', with the event as JSON on standard input. It prints only
/// what the agent expects, and always exits with 0. 'git checkpoint status' shows its last success and failure.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint hook claude-code < event.json")]
pub struct Hook {
    #[arg(help = agent_choices())]
    agent: String,
    /// The hook is in the user's settings; an event that the project's hook also gets is recorded once
    #[arg(long)]
    global: bool,
    /// A later release's flags must not stop an earlier one's hook
    #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
    ignored: Vec<OsString>,
}

/// The agents' names as a phrase. clap is not given them as choices, since an unknown name must not fail the hook.
fn agent_choices() -> String {
    let mut names = agents::names();
    let last = names.pop().unwrap_or_default();
    format!("{} or {last}", names.join(", "))
}

impl Hook {
    pub fn run(self, cx: &Context) -> Result<()> {
        let request = HookRequest {
            agent: self.agent,
            is_global: self.global,
            payload: payload::read(),
            session: cx.requested_session(),
        };
        hook(request, &mut io::stdout());
        Ok(())
    }
}

/// Records a command line that does not parse as a failure of the hook, where `status` shows it.
pub fn after_bad_usage(error: &clap::Error) {
    let agent = env::args_os()
        .filter_map(|word| word.into_string().ok())
        .find(|word| agents::is_known(word));
    let failure = Error::new(ErrorKind::Usage, format!("bad usage: {}", error.kind()));
    let request = HookRequest {
        agent: agent.unwrap_or_default(),
        is_global: false,
        payload: payload::read(),
        session: Err(failure.into()),
    };
    hook(request, &mut io::stdout());
}
