//! `blame`.

use std::path::PathBuf;

use anyhow::Result;

use crate::cli::completion;
use crate::cli::context::Context;
use crate::cli::output::{Line, Tone, cells, paint};
use crate::model::text::one_line;
use crate::service::inspect::blame::{self, BlameRequest, Origin, WriterKind};

const MAX_PROMPT_LENGTH: usize = 36;
const SHORT_ID_LENGTH: usize = 7;

/// Show which turn, or which person, wrote each line
///
/// Searches every session, local or fetched, and follows renames and moved blocks. Lines are matched by content, so it
/// still works after a rebase or a squash. A '~' marks an inexact match.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint blame src/parser.rs
  git checkpoint blame src/parser.rs -w -L 40,60 --at v1.2")]
pub struct Blame {
    /// The file
    path: PathBuf,
    /// Only these lines, as 10,20 or 10,+5
    #[arg(short = 'L', value_name = "RANGE")]
    range: Option<String>,
    /// Ignore changes to white space, line breaks, commas and quotes
    #[arg(short = 'w')]
    ignore_white_space: bool,
    /// Use the file from this checkpoint or commit, instead of the one on disk
    #[arg(long, value_name = "ID|COMMIT", add = completion::checkpoints())]
    at: Option<String>,
}

impl Blame {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let request = BlameRequest {
            path: self.path,
            at: self.at,
            range: self.range,
            ignore_white_space: self.ignore_white_space,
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
    let mut id = line.checkpoint.clone().unwrap_or_default();
    let reason = match line.writer {
        WriterKind::Agent => {
            let mark = if line.exact { "" } else { "~" };
            let prompt = line.prompt.as_deref().unwrap_or_default();
            let prompt = one_line(prompt, MAX_PROMPT_LENGTH);
            match line.turn {
                Some(number) => format!("{mark}turn {number}: {prompt}").into(),
                None => format!("{mark}{prompt}").into(),
            }
        }
        WriterKind::Commit => {
            id = line.commit.clone().unwrap_or_default();
            id.truncate(SHORT_ID_LENGTH);
            let author = one_line(
                line.author.as_deref().unwrap_or_default(),
                MAX_PROMPT_LENGTH,
            );
            paint(Tone::Faint, format!("({author})"))
        }
        WriterKind::Uncommitted => paint(Tone::Faint, hand_edit(line)),
        WriterKind::Unknown => paint(Tone::Faint, "(unknown)"),
    };
    cells![
        paint(Tone::Id, id),
        reason,
        format!("{:digits$}) {}", line.line, line.text),
    ]
}

fn hand_edit(line: &blame::Line) -> &'static str {
    match line.origin {
        // A tool only brought it, so no checkpoint shows when it was written.
        Origin::BetweenTurns if line.checkpoint.is_none() => "(not committed)",
        Origin::BeforeSession => "(before the session)",
        Origin::BetweenTurns => "(edited between turns)",
        Origin::User => "(your edit during a turn)",
        Origin::Git => "(brought in by git)",
        Origin::Unsaved | Origin::Checkpoint => "(not saved yet)",
    }
}
