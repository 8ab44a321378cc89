//! Gemini CLI's hook events.

use anyhow::Result;
use serde_json::Value;

use super::reader::DEFAULT_WINDOW_TOKENS;
use crate::agents::command_hook::{self, CommandHook, Trigger};
use crate::agents::event::{CompactionReport, Event, Moment};
use crate::agents::tools::Tools;

const TIMEOUT_MILLISECONDS: u64 = 120_000;

/// Neither its hooks nor its transcript give this, so it is Gemini CLI's default.
const COMPACTION_THRESHOLD: f64 = 0.5;

pub const HOOKS: &[CommandHook] = &[
    CommandHook::silent("SessionStart", Trigger::SessionStart, TIMEOUT_MILLISECONDS),
    CommandHook::heard("BeforeAgent", Trigger::Prompt, TIMEOUT_MILLISECONDS),
    CommandHook::heard("AfterTool", Trigger::AfterTool, TIMEOUT_MILLISECONDS),
    CommandHook::silent("AfterAgent", Trigger::TurnEnd, TIMEOUT_MILLISECONDS),
    CommandHook::silent(
        "PreCompress",
        Trigger::BeforeCompaction,
        TIMEOUT_MILLISECONDS,
    ),
    CommandHook::silent("SessionEnd", Trigger::SessionEnd, TIMEOUT_MILLISECONDS),
    CommandHook::silent("BeforeTool", Trigger::BeforeTool, TIMEOUT_MILLISECONDS),
];

const TOOLS: Tools = Tools {
    editing: &["replace", "write_file"],
    not_writing: &[
        "ask_user",
        "glob",
        "google_web_search",
        "grep_search",
        "invoke_agent",
        "list_directory",
        "read_file",
        "read_many_files",
        "web_fetch",
        "write_todos",
    ],
};

pub fn read(payload: &Value) -> Result<Event> {
    let mut event = command_hook::read_event(HOOKS, &TOOLS, payload)?;
    // An automatic `PreCompress` comes before every request, whether or not anything is then compressed.
    if matches!(event.moment, Moment::BeforeCompaction { manual: false }) {
        event.moment = Moment::Irrelevant;
    }
    event.window = Some(DEFAULT_WINDOW_TOKENS);
    event.window_is_guessed = true;
    event.compaction_report = CompactionReport::InTranscript;
    event.briefs_ahead_at = Some(COMPACTION_THRESHOLD);
    Ok(event)
}
