//! The list of supported agents.

use std::collections::BTreeSet;

use serde_json::Value;

use super::agent::Agent;
use crate::conversation::readers::Readers;

pub static AGENTS: &[&dyn Agent] = &[
    &super::claude_code::ClaudeCode,
    &super::codex::Codex,
    &super::gemini_cli::GeminiCli,
    &super::opencode::OPENCODE,
    &super::copilot_cli::CopilotCli,
    &super::pi::Pi,
    &super::qwen_code::QwenCode,
    &super::opencode::KILO,
    &super::cursor::Cursor,
];

/// The agent with this name, or whose program has this name.
pub fn named(name: &str) -> Option<&'static dyn Agent> {
    let mut agents = AGENTS.iter().copied();
    agents.find(|agent| agent.name() == name || agent.program() == name)
}

/// The agent that has sent `payload` to the hook of `called`. Some agents run Claude Code's hooks as well as their own.
pub fn sender(called: &'static dyn Agent, payload: &Value) -> &'static dyn Agent {
    if !called.lends_its_hooks() {
        return called;
    }
    let mut agents = AGENTS.iter().copied();
    agents
        .find(|agent| agent.has_sent(payload))
        .unwrap_or(called)
}

/// The readers of every transcript format.
pub fn readers() -> Readers {
    Readers::new(AGENTS.iter().map(|agent| agent.reader()))
}

/// Every path, from the root of the working tree, at which `enable` may put hooks or a server.
pub fn settings_paths() -> Vec<&'static str> {
    let paths = AGENTS.iter().flat_map(|agent| agent.settings_paths());
    let distinct: BTreeSet<&str> = paths.copied().collect();
    distinct.into_iter().collect()
}
