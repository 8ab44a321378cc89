//! Codex's rollout file. It has each message twice, as the model sees it and as the screen shows it; only the
//! second kind tells a person's prompt from injected text.

use serde_json::Value;

use crate::conversation::readers::{
    Event, Reader, is_real_prompt, messages, owned, said, text_of, usage_at,
};
use crate::model::conversation::Memory;

pub struct CodexReader;

impl Reader for CodexReader {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn recognises(&self, record: &Value) -> bool {
        record["payload"].is_object()
            && matches!(
                record["type"].as_str(),
                Some("session_meta" | "response_item" | "event_msg")
            )
    }

    fn only_appends(&self) -> bool {
        true
    }

    fn read(&self, record: &Value, memory: &mut Memory) -> Vec<Event> {
        let payload = &record["payload"];
        match record["type"].as_str() {
            Some("session_meta") => {
                let prompt = owned(&payload["base_instructions"]["text"]).map(Event::SystemPrompt);
                let identity = [
                    owned(&payload["id"]).map(Event::SessionId),
                    owned(&payload["cwd"]).map(Event::Directory),
                ];
                identity.into_iter().chain([prompt]).flatten().collect()
            }
            Some("turn_context") => owned(&payload["model"])
                .map(Event::Model)
                .into_iter()
                .collect(),
            Some("event_msg") => shown(payload),
            Some("response_item") => messages::response_item(payload).into_iter().collect(),
            // `token_count` events are cumulative and repeat; these come once for each response.
            Some("token_usage_record") => {
                let (read, write) = ("/cached_input_tokens", "/cache_write_input_tokens");
                let usage = usage_at(
                    &payload["usage"],
                    [
                        "/input_tokens",
                        "/output_tokens",
                        read,
                        write,
                        "/reasoning_output_tokens",
                    ],
                    true,
                );
                memory.count(payload["response_id"].as_str(), usage)
            }
            Some("compacted") => vec![Event::Compaction],
            _ => Vec::new(),
        }
    }
}

fn shown(event: &Value) -> Vec<Event> {
    let prompt = |text: String| is_real_prompt(&text).then_some(Event::Prompt(text));
    let item = &event["item"];
    let found = match (event["type"].as_str(), item["type"].as_str()) {
        (Some("item_completed"), Some("UserMessage")) => prompt(text_of(&item["content"])),
        (Some("item_completed"), Some("AgentMessage")) => said(text_of(&item["content"])),
        (Some("user_message"), _) => prompt(text_of(&event["message"])),
        (Some("agent_message"), _) => said(text_of(&event["message"])),
        (Some("thread_settings_applied" | "task_started"), _) => Some(Event::Boundary),
        _ => None,
    };
    found
        .into_iter()
        .chain(event["model_context_window"].as_u64().map(Event::Window))
        .collect()
}
