//! `bisect`.

use std::ffi::OsString;

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Out, Tone, spans};
use crate::cli::{completion, render};
use crate::service::Signals;
use crate::service::restore::bisect::{self, BisectReport, BisectRequest};
use crate::service::restore::test_command;

/// Find the first checkpoint at which a command fails
///
/// Does a binary search over the session's checkpoints. As with 'git bisect run', the command exits with 0 for good,
/// 125 to skip, and 1 to 127 for bad. Anything else stops the search. It runs in a temporary checkout, which has no
/// ignored files or submodules.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint bisect -- cargo test parser
  git checkpoint bisect --in-place --good 4 -- npm test")]
pub struct Bisect {
    /// The oldest checkpoint to try; by default the first
    #[arg(long, value_name = "ID", add = completion::checkpoints())]
    good: Option<String>,
    /// The newest checkpoint to try; by default the newest
    #[arg(long, value_name = "ID", add = completion::checkpoints())]
    bad: Option<String>,
    /// Run in the working tree, and restore it at the end or on Ctrl-C
    #[arg(long)]
    in_place: bool,
    /// The command, and its arguments
    #[arg(required = true, last = true)]
    command: Vec<OsString>,
}

impl Bisect {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let request = BisectRequest {
            good: self.good,
            bad: self.bad,
            in_place: self.in_place,
        };
        // Ctrl-C must not end the program before the working tree has been put back.
        cx.terminal.catch();
        let report = bisect::bisect(&repository, request, &mut |checkpoint, directory| {
            cx.terminal.say(&format!(
                "Testing {}: {}",
                checkpoint.id(),
                checkpoint.summary
            ));
            test_command::run(&self.command, directory, &*cx.terminal)
        })?;
        cx.report(cx.output(&repository), &report, describe)
    }
}

fn describe(out: &mut Out, report: &BisectReport) -> Result<()> {
    let bad = &report.first_bad;
    out.line(spans![
        render::id(bad),
        " is the first bad checkpoint: ",
        &bad.summary
    ])?;
    let prompt = report.prompt.as_deref().unwrap_or_default();
    render::section(out, "Prompt:", Vec::from_iter(prompt.lines()))?;
    let heading = "These were skipped, and any of them may be the first:";
    render::section(out, heading, report.skipped.clone())?;
    for line in report.stat.split_inclusive('\n') {
        out.patch_line(line.as_bytes(), Tone::Plain)?;
    }
    if report.last_good.is_none() {
        out.line("No earlier checkpoint passes, so the fault may be older than the session.")?;
    }
    Ok(())
}
