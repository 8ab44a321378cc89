use anyhow::Result;
use serde::Serialize;

use crate::cli::context::Context;
use crate::cli::output::{Line, Out, Tone, paint, spans};
use crate::cli::render;
use crate::git::date::parse as parse_time;
use crate::model::text::{count, size};
use crate::service::inspect::status;
use crate::service::setup::hooks::{self, HookHealth as Health, HookRun as Outcome};

/// Past this, `status` says how to free space.
const LARGE: u64 = 1 << 30;

/// Show the current session and what is unsaved
///
/// Shows the changes since the newest checkpoint, the paths that a checkpoint would omit, the session's turns and
/// tokens, the disk space that checkpoints take, and when each agent's hooks last ran.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint status")]
pub struct Status {}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    status: status::Status,
    hooks: Vec<Health>,
}

impl Status {
    pub fn run(self, cx: &Context) -> Result<()> {
        let workspace = cx.workspace()?;
        let report = Report {
            status: status::status(&workspace)?,
            hooks: hooks::health(&workspace.repo),
        };
        cx.report(cx.out(Some(&workspace.repo)), &report, |out, report| {
            describe(out, report, workspace.repo.has_workdir())
        })?;
        if report.status.disk_bytes.is_some_and(|bytes| bytes > LARGE) {
            cx.terminal
                .hint("to free space: 'git checkpoint prune --older-than 30d', then 'git gc'");
        }
        if report.status.rescued_bytes > LARGE {
            cx.terminal
                .hint("'git checkpoint prune --rescued' deletes the rescued files");
        }
        if report.hooks.iter().any(|hooks| hooks.failing().is_some()) {
            cx.terminal.hint(&format!(
                "the hooks' failures are in {}",
                workspace.repo.paths().hook_log().display()
            ));
        }
        Ok(())
    }
}

fn describe(out: &mut Out, Report { status, hooks }: &Report, has_files: bool) -> Result<()> {
    match &status.newest {
        Some(newest) => {
            out.line(spans!["On session ", paint(Tone::Id, &newest.session)])?;
            out.line(spans![
                "Newest checkpoint: ",
                render::id(newest),
                ", ",
                render::age(newest.time),
                ": ",
                &newest.summary
            ])?;
        }
        None => {
            out.line("No checkpoint in the current session yet; 'git checkpoint create' makes one")?
        }
    }
    if !status.enabled {
        out.line("Checkpoints are switched off by checkpoint.enabled")?;
    }
    if let Some(position) = &status.position {
        out.line(spans![
            "Undo and redo have led to ",
            paint(Tone::Id, position)
        ])?;
    }
    let mut facts = Vec::new();
    facts.extend(
        status
            .remotes
            .iter()
            .map(|at| format!("Remote: {}", render::divergence(at))),
    );
    facts.extend(
        status
            .task
            .as_ref()
            .map(|task| format!("Task: {} ({})", task.task, task.status)),
    );
    facts.extend((status.turns > 0).then(|| {
        format!(
            "Conversation: {}, {}",
            count(status.turns, "turn"),
            count(status.tool_calls, "tool call")
        )
    }));
    facts.extend(
        (!status.total_usage.is_empty()).then(|| format!("Tokens: {}", status.total_usage)),
    );
    facts.extend(
        status
            .disk_bytes
            .filter(|bytes| *bytes > 0)
            .map(|bytes| format!("Disk: checkpoints take {}", size(bytes))),
    );
    facts.extend(
        (status.rescued_bytes > 0)
            .then(|| format!("Rescued files take {}", size(status.rescued_bytes))),
    );
    facts.iter().try_for_each(|fact| out.line(fact))?;
    for health in hooks {
        out.line(describe_hooks(health))?;
    }
    if status.unsaved.is_empty() && has_files {
        out.line("\nNo unsaved changes")?;
    }
    let unsaved = status.unsaved.iter().map(|file| {
        spans![
            render::action(&serde_plain::to_string(&file.status).unwrap_or_default()),
            " ",
            out.path(&file.path)
        ]
    });
    render::section(out, "\nUnsaved changes:", unsaved.collect())?;
    render::reasons(out, "\nOmitted from checkpoints:", &status.omitted)
}

fn describe_hooks(hooks: &Health) -> Line {
    let when = |outcome: &Outcome| {
        format!(
            "{} ({})",
            parse_time(&outcome.at).map(render::age).unwrap_or_default(),
            outcome.event
        )
    };
    let mut parts = Vec::from_iter((!hooks.installed).then(|| "not installed".to_owned()));
    parts.push(
        hooks
            .last_success
            .as_ref()
            .map_or("no success yet".to_owned(), |success| {
                format!("last success {}", when(success))
            }),
    );
    let mut parts = Vec::from_iter(parts.into_iter().map(Line::from));
    parts.extend(hooks.last_failure.as_ref().map(|failure| {
        let tone = if hooks.failing().is_some() {
            Tone::Removed
        } else {
            Tone::Faint
        };
        paint(
            tone,
            format!(
                "last failure {}: {}",
                when(failure),
                failure.error.as_deref().unwrap_or_default()
            ),
        )
    }));
    spans![
        format!("Hooks of {}: ", hooks.agent),
        Line::join(parts, "; ")
    ]
}
