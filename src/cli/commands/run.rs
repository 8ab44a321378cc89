//! `run` and `watch`.

use std::ffi::OsString;
use std::io::{self, IsTerminal};

use anyhow::{Result, bail};

use crate::cli::context::Context;
use crate::cli::exit::{Exit, ExitWithError};
use crate::cli::render;
use crate::service::save::run::{self, RunRequest};
use crate::service::save::watch::{self, WatchEvent, WatchRequest};

/// Run a command, with checkpoints while it works
///
/// For programs that have no hooks. Makes a checkpoint before the command, whenever its edits pause, and at the end.
/// The terminal, signals and the exit code pass through.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint run -- aider
  git checkpoint run --session upgrade -- ./upgrade.sh")]
pub struct Run {
    /// The command, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

/// Save a checkpoint whenever edits pause, until stopped
///
/// Watches the directories that are not ignored. On Linux, other commands ask it what has changed instead of scanning,
/// which makes them faster in a large repository. Agents' hooks start a watcher themselves in a repository of over
/// 20,000 files, unless checkpoint.watch is false.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint watch
  git checkpoint watch --no-auto &")]
pub struct Watch {
    /// Make no checkpoints; only speed up other commands
    #[arg(long)]
    no_auto: bool,
    /// For the watcher that hooks start
    #[arg(long, hide = true)]
    for_hooks: bool,
}

impl Run {
    pub fn run(self, cx: &Context) -> Result<()> {
        let request = RunRequest {
            command: self.command,
        };
        let report = run::run(&cx.repository()?, request, &*cx.terminal)?;
        let code = report.exit_code;
        match report.failure {
            Some(error) => bail!(ExitWithError {
                code,
                error: error.into()
            }),
            None => bail!(Exit(code)),
        }
    }
}

impl Watch {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let mut out = cx.output(&repository);
        // With --json there must be one document, so the checkpoints are printed at the end.
        let mut created = Vec::new();
        let mut on_event = |event| {
            match event {
                WatchEvent::Watching if cx.global.json && !io::stderr().is_terminal() => {}
                WatchEvent::Watching => cx.terminal.say("Watching for changes; Ctrl-C stops."),
                WatchEvent::Created(checkpoint) if cx.global.json => created.push(checkpoint),
                WatchEvent::Created(checkpoint) => {
                    out.line(render::created(&checkpoint))?;
                    out.flush()?;
                }
            }
            Ok(())
        };
        let request = WatchRequest {
            no_auto: self.no_auto,
            for_hooks: self.for_hooks,
        };
        watch::watch(&repository, request, &*cx.terminal, &mut on_event)?;
        cx.report(out, &created, |_, _| Ok(()))
    }
}
