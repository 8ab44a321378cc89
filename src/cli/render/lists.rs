//! Lists of paths and other items.

use anyhow::Result;

use crate::cli::output::{Line, Out, Tone, paint, spans};
use crate::model::note::Omission;
use crate::service::inspect::diff::FileStatus;
use crate::service::restore::FileAction;

/// Past this many lines, a section ends with a count; `--json` has them all.
const MAX_SECTION_LINES: usize = 50;

/// The first `limit` items on one line, and how many more there are.
pub fn listing(items: impl IntoIterator<Item = Line>, limit: usize) -> Line {
    let mut items = items.into_iter();
    let mut line = Line::join(items.by_ref().take(limit), ", ");
    let more = items.count();
    if more > 0 {
        line.push(format!(" and {more} more"));
    }
    line
}

/// Indented lines under a heading, which may be empty. It prints nothing if there are no lines.
pub fn section(out: &mut Out, heading: impl Into<Line>, lines: Vec<impl Into<Line>>) -> Result<()> {
    let heading = heading.into();
    let total = lines.len();
    if total > 0 && !heading.is_empty() {
        out.line(heading)?;
    }
    for line in lines.into_iter().take(MAX_SECTION_LINES) {
        out.line(spans!["  ", line])?;
    }
    if total > MAX_SECTION_LINES {
        let more = total - MAX_SECTION_LINES;
        out.line(format!("  and {more} more; --json lists them all"))?;
    }
    Ok(())
}

/// A section of paths, each with the reason why it is listed.
pub fn reasons(out: &mut Out, heading: impl Into<Line>, omissions: &[Omission]) -> Result<()> {
    let mut lines = Vec::new();
    for omission in omissions {
        let reason = paint(Tone::Faint, format!("({})", omission.reason));
        lines.push(spans![out.path(&omission.path), " ", reason]);
    }
    section(out, heading, lines)
}

/// What happened to a file, padded to go before its path.
pub fn action(action: FileAction) -> Line {
    let tone = match action {
        FileAction::Added => Tone::Added,
        FileAction::Removed => Tone::Removed,
        FileAction::Modified => Tone::Accent,
    };
    paint(tone, format!("{:8}", action.to_string()))
}

/// As `action`, for a file that differs between two states.
pub fn file_status(status: FileStatus) -> Line {
    action(match status {
        FileStatus::Added => FileAction::Added,
        FileStatus::Deleted => FileAction::Removed,
        FileStatus::Modified | FileStatus::TypeChanged => FileAction::Modified,
    })
}

/// The column that marks one row of a table.
pub fn star(is_marked: bool) -> Line {
    if is_marked {
        paint(Tone::Added, '*')
    } else {
        Line::from(" ")
    }
}
