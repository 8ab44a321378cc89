//! The list of supported agents.

use super::agent::Agent;
use crate::conversation::readers::Readers;

pub static AGENTS: &[&dyn Agent] = &[
    &super::claude_code::ClaudeCode,
    &super::codex::Codex,
    &super::gemini_cli::GeminiCli,
    &super::opencode::Opencode,
];

/// The agent with this name, or whose program has this name.
pub fn named(name: &str) -> Option<&'static dyn Agent> {
    let mut agents = AGENTS.iter().copied();
    agents.find(|agent| agent.name() == name || agent.program() == name)
}

/// The readers of every transcript format.
pub fn readers() -> Readers {
    Readers::new(AGENTS.iter().map(|agent| agent.reader()))
}

/// Every path, from the root of the working tree, at which `enable` may put hooks or a server.
pub fn settings_paths() -> Vec<&'static str> {
    let paths = AGENTS.iter().flat_map(|agent| agent.settings_paths());
    paths.copied().collect()
}
