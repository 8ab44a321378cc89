//! Which files a call of an agent's tool may write.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::event::ToolCall;
use super::shell_targets;
use crate::conversation::readers::target_of;

/// The arguments in which an editing tool names its file.
const FILE_FIELDS: [&str; 4] = ["file_path", "filePath", "notebook_path", "path"];
/// The arguments in which a shell tool takes its script, and the directory to run it in.
const SCRIPT_FIELDS: [&str; 2] = ["command", "cmd"];
const DIRECTORY_FIELDS: [&str; 4] = ["workdir", "directory", "dir_path", "working_directory"];
/// The arguments in which an editing tool takes a patch.
const PATCH_FIELDS: [&str; 2] = ["command", "patchText"];
const PATCH_HEADERS: [&str; 4] = [
    "*** Add File: ",
    "*** Update File: ",
    "*** Delete File: ",
    "*** Move to: ",
];

/// What is known of one agent's tools. A tool that is in neither list may write anything.
pub struct Tools {
    /// They write only the files that their arguments name.
    pub editing: &'static [&'static str],
    /// They write nothing. One that starts a subagent is among them, since the subagent's tools have their own hooks.
    pub not_writing: &'static [&'static str],
}

/// A tool call as a hook's payload gives it. Text that the agent does not give is empty.
pub struct RawCall<'a> {
    pub name: &'a str,
    pub id: &'a str,
    pub input: &'a Value,
    /// The directory that relative paths start from.
    pub directory: &'a str,
}

impl Tools {
    pub fn read_call(&self, raw: &RawCall) -> ToolCall {
        let writes_only = self.files_written_by(raw);
        ToolCall {
            name: raw.name.to_owned(),
            id: id_of(raw),
            target: target_of(raw.input),
            places: writes_only.clone().unwrap_or_else(|| shell_places(raw)),
            writes_only,
        }
    }

    fn files_written_by(&self, raw: &RawCall) -> Option<Vec<PathBuf>> {
        if self.not_writing.contains(&raw.name) {
            return Some(Vec::new());
        }
        if !self.editing.contains(&raw.name) {
            return None;
        }
        let named = named_files(raw.input);
        // The arguments have a form that is not known here, so nothing can be ruled out.
        if named.is_empty() {
            return None;
        }
        let directory = Path::new(raw.directory);
        Some(named.iter().map(|file| directory.join(file)).collect())
    }
}

fn shell_places(raw: &RawCall) -> Vec<PathBuf> {
    let text = |field: &&str| raw.input[*field].as_str();
    let Some(script) = SCRIPT_FIELDS.iter().find_map(text) else {
        return Vec::new();
    };
    let directory = DIRECTORY_FIELDS.iter().find_map(text).unwrap_or_default();
    shell_targets::of(script, &Path::new(raw.directory).join(directory))
}

/// An agent that gives no id passes the same arguments to both hooks.
fn id_of(raw: &RawCall) -> String {
    let text = if raw.id.is_empty() {
        format!("{} {}", raw.name, raw.input)
    } else {
        raw.id.to_owned()
    };
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(text.as_bytes()))
}

fn named_files(input: &Value) -> Vec<&str> {
    let texts = |field: &&str| input[*field].as_str();
    let mut files: Vec<&str> = FILE_FIELDS.iter().filter_map(texts).collect();
    for patch in PATCH_FIELDS.iter().filter_map(texts).chain(input.as_str()) {
        files.extend(patch.lines().filter_map(file_in_header));
    }
    files
}

fn file_in_header(line: &str) -> Option<&str> {
    let mut headers = PATCH_HEADERS.iter();
    headers.find_map(|header| line.trim().strip_prefix(header))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const TOOLS: Tools = Tools {
        editing: &["edit"],
        not_writing: &["read"],
    };

    fn written(name: &str, input: Value) -> Option<Vec<PathBuf>> {
        let raw = RawCall {
            name,
            id: "",
            input: &input,
            directory: "/p",
        };
        TOOLS.read_call(&raw).writes_only
    }

    #[test]
    fn a_patch_names_every_file_that_it_touches() {
        let patch = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n+*** Add File: no\n*** Delete File: /q/c\r\n";
        let expected = ["/p/a", "/p/b", "/q/c"].map(PathBuf::from);
        assert_eq!(
            written("edit", json!({"command": patch})).unwrap(),
            expected
        );
    }

    #[test]
    fn only_a_known_tool_with_known_arguments_is_limited() {
        assert_eq!(written("read", json!({"file_path": "a"})), Some(vec![]));
        assert_eq!(written("other", json!({"file_path": "a"})), None);
        assert_eq!(written("edit", json!({"where": "a"})), None);
    }
}
