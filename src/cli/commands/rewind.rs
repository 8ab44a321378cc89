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
use crate::service::save::rewind;

/// Make the conversation end at an earlier turn
///
/// Leaves the files alone, and appends a checkpoint, so the later turns stay readable in earlier ones. With no turn,
/// it drops nothing and says where the conversation stands.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint rewind
  git checkpoint rewind 3")]
pub struct Rewind {
    /// The turn to end with: its number, or 'last'
    #[arg(allow_negative_numbers = true)]
    turn: Option<String>,
}

impl Rewind {
    pub fn run(self, cx: &Context) -> Result<()> {
        let workspace = cx.workspace()?;
        let report = rewind::rewind(&workspace, self.turn.as_deref())?;
        cx.report(cx.out(Some(&workspace.repo)), &report, |out, report| {
            let Some(checkpoint) = &report.checkpoint else {
                return out.line(format!(
                    "The conversation ends at turn {}; nothing was dropped",
                    report.turn
                ));
            };
            out.line(spans![
                format!("Rewound to turn {} in ", report.turn),
                render::id(checkpoint),
                ", dropping ",
                count(report.dropped_turns, "turn"),
                "; no file was changed"
            ])?;
            out.line(format!(
                "To go on from there: git checkpoint {}",
                if report.agent.is_some() {
                    "resume"
                } else {
                    "show --conversation"
                }
            ))?;
            out.line(format!(
                "To reverse this: git checkpoint restore {} --only conversation",
                report.previous
            ))
        })?;
        if !report.finished && report.turn > 0 {
            cx.terminal.notice(&format!(
                "turn {} is unfinished: it has no answer",
                report.turn
            ));
            if report.turn > 1 {
                cx.terminal.hint(&format!(
                    "'git checkpoint rewind {}' drops it",
                    report.turn - 1
                ));
            }
        }
        Ok(())
    }
}
