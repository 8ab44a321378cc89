//! Lists of messages for a provider's API or a framework. One reader takes every style, because a list of plain text
//! messages is in several, and shows which only with its first tool call.

use serde_json::Value;

use super::blocks::{block_events, has_result};
use super::content::{non_empty, text_of, text_of_parts, typed_text};
use super::event::Event;
use super::reader::Reader;
use super::tokens;
use super::usage::usage_of;
use crate::model::conversation::Memory;
use crate::model::json::items;

/// Starts the message in which `compact` puts the summary.
pub const SUMMARY_MARKER: &str = "[SYSTEM] Summary of the conversation so far:";

/// Stands for a prompt that has only images or files.
const ATTACHMENT_PROMPT: &str = "[attachment]";

/// The model named in a message that the harness wrote in the assistant's place.
const SYNTHETIC_MODEL: &str = "<synthetic>";

/// The assistant's reply to a summary, for providers that need the two sides to take turns.
pub const ACKNOWLEDGEMENT: &str = "[SYSTEM] Understood.";

const MODEL_POINTERS: [&str; 4] = [
    "/model",
    "/modelVersion",
    "/response_metadata/model_name",
    "/response_metadata/model",
];

const SYSTEM_PROMPT_POINTERS: [&str; 3] = ["/system", "/instructions", "/systemInstruction/parts"];

/// Who a message is from.
#[derive(Clone, Copy, PartialEq)]
pub enum Speaker {
    System,
    User,
    Assistant,
    Tool,
}

impl Speaker {
    /// LangChain gives a type or the name of a class in place of a role.
    pub fn of(record: &Value) -> Option<Self> {
        let class = items(&record["id"]).last().unwrap_or(&Value::Null);
        let names = [&fields_of(record)["role"], class, &record["type"]];
        let name = names.into_iter().find_map(Value::as_str)?;
        let name = name.trim().trim_end_matches("Chunk");
        match name.trim_end_matches("Message").to_lowercase().as_str() {
            "system" | "developer" => Some(Self::System),
            "user" | "human" => Some(Self::User),
            "assistant" | "model" | "ai" => Some(Self::Assistant),
            "tool" | "function" => Some(Self::Tool),
            _ => None,
        }
    }
}

/// The name of the field in which LangChain has wrapped a message's own fields, if it has.
pub fn wrapper_of(record: &Value) -> Option<&'static str> {
    let holds_message = |name: &&str| record[*name].get("content").is_some();
    ["kwargs", "data"].into_iter().find(holds_message)
}

fn fields_of(record: &Value) -> &Value {
    wrapper_of(record).map_or(record, |name| &record[name])
}

/// The name of the field that has a message's text or blocks. Where there are both, `content` is only the text.
pub fn content_field(message: &Value) -> &'static str {
    if message["parts"].is_array() {
        return "parts";
    }
    "content"
}

pub struct MessagesReader;

impl Reader for MessagesReader {
    fn name(&self) -> &'static str {
        "messages"
    }

    fn agent(&self) -> Option<&'static str> {
        None
    }

    fn recognises(&self, record: &Value) -> bool {
        let is_langchains = record["type"] == "human" || record["lc"].is_number();
        is_langchains || (record["role"].is_string() && !record["message"].is_object())
    }

    fn read(&self, record: &Value, memory: &mut Memory) -> Vec<Event> {
        let message = fields_of(record);
        let content = &message[content_field(message)];
        match Speaker::of(record) {
            Some(Speaker::System) => vec![Event::SystemPrompt(text_of(content))],
            Some(Speaker::User) => user(content),
            Some(Speaker::Assistant) if text_of(content) == ACKNOWLEDGEMENT => Vec::new(),
            Some(Speaker::Assistant) => assistant(message, content, memory),
            Some(Speaker::Tool) if items(content).iter().any(has_result) => tool_results(content),
            Some(Speaker::Tool) => vec![Event::result(&message["tool_call_id"], text_of(content))],
            None => {
                let mut events = Vec::from_iter(response_item(record));
                events.extend(tokens::count(memory, None, usage_of(record)));
                events
            }
        }
    }

    fn read_envelope(&self, fields: &Value) -> Vec<Event> {
        let mut events = Vec::new();
        let model = non_empty(&fields["model"]).or_else(|| non_empty(&fields["modelId"]));
        events.extend(model.map(Event::Model));
        let system_prompt = SYSTEM_PROMPT_POINTERS
            .iter()
            .filter_map(|pointer| fields.pointer(pointer).map(text_of))
            .find(|text| !text.is_empty());
        events.extend(system_prompt.map(Event::SystemPrompt));
        events
    }
}

