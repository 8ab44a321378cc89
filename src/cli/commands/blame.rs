use std::path::PathBuf;

use anyhow::Result;

use crate::cli::completion;
use crate::cli::context::Context;
use crate::cli::output::{Tone, cells, paint};
use crate::model::text::one_line;
use crate::service::inspect::blame;
use crate::service::inspect::blame::Line;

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
        let workspace = cx.workspace()?;
        let lines = blame::blame(
            &workspace,
            &self.path,
            self.at.as_deref(),
            self.range.as_deref(),
        )?;
        let digits = lines.last().map_or(1, |last| last.line.to_string().len());
        let row = |line: &Line| {
            let why = match line.origin {
                "before_session" => paint(Tone::Faint, "(before the session)"),
                "between_turns" => paint(Tone::Faint, "(edited between turns)"),
                "unsaved" => paint(Tone::Faint, "(not saved yet)"),
                _ => one_line(line.prompt.as_deref().unwrap_or_default(), 36).into(),
            };
            cells![
                paint(Tone::Id, line.checkpoint.as_deref().unwrap_or_default()),
                why,
                format!("{:digits$}) {}", line.line, line.text),
            ]
        };
        cx.report(cx.paged(&workspace.repo), &lines, |out, lines| {
            out.table(lines.iter().map(row))
        })
    }
}
