//! Lists of messages in the style of OpenAI's API or of Anthropic's. One reader takes both, because a list of plain
//! text messages is both, and shows its style only with its first tool call.

use serde_json::Value;

use super::content::{is_real_prompt, non_empty, text_of};
use super::event::Event;
use super::reader::Reader;
use super::tokens::{self, UsageFields};
use crate::model::Usage;
use crate::model::conversation::Memory;
use crate::model::json::items;

/// Starts the message in which `compact` puts the summary.
pub const SUMMARY_MARKER: &str = "[SYSTEM] Summary of the conversation so far:";

/// Stands for a prompt that has only images or files.
const ATTACHMENT_PROMPT: &str = "[attachment]";

/// The model named in a message that the harness wrote in the assistant's place.
const SYNTHETIC_MODEL: &str = "<synthetic>";

const OPENAI_USAGE: UsageFields = UsageFields {
    input: "/prompt_tokens",
    output: "/completion_tokens",
    cache_read: "/prompt_tokens_details/cached_tokens",
    cache_write: None,
    thinking: "/completion_tokens_details/reasoning_tokens",
    input_includes_cache: true,
};

const ANTHROPIC_USAGE: UsageFields = UsageFields {
    input: "/input_tokens",
    output: "/output_tokens",
    cache_read: "/cache_read_input_tokens",
    cache_write: Some("/cache_creation_input_tokens"),
    thinking: "/output_tokens_details/thinking_tokens",
    input_includes_cache: false,
};

pub struct MessagesReader;

impl Reader for MessagesReader {
    fn name(&self) -> &'static str {
        "messages"
    }

    fn agent(&self) -> Option<&'static str> {
        None
    }

    fn recognises(&self, record: &Value) -> bool {
        record["role"].is_string() && !record["message"].is_object()
    }

    fn read(&self, record: &Value, memory: &mut Memory) -> Vec<Event> {
        let content = record.get("content").unwrap_or(&record["parts"]);
        match record["role"].as_str() {
            Some("system" | "developer") => vec![Event::SystemPrompt(text_of(content))],
            Some("user" | "human") => user(content),
            Some("assistant" | "model") => assistant(record, content, memory),
            Some("tool" | "function") => {
                vec![Event::result(&record["tool_call_id"], text_of(content))]
            }
            _ => Vec::from_iter(response_item(record)),
        }
    }

    fn read_envelope(&self, fields: &Value) -> Vec<Event> {
        let mut events = Vec::new();
        if let Some(model) = non_empty(&fields["model"]) {
            events.push(Event::Model(model));
        }
        let system_prompt = text_of(&fields["system"]);
        if !system_prompt.is_empty() {
            events.push(Event::SystemPrompt(system_prompt));
        }
        events
    }
}

fn user(content: &Value) -> Vec<Event> {
    if text_of(content).starts_with(SUMMARY_MARKER) {
        return vec![Event::Compaction];
    }
    let mut events = tool_results(content);
    events.extend(prompt(content));
    events
}

/// The tool results in the content of a user's message.
pub fn tool_results(content: &Value) -> Vec<Event> {
    items(content)
        .iter()
        .filter(|block| block["type"] == "tool_result")
        .map(|block| Event::result(&block["tool_use_id"], text_of(&block["content"])))
        .collect()
}

/// The prompt in the content of a user's message, without the text that a harness added.
pub fn prompt(content: &Value) -> Option<Event> {
    let blocks = items(content);
    if !blocks.is_empty() && blocks.iter().all(is_attachment) {
        return Some(Event::Prompt(ATTACHMENT_PROMPT.to_owned()));
    }
    let mut texts: Vec<&str> = match content.as_str() {
        Some(text) => vec![text],
        None => blocks
            .iter()
            .filter_map(|block| block["text"].as_str())
            .collect(),
    };
    texts.retain(|text| is_real_prompt(text));
    if texts.is_empty() {
        return None;
    }
    Some(Event::Prompt(texts.join("\n")))
}

fn is_attachment(block: &Value) -> bool {
    block["text"].is_null() && block["type"] != "tool_result"
}

/// The text, tool calls, model and tokens of an assistant's message.
pub fn assistant(message: &Value, content: &Value, memory: &mut Memory) -> Vec<Event> {
    let mut events = Vec::new();
    events.extend(Event::say(text_of(content)));
    for block in items(content) {
        if block["type"] == "tool_use" {
            events.push(Event::call(&block["id"], &block["name"], &block["input"]));
        }
    }
    for call in items(&message["tool_calls"]) {
        let function = &call["function"];
        events.push(Event::call(
            &call["id"],
            &function["name"],
            &function["arguments"],
        ));
    }
    // OpenAI's older form has one call, with no id.
    let function = &message["function_call"];
    if function.is_object() {
        events.push(Event::call(
            &Value::Null,
            &function["name"],
            &function["arguments"],
        ));
    }
    if let Some(model) = non_empty(&message["model"])
        && model != SYNTHETIC_MODEL
    {
        events.push(Event::Model(model));
    }
    let usage = read_usage(&message["usage"]);
    events.extend(tokens::count(memory, message["id"].as_str(), usage));
    events
}

/// A tool call or result of OpenAI's Responses API.
pub fn response_item(item: &Value) -> Option<Event> {
    let id = &item["call_id"];
    let event = match item["type"].as_str()? {
        "function_call" => Event::call(id, &item["name"], &item["arguments"]),
        "custom_tool_call" => Event::call(id, &item["name"], &item["input"]),
        "local_shell_call" => Event::call(id, &"shell".into(), &item["action"]),
        "function_call_output" | "custom_tool_call_output" => {
            Event::result(id, text_of(&item["output"]))
        }
        _ => return None,
    };
    Some(event)
}

fn read_usage(counts: &Value) -> Usage {
    if counts.get("prompt_tokens").is_some() {
        OPENAI_USAGE.read(counts)
    } else {
        ANTHROPIC_USAGE.read(counts)
    }
}