fn user(content: &Value) -> Vec<Event> {
    if let Some(summary) = text_of(content).strip_prefix(SUMMARY_MARKER) {
        return vec![Event::Compaction, Event::Summary(summary.trim().to_owned())];
    }
    let mut events = tool_results(content);
    events.extend(prompt(content));
    events
}

/// The tool results in the content of a user's message.
pub fn tool_results(content: &Value) -> Vec<Event> {
    items(content).iter().flat_map(block_events).collect()
}

/// The prompt in the content of a user's message, without the text that a harness added.
pub fn prompt(content: &Value) -> Option<Event> {
    let blocks = items(content);
    if !blocks.is_empty() && blocks.iter().all(is_attachment) {
        return Some(Event::Prompt(ATTACHMENT_PROMPT.to_owned()));
    }
    let texts: Vec<&str> = match content.as_str() {
        Some(text) => vec![text],
        None => blocks
            .iter()
            .filter_map(|block| block["text"].as_str())
            .collect(),
    };
    let texts: Vec<&str> = texts.into_iter().filter_map(typed_text).collect();
    if texts.is_empty() {
        return None;
    }
    Some(Event::Prompt(texts.join("\n")))
}

fn is_attachment(block: &Value) -> bool {
    block["text"].is_null() && block["cachePoint"].is_null() && !has_result(block)
}

/// The text, tool calls, model and tokens of an assistant's message.
pub fn assistant(message: &Value, content: &Value, memory: &mut Memory) -> Vec<Event> {
    if message["model"] == SYNTHETIC_MODEL {
        return Vec::new();
    }
    let mut events = Vec::new();
    if content.is_string() {
        events.extend(Event::say(text_of(content)));
    }
    // Text answers only if it follows a result, as it can where the provider has run the tool.
    for blocks in items(content).split_inclusive(has_result) {
        events.extend(Event::say(text_of_parts(blocks)));
        events.extend(blocks.iter().flat_map(block_events));
    }
    for call in listed_calls(message) {
        // LangChain lists a call that is among the blocks too.
        if !events.iter().any(|event| is_same_call(event, &call)) {
            events.push(call);
        }
    }
    let model = MODEL_POINTERS
        .iter()
        .find_map(|pointer| non_empty(message.pointer(pointer)?));
    events.extend(model.map(Event::Model));
    let usage = usage_of(message);
    events.extend(tokens::count(memory, message["id"].as_str(), usage));
    events
}

/// The calls that a message has beside its content.
fn listed_calls(message: &Value) -> Vec<Event> {
    let mut calls = Vec::new();
    for call in items(&message["tool_calls"]) {
        let tool = call.get("function").or(call.get("custom")).unwrap_or(call);
        let arguments = ["arguments", "args", "input"]
            .iter()
            .find_map(|name| tool.get(name));
        let arguments = arguments.unwrap_or(&Value::Null);
        calls.push(Event::call(&call["id"], &tool["name"], arguments));
    }
    // OpenAI's older form has one call, with no id.
    let function = &message["function_call"];
    if function.is_object() {
        calls.push(Event::call(
            &Value::Null,
            &function["name"],
            &function["arguments"],
        ));
    }
    calls
}

fn is_same_call(one: &Event, other: &Event) -> bool {
    match (one, other) {
        (
            Event::Call { id, name, .. },
            Event::Call {
                id: other_id,
                name: other_name,
                ..
            },
        ) => !id.is_empty() && id == other_id && name == other_name,
        _ => false,
    }
}

/// A tool call or result of OpenAI's Responses API.
pub fn response_item(item: &Value) -> Option<Event> {
    let id = item.get("call_id").unwrap_or(&item["id"]);
    let kind = item["type"].as_str()?;
    if kind.ends_with("_call_output") {
        return Some(Event::result(id, text_of(&item["output"])));
    }
    // The provider's own tools have no name but the one in their type.
    let name_in_kind = match kind.strip_suffix("_call")? {
        "local_shell" => Value::from("shell"),
        name => Value::from(name),
    };
    let name = item.get("name").unwrap_or(&name_in_kind);
    let input = [
        "arguments",
        "input",
        "action",
        "operation",
        "code",
        "queries",
    ]
    .iter()
    .find_map(|field| item.get(field));
    Some(Event::call(id, name, input.unwrap_or(&Value::Null)))
}
