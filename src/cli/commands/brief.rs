//! `brief`.

use anyhow::Result;

use crate::cli::completion;
use crate::cli::context::Context;
use crate::service::inspect::brief::{self, BriefRequest};

/// Print what an agent needs to continue its task
///
/// Prints the task, its open steps, blockers and decisions, the last prompt and the files touched, then how the
/// repository has changed since the checkpoint. The output is at most 9,000 bytes.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint brief
  git checkpoint brief origin/fix-login")]
pub struct Brief {
    /// The checkpoint; by default the newest
    #[arg(allow_negative_numbers = true, add = completion::checkpoints())]
    id: Option<String>,
    /// Add the user's prompts so far, in up to 20,000 more bytes
    #[arg(long)]
    prompts: bool,
}

impl Brief {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let request = BriefRequest {
            id: self.id,
            prompts: self.prompts,
        };
        let report = brief::brief(&repository, request)?;
        cx.report(cx.output(&repository), &report, |out, report| {
            out.line(report.text.trim_end())
        })
    }
}
