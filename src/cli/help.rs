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
            "create", "list", "show", "diff", "restore", "undo", "redo", "status",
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
        names: &["sessions", "push", "fetch", "clone", "resume", "fork"],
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

const DESCRIPTION: &str = "Saves the working tree, with an agent's conversation and its task, as commits and notes under \
refs/checkpoints. It never touches your branches, index or stash to do so. A restore saves what it replaces first, \
so undo brings it back, and a session travels to another machine with push and resume.";

const MORE_HELP: &str = "'git checkpoint COMMAND -h' describes a command; 'git checkpoint help' adds selectors and settings.";

/// Gives the top level its help.
pub fn describe(top: Command) -> Command {
    let groups = grouped_commands(top.clone());
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{groups}Options:\n{{options}}{{after-help}}"
    );
    top.help_template(template)
        .long_about(DESCRIPTION)
        .after_help(MORE_HELP)
        .after_long_help(reference())
}

fn grouped_commands(mut top: Command) -> String {
    // A subcommand has no description until it is built.
    top.build();
    let mut text = String::new();
    for group in GROUPS {
        text.push_str(&format!("{}:\n", group.title));
        for command in group.commands(&top) {
            let about = command.get_about().unwrap_or_default();
            text.push_str(&format!("  {:16}{about}\n", command.get_name()));
        }
        text.push('\n');
    }
    text
}

fn reference() -> String {
    let mut settings = String::new();
    for setting in SETTINGS {
        settings.push_str(&format!("  {:24}  {}\n", setting.key, setting.text));
    }
    REFERENCE.replace(SETTINGS_PLACEHOLDER, &settings)
}
