//! Wording that several commands share.

use anyhow::Result;
use time::OffsetDateTime;

use super::Exit;
use super::output::{Out, Tone, paint};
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

pub fn id(checkpoint: &Checkpoint) -> String {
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

pub fn changes(changes: &Changes) -> String {
    let lines = |number: Option<u64>, tone, sign| {
        number
            .filter(|lines| *lines > 0)
            .map(|lines| paint(tone, format!("{sign}{lines}")))
    };
    let parts = [
        Some(count(changes.files, "file")),
        lines(changes.insertions, Tone::Added, '+'),
        lines(changes.deletions, Tone::Removed, '-'),
    ];
    if changes.files == 0 {
        String::new()
    } else {
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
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
pub fn section(out: &mut Out, heading: &str, lines: Vec<String>) -> Result<()> {
    if !lines.is_empty() && !heading.is_empty() {
        out.line(heading)?;
    }
    lines
        .iter()
        .take(MOST_PATHS)
        .try_for_each(|line| out.line(format!("  {line}")))?;
    match lines.len().saturating_sub(MOST_PATHS) {
        0 => Ok(()),
        more => out.line(format!("  and {more} more; --json lists them all")),
    }
}

pub fn reasons(out: &mut Out, heading: &str, paths: &[Omission]) -> Result<()> {
    section(
        out,
        heading,
        paths
            .iter()
            .map(|one| {
                format!(
                    "{} {}",
                    out.path(&one.path),
                    paint(Tone::Faint, format!("({})", one.reason))
                )
            })
            .collect(),
    )
}

pub fn action(action: &str) -> String {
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
    headline: &str,
    reverse: Option<&str>,
) -> Result<()> {
    if let Some(saved) = &report.saved {
        out.line(format!("Saved the present state as {}", id(saved)))?;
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
            .map(|one| format!("{} {}", action(one.action), out.path(&one.path)))
            .collect(),
    )?;
    if report.conversation_restored {
        out.line(format!(
            "  {} the conversation and the task",
            paint(Tone::Accent, "restored")
        ))?;
    }
    if let Some(head) = &report.switched_to {
        let from = report
            .switched_from
            .as_ref()
            .map(|from| format!(" from {from}"))
            .unwrap_or_default();
        out.line(format!(
            "  {}{from} to {head}",
            paint(Tone::Accent, "switched")
        ))?;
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
        out.line(format!(
            "To continue in {}: {}",
            next.agent,
            paint(Tone::Strong, &next.command)
        ))
    })
}

pub fn patch(
    out: &mut Out,
    repo: &crate::git::ObjectBuffer,
    trees: (gix::ObjectId, gix::ObjectId),
    style: PatchStyle,
    paths: &Pathspec,
) -> Result<()> {
    let mut in_header = false;
    repo.patch(trees, style, paths, &mut |line| {
        in_header = line.starts_with(b"diff --git ") || (in_header && !line.starts_with(b"@@"));
        out.patch_line(line, in_header)
    })
}
