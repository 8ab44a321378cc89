//! Wording that several commands share.

use anyhow::Result;
use time::OffsetDateTime;

use super::Exit;
use super::output::{Line, Out, Tone, paint, spans};
use crate::agents::native::Continuation;
use crate::engine::travel::RestoreReport;
use crate::git::patch::PatchStyle;
use crate::git::pathspec::Pathspec;
use crate::model::checkpoint::now;
use crate::model::note::Omission;
use crate::model::text::count;
use crate::model::{Changes, Checkpoint};
use crate::service::inspect::sessions::AtRemote;

/// Past this, a list of paths ends with a count; `--json` has them all.
const MOST_PATHS: usize = 50;

pub fn id(checkpoint: &Checkpoint) -> Line {
    paint(Tone::Id, checkpoint.id())
}

pub fn age(time: OffsetDateTime) -> String {
    let seconds = (now() - time).whole_seconds();
    let units = [
        (31_536_000, "year"),
        (2_592_000, "month"),
        (604_800, "week"),
        (86_400, "day"),
        (3600, "hour"),
        (60, "minute"),
        (1, "second"),
    ];
    let unit = units.into_iter().find(|(length, _)| seconds >= 2 * length);
    unit.map_or("just now".to_owned(), |(length, name)| {
        format!("{} ago", count(seconds / length, name))
    })
}

/// As in `3 files +10 -2`. It is empty if no file changed.
pub fn changes(changes: &Changes) -> Line {
    if changes.files == 0 {
        return Line::default();
    }
    let mut line = Line::from(count(changes.files, "file"));
    if let Some(insertions @ 1..) = changes.insertions {
        line.push(" ");
        line.push(paint(Tone::Added, format!("+{insertions}")));
    }
    if let Some(deletions @ 1..) = changes.deletions {
        line.push(" ");
        line.push(paint(Tone::Removed, format!("-{deletions}")));
    }
    line
}

/// The first `limit` items, and how many more there are.
pub fn listing(items: impl IntoIterator<Item = Line>, limit: usize) -> Line {
    let mut items = items.into_iter();
    let mut line = Line::join(items.by_ref().take(limit), ", ");
    let more = items.count();
    if more > 0 {
        line.push(format!(" and {more} more"));
    }
    line
}

pub fn standing(at: &AtRemote) -> String {
    match at.state {
        "diverged" => format!(
            "diverged from {} ({} ahead, {} behind)",
            at.remote, at.ahead, at.behind
        ),
        "ahead" => format!("{} ahead of {}", at.ahead, at.remote),
        "behind" => format!("{} behind {}", at.behind, at.remote),
        "rewritten" => format!("differs from {} by a rewrite", at.remote),
        _ => format!("up to date with {}", at.remote),
    }
}

/// Indented lines under a heading; nothing if there are none.
pub fn section(out: &mut Out, heading: impl Into<Line>, lines: Vec<impl Into<Line>>) -> Result<()> {
    let heading = heading.into();
    let total = lines.len();
    if total > 0 && !heading.is_empty() {
        out.line(heading)?;
    }
    for line in lines.into_iter().take(MOST_PATHS) {
        out.line(spans!["  ", line])?;
    }
    if total > MOST_PATHS {
        let more = total - MOST_PATHS;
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

pub fn action(action: &str) -> Line {
    let tone = match action {
        "added" | "A" => Tone::Added,
        "removed" | "D" => Tone::Removed,
        _ => Tone::Accent,
    };
    let word = match action {
        "A" => "added",
        "D" => "removed",
        "M" | "T" => "modified",
        word => word,
    };
    paint(tone, format!("{word:8}"))
}

/// What a restore or the like did, under `headline`, and the command that reverses it.
pub fn travelled(
    out: &mut Out,
    report: &RestoreReport,
    headline: impl Into<Line>,
    reverse: Option<&str>,
) -> Result<()> {
    if let Some(saved) = &report.saved {
        out.line(spans!["Saved the present state as ", id(saved)])?;
    }
    out.line(headline)?;
    let lines = report
        .changes
        .iter()
        .filter(|one| report.failed.iter().all(|failed| failed.path != one.path));
    section(
        out,
        "",
        lines
            .map(|one| spans![action(one.action), " ", out.path(&one.path)])
            .collect(),
    )?;
    if report.conversation_restored {
        out.line(spans![
            "  ",
            paint(Tone::Accent, "restored"),
            " the conversation and the task"
        ])?;
    }
    if let Some(head) = &report.switched_to {
        let from = report
            .switched_from
            .as_ref()
            .map(|from| format!(" from {from}"))
            .unwrap_or_default();
        out.line(spans![
            "  ",
            paint(Tone::Accent, "switched"),
            format!("{from} to {head}")
        ])?;
    }
    let place = report
        .rescued_to
        .as_ref()
        .map_or("aside".to_owned(), |directory| format!("to {directory}"));
    reasons(
        out,
        &format!(
            "No checkpoint holds these, so they {} moved {place}:",
            if report.dry_run { "would be" } else { "were" }
        ),
        &report.rescued,
    )?;
    reasons(out, "Left as they are:", &report.left)?;
    reasons(
        out,
        &paint(Tone::Removed, "Could not be changed:"),
        &report.failed,
    )?;
    match reverse.filter(|_| report.checkpoint.is_some()) {
        Some(command) => out.line(format!("To reverse this: git checkpoint {command}")),
        None => Ok(()),
    }
}

/// A journey that had to leave some path behind has failed, although it was recorded.
pub fn outcome(report: &RestoreReport) -> Result<()> {
    if report.failed.is_empty() {
        Ok(())
    } else {
        Err(Exit(1).into())
    }
}

pub fn continuation(out: &mut Out, continuation: Option<&Continuation>) -> Result<()> {
    continuation.map_or(Ok(()), |next| {
        out.line(spans![
            format!("To continue in {}: ", next.agent),
            paint(Tone::Strong, &next.command)
        ])
    })
}

pub fn patch(
    out: &mut Out,
    repo: &crate::git::ObjectBuffer,
    trees: (gix::ObjectId, gix::ObjectId),
    style: PatchStyle,
    paths: &Pathspec,
) -> Result<()> {
    let mut printer = PatchPrinter::default();
    repo.patch(trees, style, paths, &mut |line| printer.print(out, line))
}

/// Prints a patch line by line, and colours each line by its place in the patch.
#[derive(Default)]
pub struct PatchPrinter {
    in_header: bool,
}

impl PatchPrinter {
    pub fn print(&mut self, out: &mut Out, line: &[u8]) -> Result<()> {
        if line.starts_with(b"diff --git ") {
            self.in_header = true;
        } else if line.starts_with(b"@@") {
            self.in_header = false;
        }
        let tone = match line.first() {
            _ if self.in_header => Tone::Strong,
            Some(b'+') => Tone::Added,
            Some(b'-') => Tone::Removed,
            Some(b'@') => Tone::Accent,
            _ => Tone::Plain,
        };
        out.patch_line(line, tone)
    }
}
