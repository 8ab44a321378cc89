//! Claude Code's transcript: one record for each block of a message, among many kinds of bookkeeping.

use serde_json::Value;

use crate::conversation::readers::{Event, Reader, messages, owned};
use crate::model::conversation::Memory;

pub struct ClaudeCodeReader;

impl Reader for ClaudeCodeReader {
    fn name(&self) -> &'static str {
        "claude-code"
    }

    fn recognises(&self, record: &Value) -> bool {
        record["type"].is_string()
            && (record["sessionId"].is_string() || record.get("parentUuid").is_some())
    }

    fn only_appends(&self) -> bool {
        true
    }

    fn read(&self, record: &Value, memory: &mut Memory) -> Vec<Event> {
        let message = &record["message"];
        let mut events = match record["type"].as_str() {
            Some("user") => messages::user(&message["content"], is_from_a_person(record)),
            Some("assistant") => messages::assistant(message, &message["content"], memory),
            Some("system") if record["subtype"] == "compact_boundary" => vec![Event::Compaction],
            _ => return Vec::new(),
        };
        events.extend(owned(&record["sessionId"]).map(Event::SessionId));
        events.extend(owned(&record["cwd"]).map(Event::Directory));
        events
    }
}

/// Summaries, notifications and the echoes of commands are `user` records too. A subagent's prompt has no origin.
fn is_from_a_person(record: &Value) -> bool {
    match record["turnOrigin"].as_str() {
        Some(origin) => matches!(origin, "human" | "sdk"),
        None => record["isMeta"] != true && record["isCompactSummary"] != true,
    }
}
