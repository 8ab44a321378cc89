//! `fork`.

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Out, spans};
use crate::cli::{completion, render};
use crate::service::restore::fork::{self, ForkReport, ForkRequest};

/// Start a new session from a checkpoint
///
/// The new session starts with the checkpoint's files, conversation and task, records where it came from, and becomes
/// the current session. The working tree does not change. Use this to keep both sides when a session has diverged.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint fork last other-approach
  git checkpoint fork origin/fix-login fix-login-theirs")]
pub struct Fork {
    /// The checkpoint to start from
    #[arg(allow_negative_numbers = true, add = completion::checkpoints())]
    id: String,
    /// The new session's name
    name: String,
}

impl Fork {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let request = ForkRequest {
            id: self.id,
            name: self.name,
        };
        let report = fork::fork(&repository, request)?;
        cx.report(cx.output(&repository), &report, describe)
    }
}

fn describe(out: &mut Out, report: &ForkReport) -> Result<()> {
    let first = &report.shown.checkpoint;
    out.line(spans![
        "Forked ",
        render::id(&report.source),
        " as ",
        render::id(first),
        ", now the current session"
    ])?;
    out.line(format!(
        "The working tree is unchanged. To get that checkpoint's files: git checkpoint resume {}",
        first.session
    ))
}
