//! `list`.

use std::ffi::OsString;

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Cut, Line, Out, Tone, cells, fit, paint, spans, terminal_width};
use crate::cli::render::{self, Wording};
use crate::model::Kind;
use crate::model::text::one_line;
use crate::service::inspect::list::{self, ListRequest, ListRow, Sessions};

const MAX_SUMMARY_LENGTH: usize = 200;

const KIND: usize = 2;
const SUMMARY: usize = 3;
/// The other columns are worded in full only if that leaves this much of each summary.
const ROOMY: [Cut; 1] = [Cut {
    column: SUMMARY,
    to: 40,
}];
const TIGHT: [Cut; 3] = [
    Cut {
        column: SUMMARY,
        to: 20,
    },
    Cut {
        column: KIND,
        to: 11,
    },
    Cut {
        column: SUMMARY,
        to: 8,
    },
];
/// A session's name is cut last. What is left of it is a prefix, which still names the session if it is unique.
const MIN_NAME_LENGTH: usize = 8;

/// List turns and checkpoints, newest first
///
/// Covers every session, including fetched ones. An agent's turn is one row, with its prompt. A star marks where you
/// are in the current session, which undo and redo change. The counts of files and lines leave out what a pull or a
/// switch brought in, and your edits during a turn.
///
/// Words in brackets say what else happened: a commit, switch, pull, rebase, merge, reset or other move of HEAD; 'git'
/// for another change to the index, refs, stash or ignored files such as .env; 'overlap' if another agent's tools ran
/// at the same time; and 'undone' for a turn that was taken back.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint list
  git checkpoint list --session fix-login --steps
  git checkpoint list --since '2 hours ago' -- src/")]
pub struct List {
    /// List at most this many
    #[arg(short = 'n', long, value_name = "N", default_value_t = 50)]
    max_count: usize,
    /// Only those made since this time, such as '2 hours ago'
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Show every checkpoint, including each tool call and events such as a session's end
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
        // One row more than is shown tells whether there are more.
        let limit = self.max_count.saturating_add(usize::from(!cx.global.json));
        let request = ListRequest {
            sessions,
            limit: Some(limit),
            hide_bookkeeping: !cx.global.json,
            since: self.since,
            steps: self.steps,
            paths: self.paths,
        };
        let report = list::list(&repository, request)?;
        cx.report(cx.paged_output(&repository), &report, |out, report| {
            if !report.rows.is_empty() && self.max_count > 0 {
                describe(out, &report.rows, self.max_count)
            } else if is_filtered {
                out.line("No checkpoint matches.")
            } else {
                out.line(render::NO_CHECKPOINTS)
            }
        })
    }
}

fn describe(out: &mut Out, rows: &[ListRow], limit: usize) -> Result<()> {
    let shown = &rows[..rows.len().min(limit)];
    out.table(table(shown, terminal_width()))?;
    if rows.len() > limit {
        let more = limit.saturating_mul(4);
        let text = format!("There are older ones; add '-n {more}' to see more.");
        out.line(paint(Tone::Faint, text))?;
    }
    Ok(())
}

fn table(rows: &[ListRow], width: usize) -> Vec<Vec<Line>> {
    let cells_of = |wording, name_length| -> Vec<Vec<Line>> {
        let cells = rows.iter().map(|row| table_row(row, wording, name_length));
        cells.collect()
    };
    let mut table = cells_of(Wording::Full, usize::MAX);
    if fit(&mut table, width, &ROOMY) {
        return table;
    }
    let mut name_length = usize::MAX;
    loop {
        table = cells_of(Wording::Brief, name_length);
        if fit(&mut table, width, &TIGHT) || name_length <= MIN_NAME_LENGTH {
            return table;
        }
        name_length = (name_length - 4).min(width / 2);
    }
}

fn table_row(row: &ListRow, wording: Wording, name_length: usize) -> Vec<Line> {
    let checkpoint = &row.checkpoint;
    let mut id = paint(Tone::Id, checkpoint.id());
    if checkpoint.session_label().len() > name_length {
        id = paint(Tone::Id, checkpoint.session_label());
        id.shorten(name_length);
        id.push(paint(Tone::Id, format!("@{}", checkpoint.number)));
    }
    cells![
        spans![render::star(row.position), " ", id],
        wording.age(checkpoint.time),
        kind(row, wording),
        summary(row),
        wording.changes(&checkpoint.changes),
    ]
}

fn kind(row: &ListRow, wording: Wording) -> String {
    let checkpoint = &row.checkpoint;
    if checkpoint.kind == Kind::EDIT && checkpoint.changes.files == 0 && !row.marks().is_empty() {
        return "git".to_owned();
    }
    match checkpoint.turn_number {
        Some(number) if wording == Wording::Brief && checkpoint.kind == Kind::TOOL => {
            format!("in turn {number}")
        }
        Some(number) if wording == Wording::Brief => {
            format!("{} {number}", checkpoint.kind.as_str())
        }
        _ => checkpoint.kind_and_turn(),
    }
}

/// The marks come first, so that a cut takes the end of the text.
fn summary(row: &ListRow) -> Line {
    let mut summary = Line::default();
    let marks = row.marks();
    if !marks.is_empty() {
        summary.push(paint(Tone::Accent, format!("[{}] ", marks.join(", "))));
    }
    if let Some(label) = &row.checkpoint.label {
        summary.push(paint(Tone::Accent, format!("({label}) ")));
    }
    let tone = if row.undone { Tone::Faint } else { Tone::Plain };
    let text = one_line(&row.checkpoint.summary, MAX_SUMMARY_LENGTH);
    summary.push(paint(tone, text));
    summary
}
