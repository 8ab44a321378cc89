//! Claude Code's transcript: one record for each block of a message, among many kinds of bookkeeping.

use serde_json::Value;

use crate::conversation::readers::{Event, Reader, messages, non_empty};
use crate::model::conversation::Memory;

pub struct ClaudeCodeReader;

impl Reader for ClaudeCodeReader {
    fn name(&self) -> &'static str {
        "claude-code"
    }

    fn recognises(&self, record: &Value) -> bool {
        let is_in_session = record["sessionId"].is_string() || record.get("parentUuid").is_some();
        // Another agent has the same chain of records, with messages of another style.
        let has_other_style =
            record["message"].get("parts").is_some() || record.get("systemPayload").is_some();
        record["type"].is_string() && is_in_session && !has_other_style
    }

    fn only_appends(&self) -> bool {
        true
    }

    fn read(&self, record: &Value, memory: &mut Memory) -> Vec<Event> {
        let message = &record["message"];
        let mut events = match record["type"].as_str() {
            Some("user") => user(record),
            Some("assistant") => messages::assistant(message, &message["content"], memory),
            Some("system") if record["subtype"] == "compact_boundary" => vec![Event::Compaction],
            _ => return Vec::new(),
        };
        if let Some(id) = non_empty(&record["sessionId"]) {
            events.push(Event::SessionId(id));
        }
        if let Some(directory) = non_empty(&record["cwd"]) {
            events.push(Event::Directory(directory));
        }
        events
    }
}

fn user(record: &Value) -> Vec<Event> {
    let content = &record["message"]["content"];
    let mut events = messages::tool_results(content);
    if is_from_a_person(record) {
        events.extend(messages::prompt(content));
    }
    events
}

/// Summaries, notifications and the echoes of commands are `user` records too. A subagent's prompt has no origin.
fn is_from_a_person(record: &Value) -> bool {
    match record["turnOrigin"].as_str() {
        Some(origin) => matches!(origin, "human" | "sdk"),
        None => record["isMeta"] != true && record["isCompactSummary"] != true,
    }
}
