//! Getting text out of the content of a message.

use serde_json::Value;

use crate::model::json;

/// How text starts that a harness puts in the user's place.
const SYNTHETIC_PREFIXES: [&str; 8] = [
    "[SYSTEM",
    "<system-reminder>",
    "<session_context>",
    "<task-notification>",
    "<command-name>",
    "<command-message>",
    "<local-command-",
    "[Request interrupted",
];

/// Whether text in the user's place was typed by a person, not put there by the harness.
pub fn is_real_prompt(text: &str) -> bool {
    let text = text.trim_start();
    let is_synthetic = SYNTHETIC_PREFIXES
        .iter()
        .any(|prefix| text.starts_with(prefix));
    !text.is_empty() && !is_synthetic
}

/// The text of content that is a string or a list of parts, without the model's reasoning.
pub fn text_of(content: &Value) -> String {
    if let Some(text) = content.as_str() {
        return text.to_owned();
    }
    let mut texts = Vec::new();
    for part in json::items(content) {
        if part["thought"] != true
            && let Some(text) = part.as_str().or(part["text"].as_str())
        {
            texts.push(text);
        }
    }
    texts.join("\n")
}

/// `value`, if it is a string that is not empty.
pub fn non_empty(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        _ => None,
    }
}
