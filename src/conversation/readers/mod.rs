//! One reader for each transcript format, all giving the same events.
//!
//! A reader only interprets. Every record is stored, whether or not any reader knows its kind.

pub mod messages;

use serde_json::Value;

use crate::model::conversation::{Counted, Memory};
use crate::model::{Usage, json, text};
pub use messages::SUMMARY_MARKER;

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// What a person asked, which starts a turn.
    Prompt(String),
    /// What the assistant said. The last of a turn, with no call after it, is the answer.
    Say(String),
    Call {
        id: String,
        name: String,
        input: Value,
    },
    Result {
        id: String,
        text: String,
    },
    /// Tokens that have not been counted before.
    Spent(Usage),
    /// The tokens that a request filled the context window with.
    Request(u64),
    Window(u64),
    Compaction,
    /// This record begins to prepare a turn or a compaction, so a finished turn ends before it.
    Boundary,
    Model(String),
    SystemPrompt(String),
    SessionId(String),
    Directory(String),
}

pub trait Reader: Sync {
    /// The name that notes store.
    fn name(&self) -> &'static str;

    /// The agent that writes this format.
    fn agent(&self) -> Option<&'static str> {
        Some(self.name())
    }

    fn recognises(&self, record: &Value) -> bool;

    fn read(&self, record: &Value, memory: &mut Memory) -> Vec<Event>;

    /// Reads the fields of a JSON document other than its records.
    fn read_envelope(&self, _fields: &Value) -> Vec<Event> {
        Vec::new()
    }

    /// Whether the agent never changes what it has written to the file.
    fn only_appends(&self) -> bool {
        false
    }

    /// Whether the agent updates recent records in the ordinary course of a turn.
    fn revises_records(&self) -> bool {
        false
    }
}

pub static FALLBACK: &dyn Reader = &messages::Messages;

pub struct Readers {
    readers: Vec<&'static dyn Reader>,
}

impl Readers {
    pub fn new(agents: impl IntoIterator<Item = &'static dyn Reader>) -> Self {
        let mut readers = vec![FALLBACK];
        readers.extend(agents);
        Self { readers }
    }

    pub fn named(&self, format: &str) -> &'static dyn Reader {
        let mut readers = self.readers.iter().copied();
        readers
            .find(|reader| reader.name() == format)
            .unwrap_or(FALLBACK)
    }

    pub fn recognising(&self, record: &Value) -> Option<&'static dyn Reader> {
        let mut readers = self.readers.iter().copied();
        readers.find(|reader| reader.recognises(record))
    }
}

/// Whether text in the user's place was typed by a person, not put there by the harness.
pub fn is_real_prompt(text: &str) -> bool {
    const SYNTHETIC: [&str; 8] = [
        "[SYSTEM",
        "<system-reminder>",
        "<session_context>",
        "<task-notification>",
        "<command-name>",
        "<command-message>",
        "<local-command-",
        "[Request interrupted",
    ];
    let text = text.trim_start();
    !text.is_empty() && !SYNTHETIC.iter().any(|start| text.starts_with(start))
}

/// What a tool call works on: its file, command or query.
pub fn target_of(input: &Value) -> Option<String> {
    const FIELDS: [&str; 11] = [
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
    let target = input
        .as_str()
        .or_else(|| FIELDS.iter().find_map(|field| input[field].as_str()))?;
    let patched = ["*** Add File: ", "*** Update File: ", "*** Delete File: "]
        .iter()
        .find_map(|mark| target.split_once(mark));
    let target = patched
        .and_then(|(_, rest)| rest.split(['\n', '\\']).next())
        .unwrap_or(target);
    Some(target.to_owned())
}

/// A target on one short line. Redact it first: a credential that is cut in half is not recognised.
pub fn short_target(target: &str) -> String {
    text::one_line(target, 200)
}

pub fn list_tool(tools: &mut Vec<String>, name: &str) {
    let name = text::one_line(name, 100);
    if !tools.contains(&name) && tools.len() < 100 {
        tools.push(name);
    }
}

/// A tool call's arguments for reading: one to a line, with strings as they are.
pub fn arguments_text(input: &Value) -> String {
    let plain = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    match input {
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| format!("{key}: {}", plain(value).trim_end()))
            .collect::<Vec<_>>()
            .join("\n"),
        Value::Null => String::new(),
        other => plain(other),
    }
}

/// The text of content that is a string or a list of parts.
pub fn text_of(content: &Value) -> String {
    let parts = json::items(content)
        .iter()
        .filter(|part| part["thought"] != true);
    let texts = parts.filter_map(|part| part.as_str().or(part["text"].as_str()));
    content
        .as_str()
        .into_iter()
        .chain(texts)
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn owned(value: &Value) -> Option<String> {
    value
        .as_str()
        .filter(|text| !text.is_empty())
        .map(str::to_owned)
}

pub fn said(text: String) -> Option<Event> {
    (!text.trim().is_empty()).then_some(Event::Say(text))
}

/// Arguments may be an object, or JSON in a string.
pub fn call(id: &Value, name: &Value, arguments: &Value) -> Event {
    let parsed = arguments
        .as_str()
        .and_then(|text| json::parse::<Value>(text.as_bytes()).ok())
        .filter(Value::is_object);
    let name = owned(name).unwrap_or_else(|| "tool".to_owned());
    Event::Call {
        id: owned(id).unwrap_or_default(),
        name,
        input: parsed.unwrap_or_else(|| arguments.clone()),
    }
}

pub fn result(id: &Value, text: String) -> Event {
    Event::Result {
        id: owned(id).unwrap_or_default(),
        text,
    }
}

/// Pointers to `input`, `output`, `cache_read`, `cache_write` and `thinking`, and whether `input` includes the cache.
pub fn usage_at(counts: &Value, pointers: [&str; 5], input_includes_cache: bool) -> Usage {
    let [input, output, read, write, thinking] =
        pointers.map(|at| counts.pointer(at).and_then(json::whole_number).unwrap_or(0));
    let input = if input_includes_cache {
        input.saturating_sub(read).saturating_sub(write)
    } else {
        input
    };
    Usage::of([
        ("input", input),
        ("output", output),
        ("cache_read", read),
        ("cache_write", write),
        ("thinking", thinking),
    ])
}

fn spent(usage: Usage, counted: &Usage) -> Vec<Event> {
    if usage.is_empty() {
        Vec::new()
    } else {
        vec![
            Event::Request(usage.prompt_tokens()),
            Event::Spent(usage.beyond(counted)),
        ]
    }
}

impl Memory {
    /// What has been counted of the response `id`.
    pub fn response(&mut self, id: &str) -> &mut Counted {
        const REMEMBERED: usize = 4;
        let id = text::one_line(id, 100);
        let at = self
            .responses
            .iter()
            .position(|known| known.id == id)
            .unwrap_or_else(|| {
                self.responses
                    .drain(..self.responses.len().saturating_sub(REMEMBERED - 1));
                self.responses.push(Counted {
                    id,
                    ..Counted::default()
                });
                self.responses.len() - 1
            });
        &mut self.responses[at]
    }

    /// Counts a response's tokens once, however often it is written.
    pub fn count(&mut self, id: Option<&str>, usage: Usage) -> Vec<Event> {
        let Some(id) = id.filter(|_| !usage.is_empty()) else {
            return spent(usage, &Usage::default());
        };
        let counted = &mut self.response(id).usage;
        let events = spent(usage.clone(), counted);
        *counted = counted.plus(&usage.beyond(counted));
        events
    }
}
