//! Qwen Code's hook events.

use anyhow::Result;
use serde_json::Value;

use crate::agents::command_hook::{self, CommandHook, Trigger};
use crate::agents::event::{Event, Moment};
use crate::agents::tools::Tools;

const TIMEOUT_SECONDS: u64 = 120;

/// It compacts at 85% of the window, or 33,000 tokens short of it if that is less.
const COMPACTION_THRESHOLD: f64 = 0.8;

/// What follows a tool's result would be lost in a compaction, so the prompt hook after the tools briefs the model.
pub const HOOKS: &[CommandHook] = &[
    CommandHook::heard("SessionStart", Trigger::SessionStart, TIMEOUT_SECONDS),
    CommandHook::heard("UserPromptSubmit", Trigger::Prompt, TIMEOUT_SECONDS),
    CommandHook::silent("PreToolUse", Trigger::BeforeTool, TIMEOUT_SECONDS),
    CommandHook::silent("PostToolUse", Trigger::AfterTool, TIMEOUT_SECONDS),
    CommandHook::silent("PostToolUseFailure", Trigger::AfterTool, TIMEOUT_SECONDS),
    CommandHook::silent("Stop", Trigger::TurnEnd, TIMEOUT_SECONDS),
    CommandHook::silent("SubagentStop", Trigger::SubagentEnd, TIMEOUT_SECONDS),
    CommandHook::silent("PreCompact", Trigger::BeforeCompaction, TIMEOUT_SECONDS),
    CommandHook::silent("SessionEnd", Trigger::SessionEnd, TIMEOUT_SECONDS),
];

const TOOLS: Tools = Tools {
    editing: &["edit", "write_file"],
    not_writing: &[
        "agent",
        "ask_user_question",
        "enter_plan_mode",
        "exit_plan_mode",
        "glob",
        "grep_search",
        "list_directory",
        "read_file",
        "skill",
        "todo_write",
        "tool_search",
        "web_fetch",
        "web_search",
    ],
};

pub fn read(payload: &Value) -> Result<Event> {
    let mut event = command_hook::read_event(HOOKS, &TOOLS, payload)?;
    if event.name == "UserPromptSubmit" && event.subagent.is_none() {
        if payload["prompt"] == "" {
            // It comes again after each round of tools.
            event.moment = Moment::Request;
        } else if let Moment::Prompt(prompt) = &mut event.moment
            && let Some(typed) = payload["submitted_prompt"].as_str()
        {
            *prompt = typed.to_owned();
        }
    }
    event.window = payload["context_limit"].as_u64();
    // In the middle of a turn, what the hook after a compaction prints misses the next request.
    event.briefs_ahead_at = Some(COMPACTION_THRESHOLD);
    Ok(event)
}
