//! Trajectories in the Agent Trajectory Interchange Format (ATIF). Each step is a record.

use serde_json::Value;

use super::content::{non_empty, text_of};
use super::event::Event;
use super::messages;
use super::reader::Reader;
use super::tokens::{self, UsageFields};
use crate::model::conversation::Memory;
use crate::model::json::items;

/// The format has no fields for the last two. These are the names that converters give them.
const METRICS: UsageFields = UsageFields {
    input: "/prompt_tokens",
    output: "/completion_tokens",
    cache_read: "/cached_tokens",
    cache_write: Some("/extra/cache_creation_input_tokens"),
    thinking: "/extra/reasoning_output_tokens",
    input_includes_cache: true,
};

pub struct AtifReader;

impl Reader for AtifReader {
    fn name(&self) -> &'static str {
        "atif"
    }

    /// A trajectory names its agent, but that agent could not resume from it.
    fn agent(&self) -> Option<&'static str> {
        None
    }

    fn recognises(&self, record: &Value) -> bool {
        record.get("step_id").is_some() && record["source"].is_string()
    }

    fn read(&self, step: &Value, memory: &mut Memory) -> Vec<Event> {
        let source = step["source"].as_str().unwrap_or_default();
        let mut events = match source.trim().to_lowercase().as_str() {
            "user" => Vec::from_iter(messages::prompt(&step["message"])),
            "agent" => agent_step(step, memory),
            "system" if is_compaction(step) => return compaction(step),
            "system" => vec![Event::SystemPrompt(text_of(&step["message"]))],
            // To skip it without a word could lose a turn.
            _ => return vec![Event::Damaged],
        };
        for result in items(&step["observation"]["results"]) {
            // One with neither only points to a subagent's trajectory.
            if !result["content"].is_null() || !result["source_call_id"].is_null() {
                let text = text_of(&result["content"]);
                events.push(Event::result(&result["source_call_id"], text));
            }
        }
        events
    }

    fn read_envelope(&self, fields: &Value) -> Vec<Event> {
        Vec::from_iter(non_empty(&fields["agent"]["model_name"]).map(Event::Model))
    }
}

fn is_compaction(step: &Value) -> bool {
    step["extra"]["context_management"]["type"] == "compaction"
}

/// The summary, if there is one, is what the step has observed.
fn compaction(step: &Value) -> Vec<Event> {
    let results = items(&step["observation"]["results"]).iter();
    let mut texts: Vec<String> = results.map(|result| text_of(&result["content"])).collect();
    texts.retain(|text| !text.is_empty());
    let mut events = vec![Event::Compaction];
    if !texts.is_empty() {
        events.push(Event::Summary(texts.join("\n")));
    }
    events
}

fn agent_step(step: &Value, memory: &mut Memory) -> Vec<Event> {
    let mut events = Vec::from_iter(Event::say(text_of(&step["message"])));
    for call in items(&step["tool_calls"]) {
        let id = &call["tool_call_id"];
        events.push(Event::call(id, &call["function_name"], &call["arguments"]));
    }
    events.extend(non_empty(&step["model_name"]).map(Event::Model));
    events.extend(tokens::count(memory, None, METRICS.read(&step["metrics"])));
    events
}
