//! Gemini CLI's log of operations. A message recurs under its id as it grows, and a compaction has no mark of its
//! own: it is a change of session id, a summary in the user's place, a fixed reply, and the kept messages again.

use serde_json::Value;

use crate::conversation::readers::{
    Event, Reader, call, is_real_prompt, owned, result, said, text_of, usage_at,
};
use crate::model::conversation::Memory;
use crate::model::json::items;
use crate::model::text::clip;

/// The session id was just set, as on a resume and before a compaction.
const SWITCHED: &str = "switched";
/// Followed by the text of a user message that the next record will show to be a prompt or a summary.
const HOLDING: &str = "holding ";
/// Kept messages are being written again under new ids.
const REPEATING: &str = "repeating";

const ACKNOWLEDGEMENT: &str = "Got it. Thanks for the additional context!";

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
        let (state, kind) = (std::mem::take(&mut memory.state), record["type"].as_str());
        let mut events = Vec::new();
        if let Some(held) = state.strip_prefix(HOLDING) {
            if kind == Some("gemini") && text_of(&record["content"]) == ACKNOWLEDGEMENT {
                memory.state = REPEATING.to_owned();
                return vec![Event::Compaction];
            }
            events.push(Event::Prompt(held.to_owned()));
        }
        match kind {
            Some(_) if state == REPEATING && !record["tokens"].is_object() => memory.state = state,
            Some("user") => match prompt(record) {
                Some(text) if state == SWITCHED => {
                    memory.state = format!("{HOLDING}{}", clip(&text, 64 << 10))
                }
                Some(text) => events.push(Event::Prompt(text)),
                None => events.extend(results(record)),
            },
            Some("gemini") => events.extend(response(record, memory)),
            _ if record["$set"]["sessionId"].is_string() => {
                memory.state = SWITCHED.to_owned();
                events.push(Event::Boundary);
                events.extend(owned(&record["$set"]["sessionId"]).map(Event::SessionId));
            }
            _ => events.extend(owned(&record["sessionId"]).map(Event::SessionId)),
        }
        events
    }

    fn read_envelope(&self, fields: &Value) -> Vec<Event> {
        owned(&fields["sessionId"])
            .map(Event::SessionId)
            .into_iter()
            .collect()
    }
}

/// What was typed, without what hooks added to it.
fn prompt(record: &Value) -> Option<String> {
    let mut text = text_of(
        record
            .get("displayContent")
            .filter(|shown| !shown.is_null())
            .unwrap_or(&record["content"]),
    );
    while let Some((before, rest)) = text.split_once("<hook_context>")
        && let Some((_, after)) = rest.split_once("</hook_context>")
    {
        text = format!("{before}{after}");
    }
    (is_real_prompt(&text) && results(record).next().is_none()).then(|| text.trim().to_owned())
}

fn results(record: &Value) -> impl Iterator<Item = Event> {
    items(&record["content"])
        .iter()
        .filter_map(|part| part.get("functionResponse"))
        .map(|reply| {
            result(
                &reply["id"],
                owned(&reply["response"]["output"])
                    .unwrap_or_else(|| reply["response"].to_string()),
            )
        })
}

fn response(record: &Value, memory: &mut Memory) -> Vec<Event> {
    let id = record["id"].as_str().unwrap_or_default();
    let seen = memory.response(id);
    let mut events = Vec::from_iter(said(text_of(&record["content"])).filter(|_| !seen.said));
    seen.said |= !events.is_empty();
    let calls = items(&record["toolCalls"]);
    events.extend(
        calls
            .iter()
            .skip(seen.calls)
            .map(|tool| call(&tool["id"], &tool["name"], &tool["args"])),
    );
    seen.calls = seen.calls.max(calls.len());
    events.extend(owned(&record["model"]).map(Event::Model));
    events.extend(memory.count(
        Some(id),
        usage_at(
            &record["tokens"],
            ["/input", "/output", "/cached", "/none", "/thoughts"],
            true,
        ),
    ));
    events
}
