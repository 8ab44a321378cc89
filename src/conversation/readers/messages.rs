//! Lists of messages in the style of OpenAI's API or of Anthropic's. One reader takes both, because a list of plain
//! text messages is both, and shows its style only with its first tool call.

use serde_json::Value;

use super::{Event, Reader, call, is_real_prompt, owned, result, said, text_of, usage_at};
use crate::model::Usage;
use crate::model::conversation::Memory;
use crate::model::json::items;

/// Starts the message in which `compact` puts the summary.
pub const SUMMARY_MARKER: &str = "[SYSTEM] Summary of the conversation so far:";

pub struct Messages;

impl Reader for Messages {
    fn name(&self) -> &'static str {
        "messages"
    }

    fn agent(&self) -> Option<&'static str> {
        None
    }

    fn recognises(&self, record: &Value) -> bool {
        record["role"].is_string()
    }

    fn read(&self, record: &Value, memory: &mut Memory) -> Vec<Event> {
        let content = record.get("content").unwrap_or(&record["parts"]);
        match (record["role"].as_str(), record["type"].as_str()) {
            (Some("system" | "developer"), _) => vec![Event::SystemPrompt(text_of(content))],
            (Some("user" | "human"), _) if text_of(content).starts_with(SUMMARY_MARKER) => {
                vec![Event::Compaction]
            }
            (Some("user" | "human"), _) => user(content, true),
            (Some("assistant" | "model"), _) => assistant(record, content, memory),
            (Some("tool" | "function"), _) => {
                vec![result(&record["tool_call_id"], text_of(content))]
            }
            (_, Some(_)) => response_item(record).into_iter().collect(),
            _ => Vec::new(),
        }
    }

    fn read_envelope(&self, fields: &Value) -> Vec<Event> {
        let system = Some(text_of(&fields["system"])).filter(|prompt| !prompt.is_empty());
        owned(&fields["model"])
            .map(Event::Model)
            .into_iter()
            .chain(system.map(Event::SystemPrompt))
            .collect()
    }
}

/// Tool results, then the prompt if there is one and the record `may_prompt`.
pub fn user(content: &Value, may_prompt: bool) -> Vec<Event> {
    let blocks = items(content);
    let results = blocks.iter().filter(|block| block["type"] == "tool_result");
    let mut events: Vec<Event> = results
        .map(|block| result(&block["tool_use_id"], text_of(&block["content"])))
        .collect();
    let texts = content
        .as_str()
        .into_iter()
        .chain(blocks.iter().filter_map(|block| block["text"].as_str()));
    let prompt = texts
        .filter(|text| is_real_prompt(text))
        .collect::<Vec<_>>()
        .join("\n");
    let only_attachments = events.is_empty()
        && !blocks.is_empty()
        && blocks.iter().all(|block| block["text"].is_null());
    if may_prompt && (!prompt.is_empty() || only_attachments) {
        events.push(Event::Prompt(if only_attachments {
            "[attachment]".to_owned()
        } else {
            prompt
        }));
    }
    events
}

pub fn assistant(message: &Value, content: &Value, memory: &mut Memory) -> Vec<Event> {
    let mut events = Vec::from_iter(said(text_of(content)));
    let blocks = items(content)
        .iter()
        .filter(|block| block["type"] == "tool_use");
    events.extend(blocks.map(|block| call(&block["id"], &block["name"], &block["input"])));
    for tool in items(&message["tool_calls"]) {
        events.push(call(
            &tool["id"],
            &tool["function"]["name"],
            &tool["function"]["arguments"],
        ));
    }
    if let Some(function) = message
        .get("function_call")
        .filter(|function| function.is_object())
    {
        events.push(call(
            &Value::Null,
            &function["name"],
            &function["arguments"],
        ));
    }
    events.extend(
        owned(&message["model"])
            .filter(|model| model != "<synthetic>")
            .map(Event::Model),
    );
    events.extend(memory.count(message["id"].as_str(), usage(&message["usage"])));
    events
}

/// A tool call or result of OpenAI's Responses API.
pub fn response_item(item: &Value) -> Option<Event> {
    match item["type"].as_str()? {
        "function_call" => Some(call(&item["call_id"], &item["name"], &item["arguments"])),
        "custom_tool_call" => Some(call(&item["call_id"], &item["name"], &item["input"])),
        "local_shell_call" => Some(call(&item["call_id"], &"shell".into(), &item["action"])),
        "function_call_output" | "custom_tool_call_output" => {
            Some(result(&item["call_id"], text_of(&item["output"])))
        }
        _ => None,
    }
}

fn usage(counts: &Value) -> Usage {
    if counts.get("prompt_tokens").is_some() {
        let (cached, thinking) = (
            "/prompt_tokens_details/cached_tokens",
            "/completion_tokens_details/reasoning_tokens",
        );
        return usage_at(
            counts,
            [
                "/prompt_tokens",
                "/completion_tokens",
                cached,
                "/none",
                thinking,
            ],
            true,
        );
    }
    let (read, write) = ("/cache_read_input_tokens", "/cache_creation_input_tokens");
    usage_at(
        counts,
        [
            "/input_tokens",
            "/output_tokens",
            read,
            write,
            "/output_tokens_details/thinking_tokens",
        ],
        false,
    )
}
