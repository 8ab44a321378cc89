//! From the program's arguments to its exit code.

use std::env;
use std::process::ExitCode;
use std::sync::Arc;

use super::commands::hook;
use super::context::{Context, Global};
use super::definition::{Cli, definition, parse};
use super::failure;
use super::terminal::Terminal;
use crate::service::Signals;

/// A shell reports a program that a signal ended as this plus the signal's number.
const SIGNAL_BASE: i32 = 128;

pub fn main() -> ExitCode {
    let terminal = Arc::new(Terminal::default());
    let mut code = match parse() {
        Ok(cli) => run(cli, terminal.clone()),
        Err(error) => reject(&error, terminal.clone()),
    };
    if let Some(signal) = terminal.pending() {
        code = SIGNAL_BASE + signal;
    }
    ExitCode::from(code as u8)
}

fn run(cli: Cli, terminal: Arc<Terminal>) -> i32 {
    let mut cx = Context::new(cli.global, terminal, definition);
    if cli.command.speaks_a_protocol() {
        cx.global.json = false;
    }
    match cli.command.run(&cx) {
        Ok(()) => 0,
        Err(error) => failure::report(&cx, &error),
    }
}

/// Deals with a command line that does not parse, or that asks for help.
fn reject(error: &clap::Error, terminal: Arc<Terminal>) -> i32 {
    let command = intended_command();
    if error.use_stderr() && command.as_deref() == Some("hook") {
        // A hook must never fail the agent that calls it.
        hook::after_bad_usage(error);
        return 0;
    }
    let global = Global {
        json: has_json_flag() && command.as_deref() != Some("mcp"),
        ..Global::default()
    };
    failure::report_usage(&Context::new(global, terminal, definition), error)
}

/// The first argument that is the name of a command.
fn intended_command() -> Option<String> {
    let top = definition();
    let mut arguments = env::args_os().skip(1);
    let name = arguments.find(|word| top.find_subcommand(word).is_some())?;
    name.into_string().ok()
}

fn has_json_flag() -> bool {
    let mut options = env::args_os().skip(1).take_while(|word| word != "--");
    options.any(|word| word == "--json")
}
