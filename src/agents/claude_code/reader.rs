//! Claude Code's transcript: one record for each block of a message, among many kinds of bookkeeping.

use serde_json::Value;

use super::queue;
use crate::conversation::readers::{
    Event, Reader, element, is_real_prompt, messages, non_empty, text_of,
};
use crate::model::conversation::Memory;
use crate::model::text::clip;

/// The transcript is not a subagent's own.
const MAIN_CHAIN: &str = "main chain";
/// Older versions mark a summary only by its first words.
const SUMMARY_START: &str = "This session is being continued from a previous conversation";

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
        if record["type"] == "queue-operation" {
            queue::follow(record, memory);
            return Vec::new();
        }
        if record["isSidechain"] == false {
            memory.seen.insert(MAIN_CHAIN.to_owned());
        } else if record["isSidechain"] == true && memory.seen.contains(MAIN_CHAIN) {
            return spent_by_subagent(record, memory);
        }
        let is_compaction = record["subtype"] == "compact_boundary";
        // A compaction has no parent, and is no new start.
        let parent = if is_compaction {
            None
        } else {
            record.get("parentUuid")
        };
        let mut events = Vec::from_iter(Event::link(&record["uuid"], parent));
        let message = &record["message"];
        match record["type"].as_str() {
            Some("user") => events.extend(user(record, memory)),
            Some("assistant") if message["model"] == "<synthetic>" => {}
            Some("assistant") => {
                events.extend(held_command(memory));
                events.extend(queue::take_delivered(memory));
                events.extend(messages::assistant(message, &message["content"], memory));
            }
            Some("attachment") => events.extend(queue::attached(&record["attachment"], memory)),
            Some("system") if is_compaction => {
                memory.state.clear();
                let first_kept = &record["compactMetadata"]["preservedSegment"]["headUuid"];
                events.extend(non_empty(first_kept).map(Event::KeptFrom));
                events.push(Event::Compaction);
            }
            Some("system") if record["subtype"] == "local_command" => memory.state.clear(),
            _ => return events,
        }
        if let Some(id) = non_empty(&record["sessionId"]) {
            events.push(Event::SessionId(id));
        }
        if let Some(directory) = non_empty(&record["cwd"]) {
            events.push(Event::Directory(directory));
        }
        events
    }
}

/// Older versions write a subagent's records among those of the main conversation.
fn spent_by_subagent(record: &Value, memory: &mut Memory) -> Vec<Event> {
    let mut events = messages::assistant(&record["message"], &Value::Null, memory);
    events.retain(|event| matches!(event, Event::Spent(_)));
    events
}

fn user(record: &Value, memory: &mut Memory) -> Vec<Event> {
    let content = &record["message"]["content"];
    let mut events = messages::tool_results(content);
    let text = text_of(content);
    let text = text.trim_start();
    if record["isMeta"] == true && is_real_prompt(text) {
        // This is what a command stands for, on its way to the model.
        events.extend(held_command(memory));
    }
    memory.state.clear();
    if record["isCompactSummary"] == true || text.starts_with(SUMMARY_START) {
        events.push(Event::Summary(text.to_owned()));
    }
    if !is_from_a_person(record) {
        return events;
    }
    match typed_command(text) {
        Some(command) if text.starts_with("<command-message>") => {
            events.push(Event::Prompt(command));
        }
        // A command such as /model starts this way and never reaches the model. The next record tells.
        Some(command) => memory.state = clip(&command, queue::MAX_HELD_SIZE).into_owned(),
        None => events.extend(messages::prompt(content)),
    }
    events
}

/// A slash command, as it was typed.
fn typed_command(text: &str) -> Option<String> {
    if !text.starts_with("<command-") {
        return None;
    }
    let name = element(text, "command-name")?.trim_start_matches('/');
    let arguments = element(text, "command-args").unwrap_or_default();
    Some(format!("/{name} {arguments}").trim_end().to_owned())
}

fn held_command(memory: &mut Memory) -> Option<Event> {
    let command = std::mem::take(&mut memory.state);
    if command.is_empty() {
        return None;
    }
    Some(Event::Prompt(command))
}

/// Summaries, notifications and the echoes of commands are `user` records too. A subagent's prompt has no origin.
fn is_from_a_person(record: &Value) -> bool {
    if record["isMeta"] == true || record["isCompactSummary"] == true {
        return false;
    }
    let origin = record["turnOrigin"].as_str();
    origin.is_none_or(|origin| matches!(origin, "human" | "sdk"))
}
