use std::ffi::OsString;

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Line, Tone, cells, paint, spans};
use crate::cli::render;
use crate::git::date::parse as parse_time;
use crate::model::text::{count, one_line};
use crate::service::inspect::list;
use crate::service::inspect::list::Listed;
use crate::service::inspect::sessions;
use crate::service::inspect::sessions::Session;

const NONE_YET: &str = "No checkpoints yet. Make one with 'git checkpoint create', or get some with 'git checkpoint fetch'.";

/// List checkpoints, newest first
///
/// Lists the checkpoints of every session, fetched ones too. An agent's turn is one line, with its prompt. A star
/// marks where undo and redo have led to in the current session.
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
        let mut workspace = cx.workspace()?;
        let only = cx.global.session.first().cloned();
        let since = self.since.as_deref().map(parse_time).transpose()?;
        let options = list::Options {
            limit: self.max_count,
            since,
            steps: self.steps,
            paths: workspace.repo.pathspec(&self.paths)?,
            session: only,
        };
        workspace.requested.take_if(|name| name.contains('/'));
        let rows = list::list(&workspace, &options)?;
        cx.report(cx.paged(&workspace.repo), &rows, |out, rows| {
            match rows.is_empty() {
                true if since.is_some() || !self.paths.is_empty() || self.max_count == 0 => {
                    out.line("No checkpoint matches.")
                }
                true => out.line(NONE_YET),
                false => out.table(rows.iter().map(row)),
            }
        })
    }
}

fn row(
    Listed {
        checkpoint,
        position,
    }: &Listed,
) -> Vec<Line> {
    let label = checkpoint
        .label
        .as_ref()
        .map(|label| paint(Tone::Accent, format!("({label}) ")))
        .unwrap_or_default();
    cells![
        spans![
            if *position {
                paint(Tone::Added, '*')
            } else {
                " ".into()
            },
            " ",
            render::id(checkpoint)
        ],
        paint(Tone::Faint, render::age(checkpoint.time)),
        checkpoint.kind.as_str().to_owned(),
        spans![label, one_line(&checkpoint.summary, 72)],
        render::changes(&checkpoint.changes),
    ]
}
