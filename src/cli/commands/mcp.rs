//! `git checkpoint mcp`.

use anyhow::Result;

use crate::cli::context::Context;
use crate::mcp;

/// Serve checkpoints and the task to an agent over MCP
///
/// Speaks the Model Context Protocol on standard input and output. 'git checkpoint enable' registers it. Its tools
/// keep the task, and create, list, compare, brief from and restore checkpoints, in the calling agent's session.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint mcp")]
pub struct Mcp {}

impl Mcp {
    pub fn run(self, cx: &Context) -> Result<()> {
        mcp::serve(cx.requested_session()?, cx.terminal.clone())
    }
}
