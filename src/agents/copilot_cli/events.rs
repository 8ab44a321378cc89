//! Copilot CLI's hook events.
//!
//! Its own hooks get fields in camel case, and no name of the event. Claude Code's hooks, which it also runs, get that
//! agent's names. The first form is turned into the second, so that both are read alike.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use super::writer::transcript_path;
use crate::agents::command_hook::{self, CommandHook, Trigger};
use crate::agents::event::{CompactionReport, Event, Moment, TranscriptSource};
use crate::agents::late_records::{self, Awaited};
use crate::agents::tools::Tools;

const TIMEOUT_SECONDS: u64 = 120;

pub const HOOKS: &[CommandHook] = &[
    CommandHook::silent("sessionStart", Trigger::SessionStart, TIMEOUT_SECONDS),
    CommandHook::heard("userPromptSubmitted", Trigger::Prompt, TIMEOUT_SECONDS),
    CommandHook::silent("preToolUse", Trigger::BeforeTool, TIMEOUT_SECONDS),
    CommandHook::heard("postToolUse", Trigger::AfterTool, TIMEOUT_SECONDS),
    CommandHook::silent("postToolUseFailure", Trigger::AfterTool, TIMEOUT_SECONDS),
    CommandHook::silent("agentStop", Trigger::TurnEnd, TIMEOUT_SECONDS),
    CommandHook::silent("preCompact", Trigger::BeforeCompaction, TIMEOUT_SECONDS),
    CommandHook::silent("sessionEnd", Trigger::SessionEnd, TIMEOUT_SECONDS),
];

/// One event: the field that shows which it is, its own name, and Claude Code's. The first that fits counts.
struct Spelling {
    field: &'static str,
    name: &'static str,
    claude_name: &'static str,
}

const fn spelling(field: &'static str, name: &'static str, claude_name: &'static str) -> Spelling {
    Spelling {
        field,
        name,
        claude_name,
    }
}

const SPELLINGS: [Spelling; 10] = [
    spelling("agentName", "subagentStop", "SubagentStop"),
    spelling("transformedPrompt", "userPromptTransformed", ""),
    spelling("toolResult", "postToolUse", "PostToolUse"),
    spelling("error", "postToolUseFailure", "PostToolUseFailure"),
    spelling("toolName", "preToolUse", "PreToolUse"),
    spelling("stopReason", "agentStop", "Stop"),
    spelling("prompt", "userPromptSubmitted", "UserPromptSubmit"),
    spelling("trigger", "preCompact", "PreCompact"),
    spelling("source", "sessionStart", "SessionStart"),
    spelling("reason", "sessionEnd", "SessionEnd"),
];

/// It gives Claude Code's hooks that agent's names for them.
const TOOLS: Tools = Tools {
    editing: &["Edit", "Write", "apply_patch", "create", "edit"],
    not_writing: &[
        "Agent",
        "Glob",
        "Grep",
        "Read",
        "ask_user",
        "fetch_copilot_cli_documentation",
        "glob",
        "grep",
        "list_agents",
        "list_bash",
        "skill",
        "task",
        "view",
        "web_fetch",
    ],
};

pub fn read(payload: &Value, home: Option<PathBuf>) -> Result<Event> {
    let field = |own: &str, claudes: &str| payload.get(own).unwrap_or(&payload[claudes]).clone();
    // A subagent has a session id of its own, and writes to its parent's transcript.
    let mut session_id = field("parentAgentId", "parent_agent_id");
    if session_id.is_null() {
        session_id = field("sessionId", "session_id");
    }
    let mut transcript = field("transcriptPath", "transcript_path");
    if transcript.is_null()
        && let Some(path) = home.and_then(|home| transcript_path(&home, session_id.as_str()?))
    {
        transcript = path.to_string_lossy().into();
    }
    let mut arguments = field("toolArgs", "tool_input");
    // Earlier versions send the arguments as JSON in a string.
    if let Some(Ok(object)) = arguments.as_str().map(serde_json::from_str) {
        arguments = object;
    }
    let common = json!({
        "hook_event_name": event_name(payload),
        "session_id": session_id,
        "agent_id": field("agentId", "agent_id"),
        "transcript_path": transcript,
        "tool_name": field("toolName", "tool_name"),
        "tool_input": arguments,
        "cwd": payload["cwd"],
        "prompt": payload["prompt"],
        "source": payload["source"],
        "trigger": payload["trigger"],
    });
    let mut event = command_hook::read_event(HOOKS, &TOOLS, &common)?;
    if event.moment == Moment::TurnEnded && event.subagent.is_some() {
        event.moment = Moment::SubagentEnded;
    }
    event.compaction_report = CompactionReport::InTranscript;
    Ok(event)
}

fn event_name(payload: &Value) -> &'static str {
    let fits = |spelling: &&Spelling| match payload["hook_event_name"].as_str() {
        Some(name) => name == spelling.claude_name || name == spelling.name,
        None => payload.get(spelling.field).is_some(),
    };
    let found = SPELLINGS.iter().find(fits);
    found.map_or("unknown", |spelling| spelling.name)
}

/// The transcript is written in the background, and records the start of each hook. So it is whole once it has that.
pub fn wait_for_answer(payload: &Value, event: &Event) {
    if !matches!(event.moment, Moment::TurnEnded | Moment::Ended) {
        return;
    }
    let Some(started) = payload["timestamp"].as_i64() else {
        return;
    };
    let is_recent = |record: &Value| {
        let time = record["timestamp"].as_str().unwrap_or_default();
        OffsetDateTime::parse(time, &Rfc3339)
            .is_ok_and(|time| time.unix_timestamp_nanos() / 1_000_000 >= i128::from(started))
    };
    for transcript in &event.transcripts {
        if let TranscriptSource::File(path) = &transcript.source {
            late_records::wait(&Awaited {
                transcript: path,
                may_be_missing: true,
                answer_size: 0,
                is_message: |record| record["timestamp"].is_string(),
                is_answer: &is_recent,
            });
        }
    }
}
