//! `list`.

use std::ffi::OsString;

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Line, Tone, cells, paint, spans};
use crate::cli::render;
use crate::model::provenance::describe_actions;
use crate::model::text::one_line;
use crate::service::inspect::list::{self, ListRequest, ListRow, Sessions};

const SUMMARY_WIDTH: usize = 72;

/// List checkpoints, newest first
///
/// Lists the checkpoints of every session, fetched ones too. An agent's turn is one line, with its prompt. A star
/// marks where undo and redo have led to in the current session. The counts leave out what git brought in, and your
/// edits during a turn.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint list
  git checkpoint list --session fix-login --steps
  git checkpoint list --since '2 hours ago' -- src/")]
pub struct List {
    /// List at most this many
    #[arg(short = 'n', long, value_name = "N", default_value_t = 50)]
    max_count: usize,
    /// Only those made since then, as in '2 hours ago'
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Show each tool call, not whole turns
    #[arg(long)]
    steps: bool,
    /// Only those that changed these paths
    #[arg(last = true, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<OsString>,
}

impl List {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let is_filtered = self.since.is_some() || !self.paths.is_empty() || self.max_count == 0;
        // Only the option narrows the list. A session that the environment names does not.
        let sessions = match cx.global.session.first() {
            Some(name) => Sessions::Named(name.clone()),
            None => Sessions::All,
        };
        let request = ListRequest {
            sessions,
            limit: Some(self.max_count),
            since: self.since,
            steps: self.steps,
            paths: self.paths,
        };
        let report = list::list(&repository, request)?;
        cx.report(cx.paged_output(&repository), &report, |out, report| {
            if !report.rows.is_empty() {
                out.table(report.rows.iter().map(table_row))
            } else if is_filtered {
                out.line("No checkpoint matches.")
            } else {
                out.line(render::NO_CHECKPOINTS)
            }
        })
    }
}

fn table_row(row: &ListRow) -> Vec<Line> {
    let checkpoint = &row.checkpoint;
    let mut summary = Line::default();
    if let Some(label) = &checkpoint.label {
        summary.push(paint(Tone::Accent, format!("({label}) ")));
    }
    summary.push(one_line(&checkpoint.summary, SUMMARY_WIDTH));
    cells![
        spans![render::star(row.position), " ", render::id(checkpoint)],
        paint(Tone::Faint, render::age(checkpoint.time)),
        checkpoint.kind_and_turn(),
        summary,
        changes(row),
    ]
}

/// The size of the own change, and who else changed files meanwhile.
fn changes(row: &ListRow) -> Line {
    let mut parts = vec![render::changes(&row.checkpoint.changes)];
    parts.push(paint(Tone::Faint, describe_actions(&row.others.git)));
    if row.changes_git_state {
        parts.push(paint(Tone::Accent, "git's state or precious files"));
    }
    for other in &row.others.overlaps {
        parts.push(paint(Tone::Accent, format!("overlaps {}", other.session)));
    }
    parts.retain(|part| !part.is_empty());
    Line::join(parts, "; ")
}
