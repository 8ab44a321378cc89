//! The command line: it parses, calls and renders.

mod commands;
mod completion;
mod export;
mod input;
mod manual;
mod mcp;
mod output;
mod render;
mod terminal;

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
use clap::{Args, CommandFactory, FromArgMatches, Parser};

use crate::engine::Workspace;
use crate::engine::workspace::SESSION_VARIABLE;
use crate::git::Repo;
use crate::model::{bad_usage, error};
use commands::Command;
use output::{Colour, Out};
use terminal::Terminal;

/// Go back to any moment of a working tree, with an agent's conversation and its task
#[derive(Parser)]
#[command(
    name = "git-checkpoint",
    bin_name = "git checkpoint",
    version,
    arg_required_else_help = true,
    max_term_width = 100
)]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Common options")]
struct Global {
    /// Use this session instead of the current one
    #[arg(long, global = true, value_name = "NAME", add = completion::sessions())]
    session: Vec<String>,
    /// Print one JSON document
    #[arg(long, global = true)]
    json: bool,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", num_args = 0..=1, require_equals = true, default_missing_value = "always")]
    color: Option<Colour>,
    /// The same as --color=never
    #[arg(long, global = true)]
    no_color: bool,
}

fn definition() -> clap::Command {
    manual::describe(Cli::command())
}

/// Ends the command with this code, when there is nothing more to say.
#[derive(Debug)]
struct Exit(i32);

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "exit code {}", self.0)
    }
}

impl std::error::Error for Exit {}

/// What every command is given.
struct Context {
    global: Global,
    terminal: Arc<Terminal>,
}

impl Context {
    fn requested_session(&self) -> Result<Option<String>> {
        if self.global.session.len() > 1 {
            bail!(
                bad_usage("--session was given more than once")
                    .hint("only push and fetch take several")
            );
        }
        let from_environment =
            || std::env::var_os(SESSION_VARIABLE).filter(|name| !name.is_empty());
        Ok(self
            .global
            .session
            .first()
            .cloned()
            .or_else(|| Some(from_environment()?.to_string_lossy().into_owned())))
    }

    fn repo(&self) -> Result<Repo> {
        Repo::discover(
            &std::env::current_dir().context("cannot find the current directory")?,
            self.terminal.clone(),
        )
    }

    fn workspace(&self) -> Result<Workspace> {
        Ok(Workspace::open(self.repo()?, self.requested_session()?))
    }

    /// For the commands that read `--session` themselves.
    fn workspace_for_many(&self) -> Result<Workspace> {
        Ok(Workspace::open(
            self.repo()?,
            if self.global.session.is_empty() {
                self.requested_session()?
            } else {
                None
            },
        ))
    }

    fn out(&self, repo: Option<&Repo>) -> Out {
        Out::new(
            repo,
            if self.global.no_color {
                Some(Colour::Never)
            } else {
                self.global.color
            },
        )
    }

    fn paged(&self, repo: &Repo) -> Out {
        if self.global.json {
            self.out(Some(repo))
        } else {
            self.out(Some(repo)).paged(repo)
        }
    }

    /// Prints `report` as JSON if that was asked for, and else as `describe` words it.
    fn report<T: serde::Serialize>(
        &self,
        mut out: Out,
        report: &T,
        describe: impl FnOnce(&mut Out, &T) -> Result<()>,
    ) -> Result<()> {
        if self.global.json {
            out.json(report)?
        } else {
            describe(&mut out, report)?
        }
        out.finish()
    }
}

pub fn main() -> ExitCode {
    let terminal = Arc::new(Terminal::default());
    let parse = |command: clap::Command| {
        command
            .try_get_matches()
            .and_then(|mut matches| Cli::from_arg_matches_mut(&mut matches))
    };
    // Only help and errors need every command described, and that takes time.
    let parsed = parse(Cli::command()).or_else(|_| parse(definition()));
    let result = match parsed {
        Ok(cli) => cli.command.run(&Context {
            global: cli.global,
            terminal: terminal.clone(),
        }),
        Err(error) if error.use_stderr() && commands::hook::was_meant() => {
            commands::hook::after_bad_usage(&error)
        }
        Err(error) => {
            let _ = error.print();
            let stray = error
                .get(clap::error::ContextKind::InvalidArg)
                .filter(|_| error.kind() == clap::error::ErrorKind::UnknownArgument);
            if stray.is_some_and(|word| Path::new(&word.to_string()).exists()) {
                terminal.hint("a path goes after '--'");
            }
            Err(Exit(error.exit_code()).into())
        }
    };
    let code = result.map_or_else(|error| explain(&terminal, &error), |()| 0);
    ExitCode::from(
        terminal
            .deferred_signal()
            .map_or(code, |signal| 128 + signal) as u8,
    )
}

/// Says what went wrong, and returns the exit code for it.
fn explain(terminal: &Terminal, error: &anyhow::Error) -> i32 {
    if let Some(Exit(code)) = error.downcast_ref() {
        return *code;
    }
    if error::io_kind(error) == Some(std::io::ErrorKind::BrokenPipe) {
        return 141;
    }
    terminal.say(&format!("error: {error:#}"));
    error::hints(error)
        .iter()
        .for_each(|hint| terminal.hint(hint));
    if error::kind_of(error) == crate::model::ErrorKind::Usage {
        2
    } else {
        1
    }
}
