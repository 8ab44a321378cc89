//! What `opencode export` prints: messages, each with its `info` and its `parts`.

use serde_json::Value;

use crate::conversation::readers::{
    Event, Reader, call, is_real_prompt, owned, result, said, text_of, usage_at,
};
use crate::model::conversation::Memory;
use crate::model::json::items;

pub struct OpencodeReader;

impl Reader for OpencodeReader {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn recognises(&self, record: &Value) -> bool {
        record["info"]["role"].is_string() && record["parts"].is_array()
    }

    fn revises_records(&self) -> bool {
        true
    }

    fn read(&self, record: &Value, memory: &mut Memory) -> Vec<Event> {
        let (info, parts) = (&record["info"], items(&record["parts"]));
        if info["role"] == "user" {
            let compaction = parts.iter().any(|part| part["type"] == "compaction");
            return Vec::from_iter(if compaction {
                Some(Event::Compaction)
            } else {
                prompt(parts).map(Event::Prompt)
            });
        }
        let mut events = Vec::new();
        // The summary of a compaction is not an answer.
        for part in parts.iter().filter(|_| info["summary"] != true) {
            match part["type"].as_str() {
                Some("text") => events.extend(said(text_of(&part["text"]))),
                Some("tool") => {
                    let state = &part["state"];
                    events.push(call(&part["callID"], &part["tool"], &state["input"]));
                    events.extend(
                        owned(&state["output"])
                            .or(owned(&state["error"]))
                            .map(|text| result(&part["callID"], text)),
                    );
                }
                _ => {}
            }
        }
        events.extend(owned(&info["modelID"]).map(Event::Model));
        let usage = usage_at(
            &info["tokens"],
            [
                "/input",
                "/output",
                "/cache/read",
                "/cache/write",
                "/reasoning",
            ],
            false,
        );
        events.extend(memory.count(None, usage));
        events
    }

    fn read_envelope(&self, fields: &Value) -> Vec<Event> {
        let info = &fields["info"];
        [
            owned(&info["id"]).map(Event::SessionId),
            owned(&info["directory"]).map(Event::Directory),
        ]
        .into_iter()
        .flatten()
        .collect()
    }
}

/// `opencode run` wraps a prompt in quotes.
pub fn prompt(parts: &[Value]) -> Option<String> {
    let typed = parts
        .iter()
        .filter(|part| part["type"] == "text" && part["synthetic"] != true);
    let text = typed
        .filter_map(|part| part["text"].as_str())
        .collect::<Vec<_>>()
        .join("\n");
    let unquoted = text
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    let unquoted = unquoted
        .filter(|inner| !inner.replace("\\\"", "").contains('"'))
        .map(|inner| inner.replace("\\\"", "\""));
    Some(unquoted.unwrap_or(text)).filter(|text| is_real_prompt(text))
}
