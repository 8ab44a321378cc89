//! `status`.

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Line, Out, Tone, paint, spans};
use crate::cli::render;
use crate::model::provenance::describe_actions;
use crate::model::text::{count, size};
use crate::service::inspect::status::{self, StatusReport};
use crate::service::setup::hooks::{HookHealth, HookRun};

/// Show the current session and what is unsaved
///
/// If an agent's turns are not being saved, says so first, and how to fix it.
///
/// Then shows the changes since the newest checkpoint, the paths that a checkpoint would leave out, the session's turns
/// and tokens, what 'enable --sync' has not pushed yet, the disk space that checkpoints take, and when each agent's
/// hooks last ran.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint status")]
pub struct Status {}

impl Status {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let report = status::status(&repository)?;
        cx.report(cx.output(&repository), &report, describe)?;
        give_hints(cx, &report);
        Ok(())
    }
}

fn give_hints(cx: &Context, report: &StatusReport) {
    let terminal = &cx.terminal;
    if report.rescued_files_are_large() {
        terminal.hint("'git checkpoint prune --rescued' deletes the rescued files");
    }
}

fn describe(out: &mut Out, report: &StatusReport) -> Result<()> {
    describe_unsaved_turns(out, report)?;
    describe_position(out, report)?;
    describe_session(out, report)?;
    describe_sync(out, report)?;
    if let Some(bytes @ 1..) = report.disk_bytes {
        let about = if report.disk_is_estimate {
            "about "
        } else {
            ""
        };
        out.line(format!("Disk: checkpoints take {about}{}", size(bytes)))?;
    }
    for warning in &report.warnings {
        out.line(paint(Tone::Removed, format!("Warning: {warning}")))?;
    }
    if report.rescued_bytes > 0 {
        out.line(format!("Rescued files take {}", size(report.rescued_bytes)))?;
    }
    let mut waiting = Vec::new();
    for hooks in &report.hooks {
        // One line serves for all the agents that are enabled everywhere and have not worked here.
        let has_run = hooks.last_success.is_some() || hooks.last_failure.is_some();
        if hooks.global && !has_run && !hooks.outdated {
            waiting.push(hooks.agent);
            continue;
        }
        out.line(describe_hooks(hooks))?;
        if hooks.outdated {
            out.line(format!(
                "  Run '{}' again, so that your edits during a turn stay yours",
                hooks.enable_command()
            ))?;
        }
    }
    if !waiting.is_empty() {
        out.line(format!(
            "Hooks that have not run here yet: {}",
            waiting.join(", ")
        ))?;
    }
    describe_files(out, report)
}

fn describe_unsaved_turns(out: &mut Out, report: &StatusReport) -> Result<()> {
    if !report.enabled {
        out.line("Checkpoints are switched off by checkpoint.enabled")?;
    }
    for hooks in &report.hooks {
        if let Some(problem) = &hooks.problem {
            let text = format!(
                "The turns of {} are not being saved: {}",
                hooks.agent, problem.cause
            );
            out.line(paint(Tone::Removed, text))?;
            out.line(format!("  {}", problem.hint))?;
        }
    }
    Ok(())
}

fn describe_position(out: &mut Out, report: &StatusReport) -> Result<()> {
    if let Some(newest) = &report.newest {
        out.line(spans!["On session ", paint(Tone::Id, &newest.session)])?;
        out.line(spans![
            "Newest checkpoint: ",
            render::id(newest),
            format!(", {}: {}", render::age(newest.time), newest.summary),
            render::turn_suffix(newest),
        ])?;
    } else if report.damage.is_none() {
        out.line("No checkpoint in the current session yet; 'git checkpoint create' makes one")?;
    }
    if let Some(damage) = &report.damage {
        let text = format!("The session is damaged: {damage}");
        out.line(spans![paint(Tone::Removed, text)])?;
        out.line("Run 'git checkpoint doctor --repair'")?;
    }
    if let Some(position) = &report.position {
        out.line(spans![
            "Undo and redo have led to ",
            paint(Tone::Id, position)
        ])?;
    }
    Ok(())
}

fn describe_session(out: &mut Out, report: &StatusReport) -> Result<()> {
    for copy in &report.remotes {
        out.line(format!("Remote: {}", render::divergence(copy)))?;
    }
    if let Some(task) = &report.task {
        out.line(format!("Task: {} ({})", task.task, task.status))?;
    }
    if report.turns > 0 {
        let work = render::work(report.turns, report.tool_calls);
        out.line(format!("Conversation: {work}"))?;
    }
    if !report.total_usage.is_empty() {
        out.line(format!("Tokens: {}", report.total_usage))?;
    }
    Ok(())
}

fn describe_sync(out: &mut Out, report: &StatusReport) -> Result<()> {
    let Some(sync) = &report.sync else {
        if report.encrypted {
            out.line("Pushes are encrypted")?;
        }
        return Ok(());
    };
    let how = if report.encrypted {
        "encrypted"
    } else {
        "as plain text"
    };
    let heading = format!("Sync to {}, {how}", sync.remote);
    if sync.unpushed.is_empty() {
        return out.line(format!("{heading}: nothing is waiting"));
    }
    out.line(format!("{heading}:"))?;
    for unpushed in &sync.unpushed {
        let what = match unpushed.checkpoints {
            0 => "a rewrite".to_owned(),
            number => count(number, "checkpoint"),
        };
        let name = paint(Tone::Id, &unpushed.session);
        out.line(spans!["  ", name, format!(": {what} not pushed yet")])?;
        for line in unpushed.error.iter().flat_map(|error| error.lines()) {
            out.line(paint(Tone::Removed, format!("    {line}")))?;
        }
        for hint in &unpushed.hints {
            out.line(format!("    {hint}"))?;
        }
    }
    Ok(())
}

fn describe_files(out: &mut Out, report: &StatusReport) -> Result<()> {
    if report.has_worktree && report.damage.is_none() && report.unsaved.is_empty() {
        out.line("\nNo unsaved changes")?;
    }
    let mut edited = Vec::new();
    let mut from_git = Vec::new();
    for file in &report.unsaved {
        let line = spans![render::file_status(file.status), " ", out.path(&file.path)];
        if report.from_git.files_from_git.contains(&file.path) {
            from_git.push(line);
        } else {
            edited.push(line);
        }
    }
    render::section(out, "\nUnsaved changes:", edited)?;
    let actions = describe_actions(&report.from_git.git);
    let heading = format!("\nChanged by git since the newest checkpoint ({actions}):");
    render::section(out, &heading, from_git)?;
    render::reasons(out, "\nOmitted from checkpoints:", &report.omitted)
}

fn describe_hooks(hooks: &HookHealth) -> Line {
    let mut line = Line::from(format!("Hooks of {}: ", hooks.agent));
    if !hooks.installed {
        line.push("not installed; ");
    }
    match &hooks.last_success {
        Some(success) => line.push(format!("last success {}", when(success))),
        None => line.push("no success yet"),
    }
    if let Some(failure) = &hooks.last_failure {
        let tone = if hooks.is_failing {
            Tone::Removed
        } else {
            Tone::Faint
        };
        let error = failure.error.as_deref().unwrap_or_default();
        line.push("; ");
        line.push(paint(
            tone,
            format!("last failure {}: {error}", when(failure)),
        ));
    }
    line
}

fn when(run: &HookRun) -> String {
    let age = run.time().map(render::age).unwrap_or_default();
    format!("{age} ({})", run.event)
}
