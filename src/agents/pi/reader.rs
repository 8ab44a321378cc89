//! pi's session file: a header, then a tree of entries, each of which names its parent.

use serde_json::Value;

use crate::conversation::readers::tokens::{self, UsageFields};
use crate::conversation::readers::{Event, Reader, messages, non_empty, text_of};
use crate::model::conversation::Memory;
use crate::model::json::items;

const USAGE: UsageFields = UsageFields {
    input: "/input",
    output: "/output",
    cache_read: "/cacheRead",
    cache_write: Some("/cacheWrite"),
    thinking: "/reasoning",
    input_includes_cache: false,
};

pub struct PiReader;

impl Reader for PiReader {
    fn name(&self) -> &'static str {
        "pi"
    }

    fn recognises(&self, record: &Value) -> bool {
        record["type"] == "session" && record["id"].is_string() && record["cwd"].is_string()
    }

    fn only_appends(&self) -> bool {
        true
    }

    fn read(&self, record: &Value, memory: &mut Memory) -> Vec<Event> {
        if record["type"] == "session" {
            let id = non_empty(&record["id"]).map(Event::SessionId);
            let directory = non_empty(&record["cwd"]).map(Event::Directory);
            return id.into_iter().chain(directory).collect();
        }
        let mut events = Vec::from_iter(Event::link(&record["id"], record.get("parentId")));
        match record["type"].as_str() {
            Some("message") => events.extend(message(&record["message"], memory)),
            Some("compaction") => {
                events.push(Event::Spent(USAGE.read(&record["usage"])));
                events.extend(non_empty(&record["firstKeptEntryId"]).map(Event::KeptFrom));
                events.push(Event::Compaction);
                events.push(Event::Summary(text_of(&record["summary"])));
            }
            _ => {}
        }
        events
    }
}

fn message(message: &Value, memory: &mut Memory) -> Vec<Event> {
    let content = &message["content"];
    match message["role"].as_str() {
        Some("user") => Vec::from_iter(messages::prompt(content)),
        Some("assistant") => assistant(message, memory),
        Some("toolResult") => vec![Event::result(&message["toolCallId"], text_of(content))],
        _ => Vec::new(),
    }
}

fn assistant(message: &Value, memory: &mut Memory) -> Vec<Event> {
    let content = &message["content"];
    let mut events = Vec::from_iter(Event::say(text_of(content)));
    for block in items(content) {
        if block["type"] == "toolCall" {
            events.push(Event::call(
                &block["id"],
                &block["name"],
                &block["arguments"],
            ));
        }
    }
    events.extend(non_empty(&message["model"]).map(Event::Model));
    events.extend(tokens::count(memory, None, USAGE.read(&message["usage"])));
    events
}
