//! Claude Code's hook events.

use anyhow::Result;
use serde_json::Value;

use crate::agents::command_hook::{self, CommandHook, Trigger};
use crate::agents::event::Event;
use crate::agents::tools::Tools;

const TIMEOUT_SECONDS: u64 = 120;
const EXIT_TIMEOUT_SECONDS: u64 = 5;

pub const HOOKS: &[CommandHook] = &[
    CommandHook::heard("SessionStart", Trigger::SessionStart, TIMEOUT_SECONDS),
    CommandHook::heard("UserPromptSubmit", Trigger::Prompt, TIMEOUT_SECONDS),
    CommandHook::heard("PostToolUse", Trigger::AfterTool, TIMEOUT_SECONDS),
    CommandHook::silent("PostToolUseFailure", Trigger::AfterTool, TIMEOUT_SECONDS),
    CommandHook::silent("Stop", Trigger::TurnEnd, TIMEOUT_SECONDS),
    CommandHook::silent("SubagentStop", Trigger::SubagentEnd, TIMEOUT_SECONDS),
    CommandHook::silent("PreCompact", Trigger::BeforeCompaction, TIMEOUT_SECONDS),
    CommandHook::silent("SessionEnd", Trigger::SessionEnd, EXIT_TIMEOUT_SECONDS),
    CommandHook::silent("PreToolUse", Trigger::BeforeTool, TIMEOUT_SECONDS),
];

const TOOLS: Tools = Tools {
    editing: &["Edit", "MultiEdit", "NotebookEdit", "Write"],
    not_writing: &[
        "Agent",
        "AskUserQuestion",
        "EnterPlanMode",
        "ExitPlanMode",
        "Glob",
        "Grep",
        "Read",
        "Skill",
        "Task",
        "TodoWrite",
        "WebFetch",
        "WebSearch",
    ],
};

pub fn read(payload: &Value) -> Result<Event> {
    command_hook::read_event(HOOKS, &TOOLS, payload)
}
