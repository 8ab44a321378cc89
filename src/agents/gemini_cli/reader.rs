//! Gemini CLI's log of operations. A message recurs under its id as it grows, and a compaction has no mark of its
//! own: it is a change of session id, a summary in the user's place, a fixed reply, and the kept messages again.

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::conversation::readers::tokens::{self, UsageFields};
use crate::conversation::readers::{
    Event, Reader, block_events, has_result, is_real_prompt, non_empty, text_of,
};
use crate::model::conversation::Memory;
use crate::model::json::items;
use crate::model::text::clip;

/// The fixed reply to the summary of a compaction.
const ACKNOWLEDGEMENT: &str = "Got it. Thanks for the additional context!";

/// The state is stored in the note, so the text that it holds is bounded.
const MAX_HELD_SIZE: usize = 64 << 10;
const REMEMBERED_RESULTS: usize = 64;

// Neither its hooks nor its transcript give the size of the window, so these are from Gemini CLI's own table.
pub const DEFAULT_WINDOW_TOKENS: u64 = 1 << 20;
const GEMMA_4_WINDOW_TOKENS: u64 = 256_000;

const USAGE: UsageFields = UsageFields {
    input: "/input",
    output: "/output",
    cache_read: "/cached",
    cache_write: None,
    thinking: "/thoughts",
    input_includes_cache: true,
};

/// How far the latest records have gone through the steps of a compaction.
#[derive(Debug, PartialEq)]
enum State {
    Normal,
    /// The session id was just set, as on a resume and before a compaction.
    Switched,
    /// The text of a user message that the next record will show to be a prompt or a summary.
    Holding(String),
    /// Kept messages are being written again under new ids.
    Repeating,
}

impl State {
    fn from_stored(stored: &str) -> Self {
        if let Some(text) = stored.strip_prefix("holding ") {
            return Self::Holding(text.to_owned());
        }
        match stored {
            "switched" => Self::Switched,
            "repeating" => Self::Repeating,
            _ => Self::Normal,
        }
    }

    fn to_stored(&self) -> String {
        match self {
            Self::Normal => String::new(),
            Self::Switched => "switched".to_owned(),
            Self::Holding(text) => format!("holding {text}"),
            Self::Repeating => "repeating".to_owned(),
        }
    }
}

pub struct GeminiCliReader;

impl Reader for GeminiCliReader {
    fn name(&self) -> &'static str {
        "gemini-cli"
    }

    fn recognises(&self, record: &Value) -> bool {
        record["projectHash"].is_string()
            || record["$set"].is_object()
            || record["type"] == "gemini"
    }

    fn only_appends(&self) -> bool {
        true
    }

    fn read(&self, record: &Value, memory: &mut Memory) -> Vec<Event> {
        let state = State::from_stored(&memory.state);
        let mut events = Vec::new();
        let next_state = advance(state, record, memory, &mut events);
        memory.state = next_state.to_stored();
        events
    }

    fn read_envelope(&self, fields: &Value) -> Vec<Event> {
        Vec::from_iter(session_id(fields))
    }
}

/// Adds the events of `record` to `events`, and returns the state after it.
fn advance(state: State, record: &Value, memory: &mut Memory, events: &mut Vec<Event>) -> State {
    let kind = record["type"].as_str();
    if let State::Holding(text) = &state {
        if kind == Some("gemini") && text_of(&record["content"]) == ACKNOWLEDGEMENT {
            events.push(Event::Compaction);
            events.push(Event::Summary(text.clone()));
            return State::Repeating;
        }
        events.push(Event::Prompt(text.clone()));
    }
    // A message that is written again has no token counts.
    if state == State::Repeating && kind.is_some() && !record["tokens"].is_object() {
        let again = match kind {
            Some("user") => Vec::from_iter(prompt(record).map(Event::Prompt)),
            Some("gemini") => response(record, &mut Memory::default()),
            _ => Vec::new(),
        };
        events.extend(again.into_iter().map(Box::new).map(Event::Kept));
        return State::Repeating;
    }
    if kind.is_some() {
        events.extend(non_empty(&record["id"]).map(Event::Mark));
    }
    events.extend(non_empty(&record["$rewindTo"]).map(Event::RewindTo));
    match kind {
        Some("user") => match prompt(record) {
            Some(text) if state == State::Switched => {
                return State::Holding(clip(&text, MAX_HELD_SIZE).into_owned());
            }
            Some(text) => events.push(Event::Prompt(text)),
            None => events.extend(new_results(&record["content"], memory)),
        },
        Some("gemini") => events.extend(response(record, memory)),
        _ if record["$set"]["sessionId"].is_string() => {
            events.push(Event::Boundary);
            events.extend(session_id(&record["$set"]));
            return State::Switched;
        }
        _ => events.extend(session_id(record)),
    }
    State::Normal
}

