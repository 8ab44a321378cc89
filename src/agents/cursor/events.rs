//! Cursor's hook events. It sends Claude Code's hooks the same payloads as its own.

use anyhow::Result;
use serde_json::{Value, json};

use crate::agents::command_hook::{self, CommandHook, Trigger};
use crate::agents::event::{CompactionReport, Event, Moment};
use crate::agents::tools::Tools;

const TIMEOUT_SECONDS: u64 = 120;

/// One name that Cursor does not know makes it ignore the whole file.
pub const HOOKS: &[CommandHook] = &[
    CommandHook::heard("sessionStart", Trigger::SessionStart, TIMEOUT_SECONDS),
    CommandHook::heard("beforeSubmitPrompt", Trigger::Prompt, TIMEOUT_SECONDS),
    CommandHook::silent("preToolUse", Trigger::BeforeTool, TIMEOUT_SECONDS),
    CommandHook::heard("postToolUse", Trigger::AfterTool, TIMEOUT_SECONDS),
    CommandHook::silent("stop", Trigger::TurnEnd, TIMEOUT_SECONDS),
    CommandHook::silent("subagentStop", Trigger::SubagentEnd, TIMEOUT_SECONDS),
    CommandHook::silent("preCompact", Trigger::BeforeCompaction, TIMEOUT_SECONDS),
    CommandHook::silent("sessionEnd", Trigger::SessionEnd, TIMEOUT_SECONDS),
];

const TOOLS: Tools = Tools {
    editing: &["Delete", "Write"],
    not_writing: &["Grep", "Read", "Task"],
};

/// `cwd` may be empty or absent.
pub fn directory(payload: &Value) -> Option<&str> {
    let cwd = payload["cwd"].as_str().filter(|cwd| !cwd.is_empty());
    cwd.or(payload["workspace_roots"][0].as_str())
}

pub fn read(payload: &Value) -> Result<Event> {
    let session_id = payload
        .get("conversation_id")
        .unwrap_or(&payload["session_id"]);
    // Only these fields are passed on. The payload also has the user's email address.
    let mut common = json!({
        "hook_event_name": payload["hook_event_name"],
        "session_id": session_id,
        "cwd": directory(payload),
        "agent_id": payload["subagent_id"],
        "agent_type": payload["subagent_type"],
    });
    for field in [
        "agent_transcript_path",
        "prompt",
        "tool_input",
        "tool_name",
        "tool_use_id",
        "transcript_path",
        "trigger",
    ] {
        common[field] = payload[field].clone();
    }
    let mut event = command_hook::read_event(HOOKS, &TOOLS, &common)?;
    event.reaches_user = event.reaches_model && event.moment != Moment::Started;
    event.window = payload["context_window_size"].as_u64();
    event.compaction_report = CompactionReport::OnlyBefore;
    Ok(event)
}
