//! Copilot CLI's log of events. A subagent's records are in the same file, with an `agentId`.

use serde_json::Value;

use crate::conversation::readers::tokens::{self, UsageFields};
use crate::conversation::readers::{Event, Reader, is_real_prompt, non_empty, text_of};
use crate::model::conversation::Memory;
use crate::model::json::items;

const USAGE: UsageFields = UsageFields {
    input: "/inputTokens",
    output: "/outputTokens",
    cache_read: "/cacheReadTokens",
    cache_write: Some("/cacheWriteTokens"),
    thinking: "/reasoningTokens",
    input_includes_cache: true,
};

pub struct CopilotCliReader;

impl Reader for CopilotCliReader {
    fn name(&self) -> &'static str {
        "copilot-cli"
    }

    fn recognises(&self, record: &Value) -> bool {
        let kind = record["type"].as_str();
        record["data"].is_object() && matches!(kind, Some("session.start" | "user.message"))
    }

    fn only_appends(&self) -> bool {
        true
    }

    fn read(&self, record: &Value, memory: &mut Memory) -> Vec<Event> {
        let data = &record["data"];
        let kind = record["type"].as_str().unwrap_or_default();
        let is_subagents = !record["agentId"].is_null();
        match kind {
            // A subagent's request says nothing of the main conversation's context.
            "session.usage_record" if is_subagents => {
                vec![Event::Spent(USAGE.read(&data["usage"]))]
            }
            _ if is_subagents => Vec::new(),
            "session.start" => session_start(data),
            "user.message" => {
                let text = text_of(&data["content"]);
                Vec::from_iter(is_real_prompt(&text).then_some(Event::Prompt(text)))
            }
            "assistant.message" => assistant(data),
            "tool.execution_complete" => {
                let output = non_empty(&data["result"]["content"]);
                let text = output.or_else(|| non_empty(&data["error"]["message"]));
                vec![Event::result(&data["toolCallId"], text.unwrap_or_default())]
            }
            "session.usage_record" => usage(&data["usage"], memory),
            "session.compaction_start" => vec![Event::Boundary],
            "session.compaction_complete" if data["success"] != false => {
                let spent = USAGE.read(&data["compactionTokensUsed"]);
                let summary = Event::Summary(text_of(&data["summaryContent"]));
                vec![Event::Spent(spent), Event::Compaction, summary]
            }
            _ => Vec::new(),
        }
    }
}

fn session_start(data: &Value) -> Vec<Event> {
    let mut events = Vec::new();
    events.extend(non_empty(&data["sessionId"]).map(Event::SessionId));
    events.extend(non_empty(&data["context"]["cwd"]).map(Event::Directory));
    events.extend(non_empty(&data["selectedModel"]).map(Event::Model));
    events
}

fn assistant(data: &Value) -> Vec<Event> {
    let mut events = Vec::from_iter(Event::say(text_of(&data["content"])));
    for call in items(&data["toolRequests"]) {
        events.push(Event::call(
            &call["toolCallId"],
            &call["name"],
            &call["arguments"],
        ));
    }
    events.extend(non_empty(&data["model"]).map(Event::Model));
    events
}

fn usage(counts: &Value, memory: &mut Memory) -> Vec<Event> {
    let mut events = tokens::count(memory, None, USAGE.read(counts));
    events.extend(counts["maxPromptTokens"].as_u64().map(Event::Window));
    events
}
