//! `sessions`.

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Line, Tone, cells, paint, spans};
use crate::cli::render;
use crate::model::text::{count, one_line};
use crate::service::inspect::sessions::{self, SessionSummary};

const SUMMARY_WIDTH: usize = 50;

/// List sessions, and how each compares with its remotes
///
/// Shows each session's checkpoints, turns, tool calls and tokens, and whether it is ahead of a remote, behind it or
/// diverged, as of the last fetch or push. A star marks the current session.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint sessions")]
pub struct Sessions {}

impl Sessions {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let report = sessions::sessions(&repository)?;
        cx.report(cx.paged_output(&repository), &report, |out, report| {
            if report.sessions.is_empty() {
                out.line(render::NO_CHECKPOINTS)
            } else {
                out.table(report.sessions.iter().map(table_row))
            }
        })
    }
}

fn table_row(session: &SessionSummary) -> Vec<Line> {
    let newest = &session.newest;
    let name = paint(Tone::Id, newest.session_label());
    let mut work = String::new();
    if session.turns > 0 {
        work = render::work(session.turns, session.tool_calls);
    }
    let mut tokens = String::new();
    if !session.total_usage.is_empty() {
        tokens = format!("tokens: {}", session.total_usage);
    }
    cells![
        spans![render::star(session.current), " ", name],
        paint(Tone::Faint, render::age(newest.time)),
        count(session.checkpoints, "checkpoint"),
        work,
        tokens,
        Line::join(session.remotes.iter().map(render::divergence), "; "),
        one_line(&newest.summary, SUMMARY_WIDTH),
    ]
}
