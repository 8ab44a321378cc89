//! The report of a command that changes the working tree: restore, undo, redo, revert or resume.

use anyhow::{Result, bail};

use super::checkpoint::id;
use super::git_state::{git_changes, git_left};
use super::lists::{action, reasons, section};

use crate::cli::exit::Exit;
use crate::cli::output::{Line, Out, Tone, paint, spans};
use crate::service::restore::{Continuation, RestoreReport, YourEdits};

/// What the command did, under `headline`. `reverse` is the command that takes it back.
pub fn restored(
    out: &mut Out,
    report: &RestoreReport,
    headline: impl Into<Line>,
    reverse: Option<&str>,
) -> Result<()> {
    if let Some(saved) = &report.saved {
        out.line(spans!["Saved the present state as ", id(saved)])?;
    }
    out.line(headline)?;
    changed_files(out, report)?;
    git_changes(out, &report.git)?;
    if report.conversation_restored {
        let verb = paint(Tone::Accent, "restored");
        out.line(spans!["  ", verb, " the conversation and the task"])?;
    }
    if let Some(head) = &report.switched_to {
        let mut line = spans!["  ", paint(Tone::Accent, "switched")];
        if let Some(previous) = &report.switched_from {
            line.push(format!(" from {previous}"));
        }
        line.push(format!(" to {head}"));
        out.line(line)?;
    }
    reasons(out, rescue_heading(report), &report.rescued)?;
    reasons(out, "Left as they are:", &report.left)?;
    git_left(out, "Left as they are in git:", &report.git_left)?;
    let gone = report.gone.iter().map(|path| out.path(path)).collect();
    section(
        out,
        "These ignored paths are gone, and there is no copy of them:",
        gone,
    )?;
    reasons(
        out,
        paint(Tone::Removed, "Could not be changed:"),
        &report.failed,
    )?;
    git_left(
        out,
        paint(Tone::Removed, "Could not be changed in git:"),
        &report.git_failed,
    )?;
    your_edits(out, report)?;
    if let Some(command) = reverse
        && report.checkpoint.is_some()
    {
        out.line(format!("To reverse this: git checkpoint {command}"))?;
    }
    Ok(())
}

fn your_edits(out: &mut Out, report: &RestoreReport) -> Result<()> {
    let verb = if report.dry_run { "would take" } else { "took" };
    let what = match report.your_edits {
        Some(YourEdits::Only) => "your own edits, not the agent's",
        Some(YourEdits::Too) => "your own edits as well as the agent's",
        Some(YourEdits::GitOnly) => "what git brought in and any edits of yours, not the agent's",
        Some(YourEdits::GitToo) => {
            "what git brought in and any edits of yours, as well as the agent's"
        }
        None => return Ok(()),
    };
    out.line(paint(Tone::Strong, format!("This {verb} back {what}.")))?;
    let first = if report.dry_run {
        ""
    } else {
        "git checkpoint redo, then "
    };
    out.line(format!(
        "To take out the agent's last turn and keep yours: {first}git checkpoint revert"
    ))
}

fn changed_files(out: &mut Out, report: &RestoreReport) -> Result<()> {
    let mut lines = Vec::new();
    for change in &report.changes {
        let has_failed = report
            .failed
            .iter()
            .any(|failed| failed.path == change.path);
        if !has_failed {
            lines.push(spans![action(change.action), " ", out.path(&change.path)]);
        }
    }
    section(out, "", lines)
}

fn rescue_heading(report: &RestoreReport) -> String {
    let verb = if report.dry_run { "would be" } else { "were" };
    let place = match &report.rescued_to {
        Some(directory) => format!("to {directory}"),
        None => "aside".to_owned(),
    };
    format!("No checkpoint holds these, so they {verb} moved {place}:")
}

/// A restore that could not change some path has failed, although it was recorded and reported.
pub fn outcome(report: &RestoreReport) -> Result<()> {
    if !report.failed.is_empty() || !report.git_failed.is_empty() {
        bail!(Exit(1));
    }
    Ok(())
}

/// The command that continues the restored conversation in its agent.
pub fn continuation(out: &mut Out, continuation: Option<&Continuation>) -> Result<()> {
    let Some(continuation) = continuation else {
        return Ok(());
    };
    let lead = format!("To continue in {}: ", continuation.agent);
    out.line(spans![lead, paint(Tone::Strong, &continuation.command)])
}
