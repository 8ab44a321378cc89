//! Reading the token counts of a response, and counting each response once.

use serde_json::Value;

use super::event::Event;
use crate::model::conversation::{Counted, Memory};
use crate::model::{Usage, json, text};

/// How many of the latest responses are remembered.
const REMEMBERED_RESPONSES: usize = 4;
const MAX_RESPONSE_ID_LENGTH: usize = 100;

/// Where a format keeps each count, as JSON pointers.
pub struct UsageFields {
    pub input: &'static str,
    pub output: &'static str,
    pub cache_read: &'static str,
    pub cache_write: Option<&'static str>,
    pub thinking: &'static str,
    /// The format's input count includes the cached tokens, which ours leaves out.
    pub input_includes_cache: bool,
}

impl UsageFields {
    pub fn read(&self, counts: &Value) -> Usage {
        let count_at = |pointer| {
            counts
                .pointer(pointer)
                .and_then(json::whole_number)
                .unwrap_or(0)
        };
        let cache_read = count_at(self.cache_read);
        let cache_write = self.cache_write.map_or(0, count_at);
        let mut input = count_at(self.input);
        if self.input_includes_cache {
            input = input.saturating_sub(cache_read).saturating_sub(cache_write);
        }
        Usage::of([
            ("input", input),
            ("output", count_at(self.output)),
            ("cache_read", cache_read),
            ("cache_write", cache_write),
            ("thinking", count_at(self.thinking)),
        ])
    }
}

/// The events for a response's tokens. One that has an `id` is counted once, however often it is written.
pub fn count(memory: &mut Memory, id: Option<&str>, usage: Usage) -> Vec<Event> {
    if usage.is_empty() {
        return Vec::new();
    }
    let request = Event::Request(usage.prompt_tokens());
    let Some(id) = id else {
        return vec![request, Event::Spent(usage)];
    };
    let response = counted_response(memory, id);
    let uncounted = usage.beyond(&response.usage);
    response.usage = response.usage.plus(&uncounted);
    vec![request, Event::Spent(uncounted)]
}

/// What has been counted of the response `id`. A new response takes the place of the oldest one.
pub fn counted_response<'a>(memory: &'a mut Memory, id: &str) -> &'a mut Counted {
    let id = text::one_line(id, MAX_RESPONSE_ID_LENGTH);
    let responses = &mut memory.responses;
    if let Some(index) = responses.iter().position(|response| response.id == id) {
        return &mut responses[index];
    }
    responses.push(Counted {
        id,
        ..Counted::default()
    });
    let forgotten = responses.len().saturating_sub(REMEMBERED_RESPONSES);
    responses.drain(..forgotten);
    let newest = responses.len() - 1;
    &mut responses[newest]
}
