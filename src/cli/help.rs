//! The help of the top level: the commands in groups, and the reference.

use clap::Command;

use crate::service::system::SETTINGS;

/// Commands that are listed together.
pub struct Group {
    pub title: &'static str,
    pub names: &'static [&'static str],
}

pub const GROUPS: [Group; 7] = [
    Group {
        title: "Save and go back",
        names: &[
            "create", "list", "show", "diff", "restore", "undo", "redo", "status", "browse",
        ],
    },
    Group {
        title: "Checkpoint automatically",
        names: &["enable", "disable", "import", "run", "watch"],
    },
    Group {
        title: "Use the timeline",
        names: &[
            "revert", "apply", "blame", "why", "search", "bisect", "export",
        ],
    },
    Group {
        title: "Share a session",
        names: &[
            "sessions", "rename", "push", "fetch", "clone", "resume", "fork",
        ],
    },
    Group {
        title: "Conversation and task",
        names: &["history", "rewind", "compact", "task", "context", "brief"],
    },
    Group {
        title: "Look after checkpoints",
        names: &["prune", "delete", "forget", "doctor", "install-extras"],
    },
    Group {
        title: "Called by agents",
        names: &["hook", "mcp"],
    },
];

/// What `-h` lists, which is at most 20 commands. `help` lists them all.
pub const EVERYDAY: &[&str] = &[
    "create", "list", "show", "diff", "restore", "undo", "redo", "status", "browse", "enable",
    "revert", "why", "search", "sessions", "rename", "push", "fetch", "resume", "delete", "doctor",
];

impl Group {
    /// The group's commands. One that a Cargo feature has left out of `top` is skipped.
    pub fn commands<'a>(&self, top: &'a Command) -> Vec<&'a Command> {
        let names = self.names.iter();
        names.filter_map(|name| top.find_subcommand(name)).collect()
    }
}

/// Sections, each a title that ends in a colon and lines indented below it.
const REFERENCE: &str = include_str!("reference.txt");

/// The line of `REFERENCE` that stands for the list of `checkpoint.*` keys.
const SETTINGS_PLACEHOLDER: &str = "{settings}\n";

const DESCRIPTION: &str = "Saves your files, a coding agent's conversation and its task as checkpoints: git commits \
under refs/checkpoints, with notes. Saving never changes your branches, index or stash. You can undo an agent's turn, \
find the prompt behind a line, and continue a session in another agent or on another machine.";

const MORE_HELP: &str = "'git checkpoint help' lists every command, with selectors and settings.\n'git checkpoint COMMAND -h' describes one.";

/// Gives the top level its help.
pub fn describe(top: Command) -> Command {
    // A subcommand has no description until it is built.
    let mut built = top.clone();
    built.build();
    let everyday = grouped_commands(&built, |name| EVERYDAY.contains(&name));
    let all = grouped_commands(&built, |_| true);
    // The two forms of help share one template, so the commands go where their texts can differ.
    let template =
        "{about}\n\n{usage-heading} {usage}\n\n{before-help}Options:\n{options}{after-help}";
    top.help_template(template)
        .long_about(DESCRIPTION)
        .before_help(everyday)
        .before_long_help(all)
        .after_help(MORE_HELP)
        .after_long_help(reference())
}

fn grouped_commands(top: &Command, is_listed: impl Fn(&str) -> bool) -> String {
    let mut sections = Vec::new();
    for group in GROUPS {
        let mut commands = group.commands(top);
        commands.retain(|command| is_listed(command.get_name()));
        if commands.is_empty() {
            continue;
        }
        let mut section = format!("{}:", group.title);
        for command in commands {
            let about = command.get_about().unwrap_or_default();
            section.push_str(&format!("\n  {:16}{about}", command.get_name()));
        }
        sections.push(section);
    }
    sections.join("\n\n")
}

fn reference() -> String {
    let mut settings = String::new();
    for setting in SETTINGS {
        settings.push_str(&format!("  {:27}  {}\n", setting.key, setting.text));
    }
    REFERENCE.replace(SETTINGS_PLACEHOLDER, &settings)
}
