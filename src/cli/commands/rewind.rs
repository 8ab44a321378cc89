//! `rewind`.

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Out, spans};
use crate::cli::render;
use crate::model::Observer;
use crate::model::text::count;
use crate::service::save::rewind::{self, RewindReport, RewindRequest};

/// Make the conversation end at an earlier turn
///
/// Does not change any file. It adds a checkpoint, so earlier checkpoints still have the dropped turns. With no turn,
/// it drops nothing and reports the conversation's length.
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
        let repository = cx.repository()?;
        let report = rewind::rewind(&repository, RewindRequest { turn: self.turn })?;
        cx.report(cx.output(&repository), &report, describe)?;
        if !report.finished {
            warn_of_unfinished_turn(cx, report.turn);
        }
        Ok(())
    }
}

fn describe(out: &mut Out, report: &RewindReport) -> Result<()> {
    let turn = report.turn;
    let Some(checkpoint) = &report.checkpoint else {
        return out.line(format!(
            "The conversation ends at turn {turn}; nothing was dropped"
        ));
    };
    let dropped = count(report.dropped_turns, "turn");
    out.line(spans![
        format!("Rewound to turn {turn} in "),
        render::id(checkpoint),
        format!(", dropping {dropped}; no file was changed"),
    ])?;
    let next_command = if report.agent.is_some() {
        "resume"
    } else {
        "show --conversation"
    };
    out.line(format!(
        "To go on from there: git checkpoint {next_command}"
    ))?;
    out.line(format!(
        "To reverse this: git checkpoint restore {} --only conversation",
        report.previous
    ))
}

fn warn_of_unfinished_turn(cx: &Context, turn: u64) {
    if turn > 0 {
        cx.terminal
            .notice(&format!("turn {turn} is unfinished: it has no answer"));
    }
    if turn > 1 {
        cx.terminal
            .hint(&format!("'git checkpoint rewind {}' drops it", turn - 1));
    }
}
