//! Which files an object of a record is about. The agents and the providers' APIs use much the same fields for this.

use serde_json::Value;

use super::commands::Effects;
use super::scope::{Extent, Scope, Selection};
use super::scripts;
use crate::model::json;
use crate::model::text::shell_word;

const PATH_FIELDS: [&str; 17] = [
    "file_path",
    "filePath",
    "filepath",
    "path",
    "paths",
    "absolute_path",
    "target_file",
    "filename",
    "file_name",
    "fileName",
    "file_paths",
    "files",
    "relative_path",
    "file",
    "glob",
    "include",
    "include_pattern",
];
pub const COMMAND_FIELDS: [&str; 4] = ["command", "commands", "cmd", "script"];
pub const ARGUMENT_FIELDS: [&str; 5] = ["input", "args", "arguments", "action", "tool_input"];
const DIRECTORY_FIELDS: [&str; 4] = ["cwd", "workdir", "working_directory", "dir_path"];
const CALL_ID_FIELDS: [&str; 7] = [
    "tool_use_id",
    "tool_call_id",
    "call_id",
    "source_call_id",
    "toolUseId",
    "toolCallId",
    "callID",
];

/// The id of a call. It is empty if there is none.
pub fn id_of_call(call: &Value) -> &str {
    // An item of OpenAI's Responses API has an `id` beside that of its call.
    let id = named_call(call).or(call["id"].as_str());
    id.unwrap_or_default()
}

/// The id of the call that `object` is the result of, if it is a result.
pub fn answered_call(object: &Value) -> Option<&str> {
    if let Some(id) = named_call(object) {
        return Some(id);
    }
    if matches!(object["role"].as_str(), Some("tool" | "function")) {
        return Some("");
    }
    // Gemini's API gives a result the `id` of its call, if that has one.
    let is_response = object["name"].is_string() && object["response"].is_object();
    is_response.then(|| id_of_call(object))
}

fn named_call(object: &Value) -> Option<&str> {
    let mut ids = CALL_ID_FIELDS.iter().map(|field| &object[field]);
    ids.find_map(Value::as_str)
}

/// The arguments, if `object` is a call of a tool.
pub fn arguments(object: &Value) -> Option<&Value> {
    let call = object.get("function").unwrap_or(object);
    let mut arguments = ARGUMENT_FIELDS.iter().map(|field| &call[field]);
    arguments.find(|value| value.is_object() || value.is_string())
}

/// `selection` in the directory that `object` names, if it names one.
pub fn in_its_directory<'a>(object: &Value, selection: &Selection<'a>) -> Selection<'a> {
    let mut directories = DIRECTORY_FIELDS.iter().map(|field| &object[field]);
    match directories.find_map(Value::as_str) {
        Some(directory) => selection.in_directory(directory),
        None => selection.clone(),
    }
}

/// The scope of a call with these arguments, and of its result.
pub fn scope_of_call(arguments: &Value, selection: &Selection) -> Option<Scope> {
    let Some(text) = arguments.as_str() else {
        return scope_of(arguments, &in_its_directory(arguments, selection));
    };
    if let Ok(object @ Value::Object(_)) = json::parse(text.as_bytes()) {
        return scope_of_call(&object, selection);
    }
    if !scripts::is_script(text) {
        return Effects::of(text, selection).scope();
    }
    let mut effects = Effects::default();
    for literal in scripts::literals(text) {
        effects.add_files_of(Effects::of(&literal.text, selection));
    }
    effects.scope()
}

/// The scope that the object's own fields give it, by a path or a command.
pub fn scope_of(object: &Value, selection: &Selection) -> Option<Scope> {
    let mut paths = Vec::new();
    for field in PATH_FIELDS {
        paths.extend(strings(&object[field]).filter_map(|path| selection.select(path)));
    }
    if !paths.is_empty() {
        return Some(Scope {
            paths: paths.into(),
            extent: Extent::Everything,
        });
    }
    let mut effects = Effects::default();
    for field in COMMAND_FIELDS {
        for script in scripts_in(&object[field]) {
            effects.add_files_of(Effects::of(&script, selection));
        }
    }
    effects.scope()
}

/// A command may be a script, a list of scripts, or the words of one, such as `["bash", "-lc", SCRIPT]`.
fn scripts_in(command: &Value) -> Vec<String> {
    let words: Vec<&str> = strings(command).collect();
    match words.as_slice() {
        [] => Vec::new(),
        [_, option, script]
            if option.starts_with('-') && option.ends_with('c') && script.contains(' ') =>
        {
            vec![(*script).to_owned()]
        }
        [first, ..] if command.is_string() || first.contains(' ') => {
            words.into_iter().map(str::to_owned).collect()
        }
        _ => vec![Vec::from_iter(words.into_iter().map(shell_word)).join(" ")],
    }
}

/// A string, or the strings of an array.
fn strings(value: &Value) -> impl Iterator<Item = &str> {
    let items = json::items(value).iter().filter_map(Value::as_str);
    value.as_str().into_iter().chain(items)
}
