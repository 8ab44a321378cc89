//! `blame`.

use std::path::PathBuf;

use anyhow::Result;

use crate::cli::completion;
use crate::cli::context::Context;
use crate::cli::output::{Line, Tone, cells, paint};
use crate::model::text::one_line;
use crate::service::inspect::blame::{self, BlameRequest, Origin};

const MAX_PROMPT_LENGTH: usize = 36;

/// Show which checkpoint and prompt wrote each line
///
/// Follows each line through restores, undos and renames to where it was first written in the session. It still
/// answers after the work has been committed.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint blame src/parser.rs
  git checkpoint blame src/parser.rs -L 40,60 --session origin/fix-login")]
pub struct Blame {
    /// The file
    path: PathBuf,
    /// Only these lines, as 10,20 or 10,+5
    #[arg(short = 'L', value_name = "RANGE")]
    range: Option<String>,
    /// The file as this checkpoint has it, not as it is on disk
    #[arg(long, value_name = "ID", add = completion::checkpoints())]
    at: Option<String>,
}

impl Blame {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let request = BlameRequest {
            path: self.path,
            at: self.at,
            range: self.range,
        };
        let report = blame::blame(&repository, request)?;
        cx.report(cx.paged_output(&repository), &report, |out, report| {
            let last_number = report.lines.last().map_or(0, |last| last.line);
            let digits = last_number.to_string().len();
            out.table(report.lines.iter().map(|line| row(line, digits)))
        })
    }
}

/// `digits` is the width of the line numbers.
fn row(line: &blame::Line, digits: usize) -> Vec<Line> {
    let reason = match line.origin {
        Origin::BeforeSession => paint(Tone::Faint, "(before the session)"),
        Origin::BetweenTurns => paint(Tone::Faint, "(edited between turns)"),
        Origin::User => paint(Tone::Faint, "(your edit during a turn)"),
        Origin::Git => paint(Tone::Faint, "(brought in by git)"),
        Origin::Unsaved => paint(Tone::Faint, "(not saved yet)"),
        Origin::Checkpoint => {
            let prompt = line.prompt.as_deref().unwrap_or_default();
            let prompt = one_line(prompt, MAX_PROMPT_LENGTH);
            match line.turn {
                Some(number) => format!("turn {number}: {prompt}").into(),
                None => prompt.into(),
            }
        }
    };
    cells![
        paint(Tone::Id, line.checkpoint.as_deref().unwrap_or_default()),
        reason,
        format!("{:digits$}) {}", line.line, line.text),
    ]
}
