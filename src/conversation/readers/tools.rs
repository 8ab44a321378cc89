//! Describing tool calls.

use serde_json::Value;

use crate::model::text::one_line;

/// The arguments that may name a call's target, the most telling first.
const TARGET_FIELDS: [&str; 11] = [
    "file_path",
    "filePath",
    "path",
    "notebook_path",
    "command",
    "cmd",
    "pattern",
    "url",
    "query",
    "description",
    "prompt",
];

/// What comes before the name of a file in the input of the `apply_patch` tool.
const PATCH_HEADERS: [&str; 3] = ["*** Add File: ", "*** Update File: ", "*** Delete File: "];

const MAX_TARGET_LENGTH: usize = 200;
const MAX_TOOL_NAME_LENGTH: usize = 100;
const MAX_LISTED_TOOLS: usize = 100;

/// What a tool call works on: its file, command or query. It is whole, so that it can still be redacted.
pub fn target_of(input: &Value) -> Option<String> {
    let target = match input.as_str() {
        Some(text) => text,
        None => TARGET_FIELDS
            .iter()
            .find_map(|field| input[field].as_str())?,
    };
    Some(patched_file(target).unwrap_or(target).to_owned())
}

fn patched_file(patch: &str) -> Option<&str> {
    let (_, rest) = PATCH_HEADERS
        .iter()
        .find_map(|header| patch.split_once(header))?;
    // In a patch that is quoted within a command, the line ends with an escape.
    rest.split(['\n', '\\']).next()
}

/// A target on one short line. Redact it first: a credential that is cut in half is not recognised.
pub fn short_target(target: &str) -> String {
    one_line(target, MAX_TARGET_LENGTH)
}

/// The name of a tool on one short line. Redact it first.
pub fn short_tool_name(name: &str) -> String {
    one_line(name, MAX_TOOL_NAME_LENGTH)
}

/// Adds a tool's short name to `tools`, unless it is there already or the list is full.
pub fn list_tool(tools: &mut Vec<String>, name: &str) {
    let name = short_tool_name(name);
    if tools.len() < MAX_LISTED_TOOLS && !tools.contains(&name) {
        tools.push(name);
    }
}

/// A tool call's arguments for reading: one to a line, with strings as they are.
pub fn arguments_text(input: &Value) -> String {
    match input {
        Value::Null => String::new(),
        Value::Object(fields) => {
            let mut lines = Vec::new();
            for (key, value) in fields {
                lines.push(format!("{key}: {}", unquoted(value).trim_end()));
            }
            lines.join("\n")
        }
        other => unquoted(other),
    }
}

fn unquoted(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
