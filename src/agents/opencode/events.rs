//! The payloads that `plugin.js` sends.
//!
//! A payload holds either an `event` from opencode's bus, or the `input` and `output` of one of its plugin hooks. It
//! does not name that hook, so the hook is recognised by its fields.

use anyhow::Result;
use serde_json::Value;

use super::reader;
use crate::agents::event::{Event, Moment, ToolCall, Transcript, TranscriptSource, subagent_name};
use crate::agents::tools::{RawCall, Tools};
use crate::model::json::items;
use crate::model::note::MAIN;

const TOOLS: Tools = Tools {
    editing: &["apply_patch", "edit", "multiedit", "patch", "write"],
    not_writing: &[
        "glob",
        "grep",
        "list",
        "question",
        "read",
        "task",
        "todowrite",
        "webfetch",
        "websearch",
    ],
};

/// Whose event it is. A subagent has a session of its own, below the root session that the user started.
#[derive(Clone, Copy, PartialEq)]
enum Sender {
    Main,
    Subagent,
}

pub fn read(payload: &Value) -> Result<Event> {
    let session_id = payload["input"]["sessionID"]
        .as_str()
        .or(payload["event"]["properties"]["sessionID"].as_str());
    let root_id = payload["root"].as_str().or(session_id);
    let sender = if root_id == session_id {
        Sender::Main
    } else {
        Sender::Subagent
    };
    let (name, moment) = match payload["event"]["type"].as_str() {
        Some(name) => (name, bus_moment(name, sender)),
        None => plugin_hook(payload, sender),
    };
    let native_id = match root_id {
        Some(id) => id,
        // Some events belong to no session, and that is no failure if they are ignored.
        None if moment == Moment::Irrelevant => "none",
        None => "",
    };
    let mut event = Event::new(name, moment, native_id)?;
    event.reaches_model = matches!(event.moment, Moment::Prompt(_) | Moment::Request);
    // The plugin of the first release reads nothing but what is for the model.
    event.reaches_user = payload["tellsUser"] == true && event.moment.is_seen_by_user();
    event.window = payload["window"].as_u64();
    if sender == Sender::Subagent {
        event.subagent = session_id.map(subagent_name);
    }
    let transcript = &payload["transcript"];
    if !items(&transcript["messages"]).is_empty() {
        let name = match sender {
            Sender::Main => MAIN.to_owned(),
            Sender::Subagent => subagent_name(session_id.unwrap_or_default()),
        };
        let source = TranscriptSource::Inline(serde_json::to_vec(transcript)?);
        event.transcripts.push(Transcript::whole(name, source));
    }
    Ok(event)
}

fn bus_moment(name: &str, sender: Sender) -> Moment {
    match (name, sender) {
        ("session.idle", Sender::Main) => Moment::TurnEnded,
        ("session.idle", Sender::Subagent) => Moment::SubagentEnded,
        ("session.compacted", Sender::Main) => Moment::AfterCompaction,
        _ => Moment::Irrelevant,
    }
}

/// The name of the plugin hook that sent the payload, and what it means.
fn plugin_hook(payload: &Value, sender: Sender) -> (&'static str, Moment) {
    let input = &payload["input"];
    let output = &payload["output"];
    if let Some(arguments) = input.get("args") {
        let call = tool_call(payload, arguments);
        return ("tool.execute.after", Moment::Tool(call));
    }
    if let Some(arguments) = output.get("args") {
        let call = tool_call(payload, arguments);
        return ("tool.execute.before", Moment::BeforeTool(call));
    }
    if sender == Sender::Subagent {
        return ("subagent", Moment::Irrelevant);
    }
    if let Some(parts) = output["parts"].as_array() {
        let moment = reader::prompt(parts).map_or(Moment::Irrelevant, Moment::Prompt);
        return ("chat.message", moment);
    }
    if output["context"].is_array() {
        let moment = Moment::BeforeCompaction { manual: false };
        return ("experimental.session.compacting", moment);
    }
    if output["system"].is_array() {
        return ("experimental.chat.system.transform", Moment::Request);
    }
    ("unknown", Moment::Irrelevant)
}

fn tool_call(payload: &Value, arguments: &Value) -> ToolCall {
    TOOLS.read_call(&RawCall {
        name: payload["input"]["tool"].as_str().unwrap_or_default(),
        id: payload["input"]["callID"].as_str().unwrap_or_default(),
        input: arguments,
        directory: payload["cwd"].as_str().unwrap_or_default(),
    })
}
