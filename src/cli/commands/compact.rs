use std::path::PathBuf;

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Line, Out, Tone, cells, paint, spans};
use crate::cli::{completion, input, render};
use crate::model::Observer;
use crate::model::note::MAIN;
use crate::model::text::{count, one_line};
use crate::service::inspect::history;
use crate::service::inspect::history::HistoryTurn;
use crate::service::inspect::history::Role;
use crate::service::save::compact;

/// Fold a conversation into a summary
///
/// For agents that keep their own list of messages. Starts a new segment with the system prompt, your summary, the
/// task and the turn in flight. No model is called, and the earlier turns stay readable in 'git checkpoint history'.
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
        let workspace = cx.workspace()?;
        let report =
            compact::compact(&workspace, &input::text(&self.summary, "summary", 4 << 20)?)?;
        cx.report(cx.out(Some(&workspace.repo)), &report, |out, report| {
            let folded = &report.folded;
            out.line(spans![
                "Folded ",
                count(folded.folded_turns, "turn"),
                " (",
                count(folded.folded_messages, "message"),
                ") into the summary in ",
                render::id(&report.checkpoint)
            ])?;
            let kept = [
                (folded.kept_system_messages > 0).then(|| "the system prompt".to_owned()),
                folded.kept_task.then(|| "the task".to_owned()),
                (folded.kept_messages > 0).then(|| {
                    format!(
                        "the turn in flight ({})",
                        count(folded.kept_messages, "message")
                    )
                }),
                (report.redacted > 0).then(|| {
                    format!(
                        "the summary with {} redacted",
                        count(report.redacted, "value")
                    )
                }),
            ];
            let kept = kept.into_iter().flatten().collect::<Vec<_>>().join(", ");
            out.line(format!(
                "Kept {}",
                if kept.is_empty() {
                    "only the summary"
                } else {
                    &kept
                }
            ))?;
            out.line("To get the new list of messages: git checkpoint show --conversation")
        })
    }
}
