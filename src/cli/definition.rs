//! The definition of the whole command line.

use clap::{CommandFactory, FromArgMatches, Parser};

use super::commands::Command;
use super::context::Global;
use super::manual;

/// Go back to any moment of a working tree, with an agent's conversation and its task
#[derive(Parser)]
#[command(
    name = "git-checkpoint",
    bin_name = "git checkpoint",
    version,
    arg_required_else_help = true,
    max_term_width = 100
)]
pub struct Cli {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}

/// Every command, with all of its help.
pub fn definition() -> clap::Command {
    manual::describe(Cli::command())
}

/// Parses this program's arguments.
pub fn parse() -> Result<Cli, clap::Error> {
    // Describing every command takes time, and only help and errors need it.
    parse_with(Cli::command()).or_else(|_| parse_with(definition()))
}

fn parse_with(command: clap::Command) -> Result<Cli, clap::Error> {
    let mut matches = command.try_get_matches()?;
    Cli::from_arg_matches_mut(&mut matches)
}
