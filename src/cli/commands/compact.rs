//! `compact`.

use std::path::PathBuf;

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Out, spans};
use crate::cli::{input, render};
use crate::model::text::count;
use crate::service::save::compact::{self, CompactReport, CompactRequest};

const MAX_SUMMARY_SIZE: u64 = 4 << 20;

/// Replace a conversation's earlier turns with a summary
///
/// For agents that keep their own list of messages. The conversation continues with the system prompt, your summary,
/// the task and the turn in progress. No model is called. 'git checkpoint history' still shows the earlier turns.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint compact --summary summary.txt
  git checkpoint show --conversation > chat.json")]
pub struct Compact {
    /// The summary of the earlier turns; '-' is standard input
    #[arg(long, value_name = "FILE")]
    summary: PathBuf,
}

impl Compact {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let summary = input::text(&self.summary, "summary", MAX_SUMMARY_SIZE)?;
        let report = compact::compact(&repository, CompactRequest { summary })?;
        cx.report(cx.output(&repository), &report, describe)
    }
}

fn describe(out: &mut Out, report: &CompactReport) -> Result<()> {
    let turns = count(report.folded.folded_turns, "turn");
    let messages = count(report.folded.folded_messages, "message");
    out.line(spans![
        format!("Folded {turns} ({messages}) into the summary in "),
        render::id(&report.checkpoint),
    ])?;
    out.line(format!("Kept {}", what_was_kept(report)))?;
    out.line("To get the new list of messages: git checkpoint show --conversation")
}

fn what_was_kept(report: &CompactReport) -> String {
    let folded = &report.folded;
    let mut kept = Vec::new();
    if folded.kept_system_messages > 0 {
        kept.push("the system prompt".to_owned());
    }
    if folded.kept_task {
        kept.push("the task".to_owned());
    }
    if folded.kept_messages > 0 {
        let messages = count(folded.kept_messages, "message");
        kept.push(format!("the turn in flight ({messages})"));
    }
    if report.redacted > 0 {
        let values = count(report.redacted, "value");
        kept.push(format!("the summary with {values} redacted"));
    }
    if kept.is_empty() {
        return "only the summary".to_owned();
    }
    kept.join(", ")
}
