//! Codex's hook events.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::forks;
use crate::agents::command_hook::{self, CommandHook, Trigger};
use crate::agents::event::{Event, Moment, subagent_name};
use crate::agents::tools::Tools;

const TIMEOUT_SECONDS: u64 = 120;
const EXIT_TIMEOUT_SECONDS: u64 = 3;

pub const HOOKS: &[CommandHook] = &[
    CommandHook::heard("SessionStart", Trigger::SessionStart, TIMEOUT_SECONDS),
    CommandHook::heard("UserPromptSubmit", Trigger::Prompt, TIMEOUT_SECONDS),
    CommandHook::heard("PostToolUse", Trigger::AfterTool, TIMEOUT_SECONDS),
    CommandHook::silent("Stop", Trigger::TurnEnd, TIMEOUT_SECONDS),
    CommandHook::silent("SubagentStop", Trigger::SubagentEnd, TIMEOUT_SECONDS),
    CommandHook::silent("PreCompact", Trigger::BeforeCompaction, TIMEOUT_SECONDS),
    CommandHook::silent("SessionEnd", Trigger::SessionEnd, EXIT_TIMEOUT_SECONDS),
    CommandHook::silent("PreToolUse", Trigger::BeforeTool, TIMEOUT_SECONDS),
];

const TOOLS: Tools = Tools {
    editing: &["apply_patch"],
    not_writing: &[
        "collaborationspawn_agent",
        "request_user_input",
        "spawn_agent",
        "update_plan",
        "view_image",
    ],
};

pub fn read(payload: &Value) -> Result<Event> {
    let mut event = command_hook::read_event(HOOKS, &TOOLS, payload)?;
    // The hook before a tool stores no transcript, so it need not read one.
    if matches!(event.moment, Moment::BeforeTool(_)) {
        return Ok(event);
    }
    // Until a subagent stops, the `transcript_path` of its events is its own transcript, not the main one.
    if let Some(subagent) = payload["agent_id"].as_str()
        && !payload["agent_transcript_path"].is_string()
        && let [transcript] = event.transcripts.as_mut_slice()
    {
        transcript.name = subagent_name(subagent);
    } else if let Some(rollout) = payload["transcript_path"].as_str() {
        forks::add_bases(&mut event, Path::new(rollout));
    }
    Ok(event)
}
