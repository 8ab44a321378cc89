//! How the entries in an agent's settings start this program.

use std::env;
use std::path::{Path, PathBuf};

use crate::model::shell::Shell;
use crate::platform;

pub const PROGRAM: &str = "git-checkpoint";

#[derive(Clone, Default)]
pub struct Launcher {
    /// Where the program is, for an agent whose `PATH` lacks it. A file that other machines share has none.
    pub path: Option<String>,
    /// The entries are in the user's settings.
    pub is_global: bool,
}

impl Launcher {
    /// The running program, or the one on `PATH` if this is a library in another program.
    pub fn find() -> Option<String> {
        let on_path = platform::find_program(PROGRAM);
        let running = env::current_exe().ok();
        let Some(running) = running.filter(|path| is_ours(path)) else {
            return text_of(on_path?);
        };
        // A package manager's link outlasts an upgrade, and the file that it leads to does not.
        match on_path {
            Some(link) if platform::real_path(&link).is_ok_and(|real| real == running) => {
                text_of(link)
            }
            _ => text_of(running),
        }
    }

    /// The arguments of the program as the hook of `agent`.
    pub fn hook_arguments<'a>(&self, agent: &'a str) -> Vec<&'a str> {
        let mut arguments = vec!["hook", agent];
        if self.is_global {
            arguments.push("--global");
        }
        arguments
    }

    /// A shell command that runs the hook, and `otherwise` if the program is gone.
    ///
    /// The hook always exits with 0, so each alternative runs only if the one before it was not found. The command as
    /// a whole must succeed too: an agent may block the prompt or the tool when a hook fails.
    pub fn hook_command(&self, agent: &str, otherwise: &str) -> String {
        let arguments = self.hook_arguments(agent).join(" ");
        if cfg!(windows) {
            return format!("git checkpoint {arguments}");
        }
        let mut alternatives = vec![format!("{PROGRAM} {arguments} 2>/dev/null")];
        if let Some(path) = &self.path {
            let path = Shell::Posix.word(path);
            alternatives.push(format!("{path} {arguments} 2>/dev/null"));
        }
        alternatives.push(otherwise.to_owned());
        alternatives.join(" || ")
    }

    /// The program of the MCP server. A project's list of servers is often committed later, so it has no path.
    pub fn server_program(&self) -> &str {
        match &self.path {
            Some(path) if self.is_global => path,
            _ => PROGRAM,
        }
    }
}

fn is_ours(program: &Path) -> bool {
    program.file_stem().is_some_and(|name| name == PROGRAM)
}

fn text_of(path: PathBuf) -> Option<String> {
    let absolute = std::path::absolute(path).ok()?;
    absolute.into_os_string().into_string().ok()
}
