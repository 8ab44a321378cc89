//! Qwen Code's transcript: a chain of records, whose messages are in the style of Gemini's API.

use serde_json::Value;

use crate::conversation::readers::tokens::{self, UsageFields};
use crate::conversation::readers::{
    Event, Reader, block_events, is_real_prompt, non_empty, text_of,
};
use crate::model::conversation::Memory;
use crate::model::json::items;

const USAGE: UsageFields = UsageFields {
    input: "/promptTokenCount",
    output: "/candidatesTokenCount",
    cache_read: "/cachedContentTokenCount",
    cache_write: None,
    thinking: "/thoughtsTokenCount",
    input_includes_cache: true,
};

pub struct QwenCodeReader;

impl Reader for QwenCodeReader {
    fn name(&self) -> &'static str {
        "qwen-code"
    }

    fn recognises(&self, record: &Value) -> bool {
        let has_its_fields =
            record["message"]["parts"].is_array() || record["systemPayload"].is_object();
        record["sessionId"].is_string() && has_its_fields
    }

    fn only_appends(&self) -> bool {
        true
    }

    fn read(&self, record: &Value, memory: &mut Memory) -> Vec<Event> {
        let parts = &record["message"]["parts"];
        let mut events = Vec::from_iter(Event::link(&record["uuid"], record.get("parentUuid")));
        match record["type"].as_str() {
            Some("user") => events.extend(prompt(record).map(Event::Prompt)),
            Some("assistant") => events.extend(assistant(record, memory)),
            Some("tool_result") => events.extend(items(parts).iter().flat_map(block_events)),
            Some("system") if record["subtype"] == "chat_compression" => {
                let summary = &record["systemPayload"]["compressedHistory"][0]["parts"];
                events.push(Event::Compaction);
                events.push(Event::Summary(text_of(summary)));
            }
            _ => return events,
        }
        events.extend(non_empty(&record["sessionId"]).map(Event::SessionId));
        events.extend(non_empty(&record["cwd"]).map(Event::Directory));
        events
    }
}

/// What was typed, without what hooks added to it.
fn prompt(record: &Value) -> Option<String> {
    if record["provenance"]
        .as_str()
        .is_some_and(|origin| origin != "real_user")
    {
        return None;
    }
    let shown = non_empty(&record["systemPayload"]["displayText"]);
    let text = shown.unwrap_or_else(|| text_of(&record["message"]["parts"]));
    is_real_prompt(&text).then_some(text)
}

fn assistant(record: &Value, memory: &mut Memory) -> Vec<Event> {
    let parts = &record["message"]["parts"];
    let mut events = Vec::from_iter(Event::say(text_of(parts)));
    events.extend(items(parts).iter().flat_map(block_events));
    events.extend(non_empty(&record["model"]).map(Event::Model));
    events.extend(record["contextWindowSize"].as_u64().map(Event::Window));
    events.extend(tokens::count(
        memory,
        None,
        USAGE.read(&record["usageMetadata"]),
    ));
    events
}
