//! `git checkpoint mcp`.

use anyhow::Result;

use crate::cli::context::Context;
use crate::mcp;

/// Serve checkpoints and the task to an agent over MCP
///
/// Serves the Model Context Protocol on standard input and output. 'git checkpoint enable' registers it with the
/// agents. Its tools let an agent keep its task, get a briefing, search past sessions, and create, list, compare,
/// restore and undo checkpoints.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint mcp")]
pub struct Mcp {}

impl Mcp {
    pub fn run(self, cx: &Context) -> Result<()> {
        mcp::serve(cx.requested_session()?, cx.terminal.clone())
    }
}
