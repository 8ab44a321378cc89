//! One adapter for each agent: its hook events, its settings files, and how it resumes a conversation.

pub mod binding;
mod claude_code;
mod codex;
pub mod event;
mod gemini_cli;
pub mod health;
pub mod install;
pub mod native;
mod opencode;
mod settings;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::conversation::readers::{Reader, Readers};
pub use binding::session_of_caller;
use event::Event;
use native::Copy;
use settings::SettingsFile;
pub use settings::mentions_us;

pub trait Agent: Send + Sync {
    /// As `--agent` takes it, and as notes store it.
    fn name(&self) -> &'static str;

    /// The program, which also starts the names of its sessions.
    fn program(&self) -> &'static str;

    /// Where it keeps its own data.
    fn home(&self) -> Option<PathBuf>;

    fn settings(&self, root: &Path) -> Vec<SettingsFile>;

    /// Every path that `settings` may return.
    fn settings_paths(&self) -> &'static [&'static str];

    /// What it asks before it runs the hooks.
    fn trust_step(&self) -> Option<&'static str>;

    /// The variable in which it names the directory that it was started in.
    fn project_variable(&self) -> Option<&'static str> {
        None
    }

    /// The reader of its transcripts.
    fn reader(&self) -> &'static dyn Reader;

    fn read_event(&self, payload: &Value) -> Result<Event>;

    /// Writes the conversation where the agent will find it, and returns the file and the command that continues it.
    fn write_copy(&self, copy: &mut Copy) -> Result<(PathBuf, String)>;

    /// The command that starts a new conversation with a first prompt, which follows it.
    fn start_command(&self) -> &'static str {
        self.program()
    }
}

pub static AGENTS: &[&dyn Agent] = &[
    &claude_code::ClaudeCode,
    &codex::Codex,
    &gemini_cli::GeminiCli,
    &opencode::Opencode,
];

/// The readers of every transcript format.
pub fn readers() -> Readers {
    Readers::new(AGENTS.iter().map(|agent| agent.reader()))
}

pub fn named(name: &str) -> Option<&'static dyn Agent> {
    AGENTS
        .iter()
        .copied()
        .find(|agent| agent.name() == name || agent.program() == name)
}

/// Every path, from the root of the working tree, at which `enable` may put hooks or a server.
pub fn settings_paths() -> Vec<&'static str> {
    let paths = AGENTS.iter().flat_map(|agent| agent.settings_paths());
    paths.copied().collect()
}

/// The directory that `variable` names, or else `usual` in the home directory.
fn home_at(variable: &str, usual: &str) -> Option<PathBuf> {
    crate::platform::directory_in(variable).or_else(|| Some(crate::platform::home()?.join(usual)))
}
