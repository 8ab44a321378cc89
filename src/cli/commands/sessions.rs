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

/// List sessions, and how each stands to its remotes
///
/// Shows each session's checkpoints, turns, tool calls and tokens, and whether it is ahead of a remote, behind it or
/// diverged, as of the last fetch or push. A star marks the current session.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint sessions")]
pub struct Sessions {}

impl Sessions {
    pub fn run(self, cx: &Context) -> Result<()> {
        let workspace = cx.workspace()?;
        let row = |session: &Session| {
            let work = format!(
                "{}, {}",
                count(session.turns, "turn"),
                count(session.tool_calls, "tool call")
            );
            cells![
                spans![
                    if session.current {
                        paint(Tone::Added, '*')
                    } else {
                        " ".into()
                    },
                    " ",
                    paint(Tone::Id, session.newest.session_label())
                ],
                paint(Tone::Faint, render::age(session.newest.time)),
                count(session.checkpoints, "checkpoint"),
                if session.turns > 0 {
                    work
                } else {
                    String::new()
                },
                if session.total_usage.is_empty() {
                    String::new()
                } else {
                    format!("tokens: {}", session.total_usage)
                },
                session
                    .remotes
                    .iter()
                    .map(render::divergence)
                    .collect::<Vec<_>>()
                    .join("; "),
                one_line(&session.newest.summary, 50),
            ]
        };
        cx.report(
            cx.paged(&workspace.repo),
            &sessions::sessions(&workspace)?,
            |out, sessions| {
                if sessions.is_empty() {
                    out.line(NONE_YET)
                } else {
                    out.table(sessions.iter().map(row))
                }
            },
        )
    }
}
