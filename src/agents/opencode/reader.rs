//! What `opencode export` prints: messages, each with its `info` and its `parts`.

use serde_json::Value;

use crate::conversation::readers::tokens::{self, UsageFields};
use crate::conversation::readers::{Event, Reader, is_real_prompt, non_empty, text_of};
use crate::model::conversation::Memory;
use crate::model::json::items;

const USAGE: UsageFields = UsageFields {
    input: "/input",
    output: "/output",
    cache_read: "/cache/read",
    cache_write: Some("/cache/write"),
    thinking: "/reasoning",
    input_includes_cache: false,
};

/// An id starts with the time, so this one comes before any of opencode's own.
pub const CARRIED_ID_START: &str = "msg_0000ca";

const ESCAPED_QUOTE: &str = "\\\"";

/// The records do not show which of the two agents wrote them.
pub struct OpencodeReader {
    pub name: &'static str,
}

impl Reader for OpencodeReader {
    fn name(&self) -> &'static str {
        self.name
    }

    fn recognises(&self, record: &Value) -> bool {
        record["info"]["role"].is_string() && record["parts"].is_array()
    }

    /// opencode drops the fields that it does not know, and keeps ids.
    fn is_carried(&self, record: &Value) -> bool {
        let id = record["info"]["id"].as_str();
        id.is_some_and(|id| id.starts_with(CARRIED_ID_START))
    }

    fn revises_records(&self) -> bool {
        true
    }

    fn read(&self, record: &Value, memory: &mut Memory) -> Vec<Event> {
        let info = &record["info"];
        let parts = items(&record["parts"]);
        let mut events = Vec::from_iter(non_empty(&info["id"]).map(Event::Mark));
        if info["role"] == "user" {
            events.extend(user(parts));
            return events;
        }
        if info["summary"] == true {
            events.push(Event::Summary(text_of(&record["parts"])));
        } else {
            events.extend(parts.iter().flat_map(assistant_part));
        }
        if let Some(model) = non_empty(&info["modelID"]) {
            events.push(Event::Model(model));
        }
        let usage = USAGE.read(&info["tokens"]);
        events.extend(tokens::count(memory, None, usage));
        events
    }

    fn read_envelope(&self, fields: &Value) -> Vec<Event> {
        let info = &fields["info"];
        let mut events = Vec::new();
        if let Some(id) = non_empty(&info["id"]) {
            events.push(Event::SessionId(id));
        }
        if let Some(directory) = non_empty(&info["directory"]) {
            events.push(Event::Directory(directory));
        }
        events
    }
}

fn user(parts: &[Value]) -> Vec<Event> {
    let Some(compaction) = parts.iter().find(|part| part["type"] == "compaction") else {
        return Vec::from_iter(prompt(parts).map(Event::Prompt));
    };
    let mut events = Vec::from_iter(non_empty(&compaction["tail_start_id"]).map(Event::KeptFrom));
    events.push(Event::Compaction);
    events
}

fn assistant_part(part: &Value) -> Vec<Event> {
    match part["type"].as_str() {
        Some("text") => Vec::from_iter(Event::say(text_of(&part["text"]))),
        Some("tool") => tool_part(part),
        _ => Vec::new(),
    }
}

/// A call, and its result if it has ended.
fn tool_part(part: &Value) -> Vec<Event> {
    let id = &part["callID"];
    let state = &part["state"];
    let mut events = vec![Event::call(id, &part["tool"], &state["input"])];
    if let Some(text) = non_empty(&state["output"]).or_else(|| non_empty(&state["error"])) {
        events.push(Event::result(id, text));
    }
    events
}

/// What a person typed in the parts of a user's message.
pub fn prompt(parts: &[Value]) -> Option<String> {
    let typed: Vec<&str> = parts
        .iter()
        .filter(|part| part["type"] == "text" && part["synthetic"] != true)
        .filter_map(|part| part["text"].as_str())
        .collect();
    let text = typed.join("\n");
    let text = unquote(&text).unwrap_or(text);
    if !is_real_prompt(&text) {
        return None;
    }
    Some(text)
}

/// `opencode run` wraps a prompt in quotes. `None` unless `text` is one quoted string.
fn unquote(text: &str) -> Option<String> {
    let inner = text.strip_prefix('"')?.strip_suffix('"')?;
    if inner.replace(ESCAPED_QUOTE, "").contains('"') {
        return None;
    }
    Some(inner.replace(ESCAPED_QUOTE, "\""))
}
