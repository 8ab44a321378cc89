use std::ffi::OsString;
use std::io::IsTerminal;
use std::process::{Command, ExitStatus};

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::exit::ExitWithError;
use crate::cli::output::spans;
use crate::cli::render;
use crate::engine::Workspace;
use crate::model::Observer;
use crate::model::text::one_line;
use crate::platform;
use crate::service::save::auto;
use crate::service::save::create::Created;

/// Run a command, with checkpoints while it works
///
/// For programs that have no hooks. Checkpoints before the command, after each settled burst of edits, and at the
/// end. The terminal, signals and the exit code pass through.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint run -- aider
  git checkpoint run --session upgrade -- ./upgrade.sh")]
pub struct Run {
    /// The command, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

/// Checkpoint each settled burst of edits, until stopped
///
/// Watches the directories that are not ignored, and is quiet when idle. On Linux, other commands ask it what has
/// changed instead of scanning, which makes them quick in a large repository.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint watch
  git checkpoint watch --no-auto &")]
pub struct Watch {
    /// Make no checkpoints; only answer other commands
    #[arg(long)]
    no_auto: bool,
}

/// One session, whatever others are written meanwhile. The repository is opened afresh each time, for its settings.
struct Saver<'a> {
    cx: &'a Context,
    session: Option<String>,
}

impl Saver<'_> {
    fn save(&mut self, summary: Option<&str>) -> Result<Option<Created>> {
        let created = auto::checkpoint(
            &Workspace::open(self.cx.repo()?, self.session.clone()),
            summary,
        )?;
        self.session = created
            .as_ref()
            .map(|created| created.shown.checkpoint.session.to_string())
            .or(self.session.take());
        Ok(created.filter(|created| created.created))
    }

    /// One failed checkpoint must not end the watch.
    fn try_save(&mut self, summary: Option<&str>) -> Option<Created> {
        self.save(summary)
            .inspect_err(|error| {
                self.cx
                    .terminal
                    .notice(&format!("no checkpoint was made: {error:#}"))
            })
            .ok()?
    }
}

impl Run {
    pub fn run(self, cx: &Context) -> Result<()> {
        let (workspace, line) = (
            cx.workspace()?,
            one_line(&self.command.join(" ".as_ref()).to_string_lossy(), 80),
        );
        let mut saver = Saver {
            cx,
            session: workspace.requested.clone(),
        };
        saver.save(Some(&format!("Before: {line}")))?;
        let mut watch = auto::Watch::start(&workspace)?;
        cx.terminal.catch_signals();
        let mut child = Command::new(&self.command[0])
            .args(&self.command[1..])
            .spawn()
            .map_err(|error| {
                let message = format!("cannot run '{}': {error}", self.command[0].display());
                ExitWithError {
                    code: if platform::is_missing(&error) {
                        127
                    } else {
                        126
                    },
                    error: crate::model::Error::new(crate::model::ErrorKind::Io, message).into(),
                }
            })?;
        // A terminal sends its own signals to the command too; a second copy would read as a second Ctrl-C.
        let shares_terminal = platform::is_in_foreground();
        let mut status: Option<ExitStatus> = None;
        while watch.wait(&mut || {
            if let Some(signal) = cx
                .terminal
                .take_signal()
                .filter(|signal| !shares_terminal || !platform::KEYBOARD_SIGNALS.contains(signal))
            {
                platform::pass_signal(&child, signal);
            }
            status = child.try_wait()?;
            Ok(status.is_some())
        })? {
            saver.try_save(None);
            watch.follow();
        }

        drop(watch);
        saver.try_save(Some(&format!("After: {line}")));
        cx.terminal.take_signal();
        Err(Exit(status.map_or(1, platform::exit_code)).into())
    }
}

impl Watch {
    pub fn run(self, cx: &Context) -> Result<()> {
        let workspace = cx.workspace()?;
        let (mut saver, mut out, mut made) = (
            Saver {
                cx,
                session: workspace.requested.clone(),
            },
            cx.out(Some(&workspace.repo)),
            Vec::new(),
        );
        let mut announce =
            |created: Option<Created>| match created.map(|created| created.shown.checkpoint) {
                Some(checkpoint) if cx.global.json => {
                    let _: () = made.push(checkpoint);
                    Ok(())
                }
                Some(checkpoint) => out
                    .line(spans![
                        "Created ",
                        render::id(&checkpoint),
                        ": ",
                        &checkpoint.summary
                    ])
                    .and_then(|()| out.flush()),
                None => Ok(()),
            };
        cx.terminal.catch_signals();
        if !self.no_auto {
            announce(saver.save(None)?)?;
        }
        let mut watch = auto::Watch::start(&workspace)?;
        if self.no_auto && !watch.answers() {
            let why = if cfg!(target_os = "linux") {
                "another watcher is running in this worktree"
            } else {
                "a watcher answers other commands only on Linux"
            };
            anyhow::bail!(crate::model::refuse(why).hint("there is nothing for --no-auto to do"));
        }
        if !cx.global.json || std::io::stderr().is_terminal() {
            cx.terminal.say("Watching for changes; Ctrl-C stops.");
        }
        while watch.wait(&mut || Ok(cx.terminal.deferred_signal().is_some()))? {
            if !self.no_auto {
                announce(saver.try_save(None))?;
                watch.follow();
            }
        }
        drop(watch);
        if !self.no_auto {
            announce(saver.try_save(None))?;
        }
        // Being stopped is how this command ends.
        cx.terminal.take_signal();
        cx.report(out, &made, |_, _| Ok(()))
    }
}
