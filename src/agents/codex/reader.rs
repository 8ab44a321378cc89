//! Codex's rollout file. It has each message twice, as the model sees it and as the screen shows it; only the
//! second kind tells a person's prompt from injected text.

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::conversation::readers::messages::{self, MessagesReader};
use crate::conversation::readers::tokens::{self, UsageFields};
use crate::conversation::readers::{Event, Reader, non_empty, text_of, typed_text};
use crate::model::conversation::Memory;

const USAGE: UsageFields = UsageFields {
    input: "/input_tokens",
    output: "/output_tokens",
    cache_read: "/cached_input_tokens",
    cache_write: Some("/cache_write_input_tokens"),
    thinking: "/reasoning_output_tokens",
    input_includes_cache: true,
};

/// The names under which the reader remembers token counts.
const TOTAL: &str = "total";
const LAST_RESPONSE: &str = "last response";
const USAGE_RECORDS: &str = "usage records";

/// Codex's editor extension puts these before what was typed.
const EDITOR_CONTEXT: &str = "# Context from my IDE setup:";
const REQUEST_HEADING: &str = "## My request for Codex:";

pub struct CodexReader;

impl Reader for CodexReader {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn recognises(&self, record: &Value) -> bool {
        let kind = record["type"].as_str();
        let has_payload = record["payload"].is_object()
            && matches!(kind, Some("session_meta" | "response_item" | "event_msg"));
        has_payload || is_bare_header(record)
    }

    fn only_appends(&self) -> bool {
        true
    }

    fn read(&self, record: &Value, memory: &mut Memory) -> Vec<Event> {
        let payload = &record["payload"];
        // The oldest versions write a header, and then the model's items as they are.
        if is_bare_header(record) {
            return session_meta(record);
        }
        if payload.is_null() {
            return MessagesReader.read(record, memory);
        }
        match record["type"].as_str() {
            Some("session_meta") => session_meta(payload),
            Some("turn_context") => Vec::from_iter(non_empty(&payload["model"]).map(Event::Model)),
            Some("event_msg") => screen_event(payload, memory),
            Some("response_item") => Vec::from_iter(messages::response_item(payload)),
            Some("token_usage_record") => usage_record(payload, memory),
            Some("compacted") => vec![
                Event::Compaction,
                Event::Summary(text_of(&payload["message"])),
            ],
            _ => Vec::new(),
        }
    }
}

fn is_bare_header(record: &Value) -> bool {
    record["id"].is_string()
        && record["timestamp"].is_string()
        && record.get("instructions").is_some()
}

/// Newer versions write one of these for each response, as well as the running total.
fn usage_record(payload: &Value, memory: &mut Memory) -> Vec<Event> {
    let usage = USAGE.read(&payload["usage"]);
    let is_first = memory.seen.insert(USAGE_RECORDS.to_owned());
    if is_first && tokens::counted_response(memory, LAST_RESPONSE).usage == usage {
        return Vec::new();
    }
    tokens::count(memory, payload["response_id"].as_str(), usage)
}

/// The running total repeats, and a fork's starts at its parent's. So a change in it counts the last response.
fn token_count(payload: &Value, memory: &mut Memory) -> Vec<Event> {
    if memory.seen.contains(USAGE_RECORDS) {
        return Vec::new();
    }
    let Some(info) = payload.get("info") else {
        // The oldest versions have only the response's own counts.
        return tokens::count(memory, None, USAGE.read(payload));
    };
    let total = USAGE.read(&info["total_token_usage"]);
    let counted = tokens::counted_response(memory, TOTAL);
    if total.is_empty() || counted.usage == total {
        return Vec::new();
    }
    counted.usage = total;
    let usage = USAGE.read(&info["last_token_usage"]);
    tokens::counted_response(memory, LAST_RESPONSE).usage = usage.clone();
    tokens::count(memory, None, usage)
}

fn session_meta(payload: &Value) -> Vec<Event> {
    let mut events = Vec::new();
    if let Some(id) = non_empty(&payload["id"]) {
        events.push(Event::SessionId(id));
    }
    if let Some(directory) = non_empty(&payload["cwd"]) {
        events.push(Event::Directory(directory));
    }
    if let Some(instructions) = non_empty(&payload["base_instructions"]["text"]) {
        events.push(Event::SystemPrompt(instructions));
    }
    events
}

/// A record of what the screen shows.
fn screen_event(payload: &Value, memory: &mut Memory) -> Vec<Event> {
    let kind = payload["type"].as_str().unwrap_or_default();
    let message = match kind {
        "item_completed" => completed_item(&payload["item"]),
        "user_message" => prompt(&payload["message"]),
        "agent_message" => Event::say(text_of(&payload["message"])),
        _ => None,
    };
    let mut events = Vec::new();
    if let Some(Event::Prompt(text) | Event::Say(text)) = &message
        && !is_shown_twice(kind, text, memory)
    {
        events.extend(message);
    }
    match kind {
        "thread_settings_applied" | "task_started" => events.push(Event::Boundary),
        "token_count" => events.extend(token_count(payload, memory)),
        "thread_rolled_back" => events.extend(payload["num_turns"].as_u64().map(Event::RewindBy)),
        _ => {}
    }
    let window = payload.get("info").unwrap_or(payload)["model_context_window"].as_u64();
    events.extend(window.map(Event::Window));
    events
}

/// Some versions write each message as two kinds of event, one after the other.
fn is_shown_twice(kind: &str, text: &str, memory: &mut Memory) -> bool {
    let hash = format!("{:x}", xxh3_64(text.as_bytes()));
    let earlier = std::mem::take(&mut memory.state);
    if let Some((earlier_kind, earlier_hash)) = earlier.split_once(' ')
        && earlier_hash == hash
        && (earlier_kind == "item_completed") != (kind == "item_completed")
    {
        return true;
    }
    memory.state = format!("{kind} {hash}");
    false
}

fn completed_item(item: &Value) -> Option<Event> {
    match item["type"].as_str()? {
        "UserMessage" => prompt(&item["content"]),
        "AgentMessage" => Event::say(text_of(&item["content"])),
        _ => None,
    }
}

fn prompt(content: &Value) -> Option<Event> {
    let text = text_of(content);
    let mut typed = text.as_str();
    if typed.trim_start().starts_with(EDITOR_CONTEXT)
        && let Some((_, request)) = typed.split_once(REQUEST_HEADING)
    {
        typed = request.trim();
    }
    Some(Event::Prompt(typed_text(typed)?.to_owned()))
}
