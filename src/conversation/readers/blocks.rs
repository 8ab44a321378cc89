//! The tool calls and results among the blocks of a message, in each provider's spelling.

use serde_json::Value;

use super::content::{non_empty, text_of};
use super::event::Event;

/// The call, the result or both that `block` holds.
pub fn block_events(block: &Value) -> Vec<Event> {
    if let Some(call) = either(block, "functionCall", "function_call") {
        return vec![Event::call(gemini_id(call), &call["name"], &call["args"])];
    }
    if let Some(reply) = either(block, "functionResponse", "function_response") {
        let response = &reply["response"];
        let text = non_empty(&response["output"]).unwrap_or_else(|| response.to_string());
        return vec![Event::result(gemini_id(reply), text)];
    }
    if let Some(call) = block.get("toolUse") {
        return vec![Event::call(
            &call["toolUseId"],
            &call["name"],
            &call["input"],
        )];
    }
    if let Some(reply) = block.get("toolResult") {
        let text = result_text(&reply["content"]);
        return vec![Event::result(&reply["toolUseId"], text)];
    }
    let kind = block["type"].as_str().unwrap_or_default();
    if kind.ends_with("tool_use") {
        return vec![Event::call(&block["id"], &block["name"], &block["input"])];
    }
    if kind == "tool_result" {
        let text = text_of(&block["content"]);
        return vec![Event::result(&block["tool_use_id"], text)];
    }
    if kind.ends_with("_tool_result") {
        let text = result_text(&block["content"]);
        return vec![Event::result(&block["tool_use_id"], text)];
    }
    vercel_events(block.get("toolInvocation").unwrap_or(block))
}

pub fn has_result(block: &Value) -> bool {
    let is_result = |event: &Event| matches!(event, Event::Result { .. });
    block_events(block).iter().any(is_result)
}

fn either<'a>(block: &'a Value, name: &str, other_name: &str) -> Option<&'a Value> {
    [name, other_name]
        .into_iter()
        .map(|name| &block[name])
        .find(|value| !value.is_null())
}

/// Gemini's calls need no id. A result then names its call's tool.
fn gemini_id(part: &Value) -> &Value {
    either(part, "id", "name").unwrap_or(&Value::Null)
}

/// The Vercel AI SDK has a part for a call and one for its result. In a message for the screen, one part has both.
fn vercel_events(part: &Value) -> Vec<Event> {
    let Some(id) = part.get("toolCallId") else {
        return Vec::new();
    };
    let kind = part["type"].as_str().unwrap_or_default();
    let mut events = Vec::new();
    if kind.starts_with("tool-approval") {
        return events;
    }
    if kind != "tool-result" {
        let name_in_kind = Value::from(kind.trim_start_matches("tool-"));
        let name = part.get("toolName").unwrap_or(&name_in_kind);
        let input = either(part, "input", "args").unwrap_or(&Value::Null);
        events.push(Event::call(id, name, input));
    }
    if let Some(output) = either(part, "output", "result").or(part.get("errorText")) {
        let text = result_text(output.get("value").unwrap_or(output));
        events.push(Event::result(id, text));
    }
    events
}

/// A result is text, or else data that is shown as JSON.
fn result_text(content: &Value) -> String {
    let text = text_of(content);
    if !text.is_empty() || content.is_string() || content.is_null() {
        return text;
    }
    content.to_string()
}
