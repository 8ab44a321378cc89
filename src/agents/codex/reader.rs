//! Codex's rollout file. It has each message twice, as the model sees it and as the screen shows it; only the
//! second kind tells a person's prompt from injected text.

use serde_json::Value;

use crate::conversation::readers::tokens::{self, UsageFields};
use crate::conversation::readers::{Event, Reader, is_real_prompt, messages, non_empty, text_of};
use crate::model::conversation::Memory;

const USAGE: UsageFields = UsageFields {
    input: "/input_tokens",
    output: "/output_tokens",
    cache_read: "/cached_input_tokens",
    cache_write: Some("/cache_write_input_tokens"),
    thinking: "/reasoning_output_tokens",
    input_includes_cache: true,
};

pub struct CodexReader;

impl Reader for CodexReader {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn recognises(&self, record: &Value) -> bool {
        let kind = record["type"].as_str();
        record["payload"].is_object()
            && matches!(kind, Some("session_meta" | "response_item" | "event_msg"))
    }

    fn only_appends(&self) -> bool {
        true
    }

    fn read(&self, record: &Value, memory: &mut Memory) -> Vec<Event> {
        let payload = &record["payload"];
        match record["type"].as_str() {
            Some("session_meta") => session_meta(payload),
            Some("turn_context") => Vec::from_iter(non_empty(&payload["model"]).map(Event::Model)),
            Some("event_msg") => screen_event(payload),
            Some("response_item") => Vec::from_iter(messages::response_item(payload)),
            // `token_count` events are cumulative and repeat; these come once for each response.
            Some("token_usage_record") => {
                let usage = USAGE.read(&payload["usage"]);
                tokens::count(memory, payload["response_id"].as_str(), usage)
            }
            Some("compacted") => vec![Event::Compaction],
            _ => Vec::new(),
        }
    }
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
fn screen_event(payload: &Value) -> Vec<Event> {
    let mut events = Vec::new();
    match payload["type"].as_str() {
        Some("item_completed") => events.extend(completed_item(&payload["item"])),
        Some("user_message") => events.extend(prompt(&payload["message"])),
        Some("agent_message") => events.extend(Event::say(text_of(&payload["message"]))),
        Some("thread_settings_applied" | "task_started") => events.push(Event::Boundary),
        _ => {}
    }
    if let Some(window) = payload["model_context_window"].as_u64() {
        events.push(Event::Window(window));
    }
    events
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
    if !is_real_prompt(&text) {
        return None;
    }
    Some(Event::Prompt(text))
}
