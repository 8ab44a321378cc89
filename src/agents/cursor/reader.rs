//! Cursor's transcript: a role and a message on each line, with no ids, times or tokens.

use serde_json::Value;

use crate::conversation::readers::{Event, Reader, messages, text_of};
use crate::model::conversation::Memory;

pub struct CursorReader;

impl Reader for CursorReader {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn recognises(&self, record: &Value) -> bool {
        record["role"].is_string() && record["message"].get("content").is_some()
    }

    fn only_appends(&self) -> bool {
        true
    }

    fn read(&self, record: &Value, memory: &mut Memory) -> Vec<Event> {
        let message = &record["message"];
        let content = &message["content"];
        match record["role"].as_str() {
            Some("user") => {
                let mut events = messages::tool_results(content);
                events.extend(query_in(content).or_else(|| messages::prompt(content)));
                events
            }
            Some("assistant") => messages::assistant(message, content, memory),
            _ => Vec::new(),
        }
    }
}

/// The rest of the message is what the editor has added.
fn query_in(content: &Value) -> Option<Event> {
    let text = text_of(content);
    let (_, rest) = text.split_once("<user_query>")?;
    let (query, _) = rest.rsplit_once("</user_query>")?;
    Some(Event::Prompt(query.trim().to_owned()))
}
