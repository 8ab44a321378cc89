//! The definition of the whole command line.

use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, FromArgMatches, Parser};

use super::commands::Command;
use super::context::Global;
use super::help;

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
    help::describe(Cli::command())
}

/// Parses this program's arguments.
pub fn parse() -> Result<Cli, clap::Error> {
    // Describing every command takes time, and only help and errors need it.
    let parsed = parse_with(Cli::command()).or_else(|_| parse_with(definition()));
    parsed.map_err(with_suggestion)
}

/// Clap suggests only names that are spelt alike. This adds ours for what other tools call a command.
fn with_suggestion(mut error: clap::Error) -> clap::Error {
    let Some(ContextValue::String(typed)) = error.get(ContextKind::InvalidSubcommand) else {
        return error;
    };
    let ours = match typed.as_str() {
        "log" => "list",
        "init" => "enable",
        "save" => "create",
        _ => return error,
    };
    let suggestion = ContextValue::String(ours.to_owned());
    error.insert(ContextKind::SuggestedSubcommand, suggestion);
    error
}

fn parse_with(command: clap::Command) -> Result<Cli, clap::Error> {
    let mut matches = command.try_get_matches()?;
    Cli::from_arg_matches_mut(&mut matches)
}

#[cfg(test)]
mod tests {
    use super::definition;
    use crate::cli::help::GROUPS;

    #[test]
    fn every_command_is_in_a_group_and_has_a_description_and_examples() {
        let mut top = definition().disable_help_subcommand(true);
        top.clone().debug_assert();
        top.build();
        for command in top.get_subcommands().filter(|sub| !sub.is_hide_set()) {
            let name = command.get_name();
            let is_grouped = GROUPS.iter().any(|group| group.names.contains(&name));
            assert!(is_grouped, "{name} is in no group");
            for page in command.get_subcommands().chain([command]) {
                assert!(page.get_long_about().is_some(), "{name} has no description");
                let after_help = page.get_after_help().unwrap_or_default().to_string();
                assert!(
                    after_help.starts_with("Examples:"),
                    "{name} has no examples"
                );
            }
        }
    }
}
