//! `sessions`.

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Cut, Line, Tone, cells, fit, paint, spans, terminal_width};
use crate::cli::render::{self, Wording};
use crate::model::text::one_line;
use crate::service::inspect::sessions::{self, SessionSummary};

const MAX_BRANCH_LENGTH: usize = 100;

const NAME: usize = 0;
const TITLE: usize = 1;
const AGENT: usize = 2;
const BRANCH: usize = 3;
const REMOTES: usize = 6;
/// The other columns are worded in full only if that leaves this much of each title.
const ROOMY: [Cut; 1] = [Cut {
    column: TITLE,
    to: 40,
}];
/// A name is cut last. What is left of it is a prefix, which still names the session if it is unique.
const TIGHT: [Cut; 9] = [
    Cut {
        column: TITLE,
        to: 28,
    },
    Cut {
        column: BRANCH,
        to: 12,
    },
    Cut {
        column: REMOTES,
        to: 9,
    },
    Cut {
        column: AGENT,
        to: 8,
    },
    Cut {
        column: TITLE,
        to: 16,
    },
    Cut {
        column: BRANCH,
        to: 6,
    },
    Cut {
        column: NAME,
        to: 26,
    },
    Cut {
        column: TITLE,
        to: 10,
    },
    Cut {
        column: NAME,
        to: 10,
    },
];

/// List sessions, with their titles
///
/// Shows each session's name, title, agent, branch, size of change and age, and whether it is running. It also shows
/// whether the session was ahead of or behind each remote at the last fetch or push. The title is the first prompt,
/// unless 'rename' has set one. A star marks the current session. --json adds the counts of checkpoints, turns, tool
/// calls and tokens.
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
                out.table(table(&report.sessions, terminal_width()))
            }
        })
    }
}

fn table(sessions: &[SessionSummary], width: usize) -> Vec<Vec<Line>> {
    let cells_of = |wording| -> Vec<Vec<Line>> {
        let cells = sessions.iter().map(|session| table_row(session, wording));
        cells.collect()
    };
    let mut table = cells_of(Wording::Full);
    if !fit(&mut table, width, &ROOMY) {
        table = cells_of(Wording::Brief);
        fit(&mut table, width, &TIGHT);
    }
    table
}

fn table_row(session: &SessionSummary, wording: Wording) -> Vec<Line> {
    let name = paint(Tone::Id, session.newest.session_label());
    let mut agent = session.agent.as_deref().unwrap_or_default();
    if wording == Wording::Brief {
        // As `claude` for `claude-code`.
        agent = agent.split('-').next().unwrap_or(agent);
    }
    let branch = session.branch.as_deref().unwrap_or_default();
    let mut age = wording.age(session.newest.time);
    if session.running {
        age.push(paint(Tone::Added, " running"));
    }
    let remotes = session.remotes.iter().map(|copy| wording.divergence(copy));
    cells![
        spans![render::star(session.current), " ", name],
        &session.title,
        agent,
        one_line(branch, MAX_BRANCH_LENGTH),
        wording.changes(&session.changes),
        age,
        Line::join(remotes, "; "),
    ]
}
