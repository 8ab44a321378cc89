//! The help pages and the man pages, which come from the same definitions.

use std::io::Write;

use anyhow::Result;
use clap::Command;

const GROUPS: [(&str, &[&str]); 7] = [
    (
        "Save and go back",
        &[
            "create", "list", "show", "diff", "restore", "undo", "redo", "status",
        ],
    ),
    (
        "Checkpoint automatically",
        &["enable", "disable", "run", "watch"],
    ),
    (
        "Use the timeline",
        &["revert", "blame", "search", "bisect", "export"],
    ),
    (
        "Share a session",
        &["sessions", "push", "fetch", "clone", "resume", "fork"],
    ),
    (
        "Conversation and task",
        &["history", "rewind", "compact", "task", "context", "brief"],
    ),
    (
        "Look after checkpoints",
        &["prune", "delete", "forget", "doctor", "install-extras"],
    ),
    ("Called by agents", &["hook", "mcp"]),
];

/// Sections, each a title that ends in a colon and lines indented below it.
const REFERENCE: &str = include_str!("reference.txt");

const DESCRIPTION: &str = "Saves the working tree, with an agent's conversation and its task, as commits and notes under \
refs/checkpoints. It never touches your branches, index or stash to do so. A restore saves what it replaces first, \
so undo brings it back, and a session travels to another machine with push and resume.";

/// Gives the top level its grouped list of commands.
pub fn describe(command: Command) -> Command {
    let (mut groups, mut built) = (String::new(), command.clone());
    built.build();
    for (title, names) in GROUPS {
        groups.push_str(&format!("{title}:\n"));
        for sub in names.iter().filter_map(|name| built.find_subcommand(name)) {
            groups.push_str(&format!(
                "  {:16}{}\n",
                sub.get_name(),
                sub.get_about().unwrap_or_default()
            ));
        }
        groups.push('\n');
    }
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{groups}Options:\n{{options}}{{after-help}}"
    );
    let more = "'git checkpoint COMMAND -h' describes a command; 'git checkpoint help' adds selectors and settings.";
    command
        .help_template(template)
        .long_about(DESCRIPTION)
        .after_help(more)
        .after_long_help(REFERENCE)
}

/// Each man page, by its file name.
pub fn pages() -> Result<Vec<(String, Vec<u8>)>> {
    let mut top = super::definition().disable_help_subcommand(true);
    top.build();
    let (mut pages, mut pending) = (Vec::new(), vec![top]);
    while let Some(command) = pending.pop() {
        pending.extend(
            command
                .get_subcommands()
                .filter(|sub| !sub.is_hide_set())
                .cloned(),
        );
        let name = command
            .get_display_name()
            .unwrap_or(command.get_name())
            .to_owned();
        pages.push((format!("{name}.1"), page(&command, &name)?));
    }
    pages.sort();
    Ok(pages)
}

fn escape(text: &str) -> String {
    format!(
        "\\&{}",
        text.replace('\\', "\\e")
            .replace('-', "\\-")
            .replace('\'', "\\(aq")
    )
}

fn page(command: &Command, name: &str) -> Result<Vec<u8>> {
    let source = format!("git-checkpoint {}", env!("CARGO_PKG_VERSION"));
    let man = clap_mangen::Man::new(command.clone())
        .title(name.to_uppercase())
        .source(source)
        .manual("Git Manual")
        .date("\\&");
    let mut out = Vec::new();
    man.render_title(&mut out)?;
    man.render_name_section(&mut out)?;
    let usage = command.clone().render_usage().to_string();
    writeln!(
        out,
        ".SH SYNOPSIS\n{}",
        escape(usage.trim_start_matches("Usage: "))
    )?;
    man.render_description_section(&mut out)?;
    if name == "git-checkpoint" {
        writeln!(out, ".SH COMMANDS")?;
        for (title, names) in GROUPS {
            writeln!(out, ".SS {title}")?;
            for sub in names
                .iter()
                .filter_map(|name| command.find_subcommand(name))
            {
                let about = sub.get_about().unwrap_or_default().to_string();
                writeln!(
                    out,
                    ".TP\n\\fB{}\\fR(1)\n{}",
                    escape(&format!("{name}-{}", sub.get_name())),
                    escape(&about)
                )?;
            }
        }
    } else if command.has_subcommands() {
        man.render_subcommands_section(&mut out)?;
    }
    man.render_options_section(&mut out)?;
    for line in command
        .get_after_long_help()
        .or(command.get_after_help())
        .unwrap_or_default()
        .to_string()
        .lines()
    {
        match line.strip_suffix(':').filter(|_| !line.starts_with(' ')) {
            Some(title) => writeln!(out, ".fi\n.SH \"{}\"\n.nf", title.to_uppercase())?,
            None => writeln!(out, "{}", escape(line.strip_prefix("  ").unwrap_or(line)))?,
        }
    }
    writeln!(
        out,
        ".fi\n.SH \"SEE ALSO\"\n\\fB{}\\fR(1)",
        escape(if name == "git-checkpoint" {
            "git"
        } else {
            "git-checkpoint"
        })
    )?;
    // Each section that the generator renders repeats its two lines of preamble.
    let text = String::from_utf8(out)?;
    let lines = text
        .lines()
        .enumerate()
        .filter(|(at, line)| *at < 2 || !line.contains(".ds Aq"));
    Ok(lines
        .flat_map(|(_, line)| [line.trim_end(), "\n"])
        .collect::<String>()
        .into_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_a_group_and_has_a_description_and_examples() {
        let mut top = crate::cli::definition().disable_help_subcommand(true);
        top.clone().debug_assert();
        top.build();
        for command in top
            .get_subcommands()
            .filter(|command| !command.is_hide_set())
        {
            let name = command.get_name();
            assert!(
                GROUPS.iter().any(|(_, names)| names.contains(&name)),
                "{name} is in no group"
            );
            for page in command.get_subcommands().chain([command]) {
                assert!(page.get_long_about().is_some(), "{name} has no description");
                assert!(
                    page.get_after_help()
                        .is_some_and(|help| help.to_string().starts_with("Examples:")),
                    "{name} has no examples"
                );
            }
        }
    }
}