fn session_id(fields: &Value) -> Option<Event> {
    non_empty(&fields["sessionId"]).map(Event::SessionId)
}

/// What was typed, without what hooks added to it.
fn prompt(record: &Value) -> Option<String> {
    let content = match &record["displayContent"] {
        Value::Null => &record["content"],
        displayed => displayed,
    };
    let mut text = text_of(content);
    while let Some((before, rest)) = text.split_once("<hook_context>")
        && let Some((_, after)) = rest.split_once("</hook_context>")
    {
        text = format!("{before}{after}");
    }
    if !is_real_prompt(&text) || items(&record["content"]).iter().any(has_result) {
        return None;
    }
    Some(text.trim().to_owned())
}

/// A result may be inside its call, in a later message, or in both.
fn new_results(parts: &Value, memory: &mut Memory) -> Vec<Event> {
    let mut events = Vec::new();
    for event in items(parts).iter().flat_map(block_events) {
        let Event::Result { id, .. } = &event else {
            continue;
        };
        let key = format!("{:x}", xxh3_64(id.as_bytes()));
        if !memory.answered.contains(&key) {
            memory.answered.push(key);
            events.push(event);
        }
    }
    let forgotten = memory.answered.len().saturating_sub(REMEMBERED_RESULTS);
    memory.answered.drain(..forgotten);
    events
}

/// What a response has gained since it was last written.
fn response(record: &Value, memory: &mut Memory) -> Vec<Event> {
    let id = record["id"].as_str().unwrap_or_default();
    let counted = tokens::counted_response(memory, id);
    let mut events = Vec::new();
    if !counted.said
        && let Some(said) = Event::say(text_of(&record["content"]))
    {
        events.push(said);
        counted.said = true;
    }
    let calls = items(&record["toolCalls"]);
    for call in calls.iter().skip(counted.calls) {
        events.push(Event::call(&call["id"], &call["name"], &call["args"]));
    }
    let is_first_call = counted.calls == 0 && !calls.is_empty();
    counted.calls = counted.calls.max(calls.len());
    if is_first_call {
        memory.answered.clear();
    }
    for call in calls {
        events.extend(new_results(&call["result"], memory));
    }
    if let Some(model) = non_empty(&record["model"]) {
        events.push(Event::Window(window_of(&model)));
        events.push(Event::Model(model));
    }
    let usage = USAGE.read(&record["tokens"]);
    events.extend(tokens::count(memory, Some(id), usage));
    events
}

fn window_of(model: &str) -> u64 {
    if model.starts_with("gemma-4") {
        return GEMMA_4_WINDOW_TOKENS;
    }
    DEFAULT_WINDOW_TOKENS
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_window_follows_the_model() {
        for (model, window) in [("gemma-4-31b-it", 256_000), ("gemini-3-pro", 1 << 20)] {
            let record = json!({"id": "1", "type": "gemini", "content": "x", "model": model});
            let events = GeminiCliReader.read(&record, &mut Memory::default());
            assert!(events.contains(&Event::Window(window)), "{model}");
        }
    }

    #[test]
    fn each_step_of_a_compaction_is_stored_as_format_1_spells_it() {
        let steps = [
            (
                json!({"$set": {"sessionId": "s"}}),
                "switched",
                vec![Event::Boundary, Event::SessionId("s".into())],
            ),
            (
                json!({"type": "user", "content": "summary"}),
                "holding summary",
                vec![],
            ),
            (
                json!({"type": "gemini", "content": ACKNOWLEDGEMENT}),
                "repeating",
                vec![Event::Compaction, Event::Summary("summary".into())],
            ),
            (
                json!({"type": "user", "content": "kept"}),
                "repeating",
                vec![Event::Kept(Box::new(Event::Prompt("kept".into())))],
            ),
            (
                json!({"type": "gemini", "content": "new", "tokens": {}}),
                "",
                vec![Event::Say("new".into())],
            ),
        ];
        let mut memory = Memory::default();
        for (record, state, events) in steps {
            assert_eq!(
                GeminiCliReader.read(&record, &mut memory),
                events,
                "{record}"
            );
            assert_eq!(memory.state, state, "{record}");
        }
    }
}
