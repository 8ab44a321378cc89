//! The hook protocol that several agents share: a command that reads one JSON object, and may print another.
//!
//! The fields are common to them. The names of the events are not, so each agent has its own table of [`CommandHook`]s.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::event::{Event, Moment, Reply, ToolCall, Transcript, TranscriptSource, subagent_name};
use super::tools::{RawCall, Tools};
use crate::conversation::readers::is_real_prompt;
use crate::model::note::MAIN;
use crate::model::{Error, ErrorKind};

/// One of an agent's events, on which `enable` installs a hook.
pub struct CommandHook {
    /// The agent's name for the event.
    pub name: &'static str,
    pub trigger: Trigger,
    /// In the agent's own unit.
    pub timeout: u64,
    /// Whether the agent gives the hook's output to its model.
    pub reaches_model: bool,
}

impl CommandHook {
    /// A hook whose output the agent gives to its model.
    pub const fn heard(name: &'static str, trigger: Trigger, timeout: u64) -> Self {
        Self {
            name,
            trigger,
            timeout,
            reaches_model: true,
        }
    }

    pub const fn silent(name: &'static str, trigger: Trigger, timeout: u64) -> Self {
        Self {
            reaches_model: false,
            ..Self::heard(name, trigger, timeout)
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Trigger {
    SessionStart,
    Prompt,
    BeforeTool,
    AfterTool,
    TurnEnd,
    SubagentEnd,
    BeforeCompaction,
    SessionEnd,
}

/// An event that is not among `hooks` is irrelevant.
pub fn read_event(hooks: &[CommandHook], tools: &Tools, payload: &Value) -> Result<Event> {
    let Some(name) = payload["hook_event_name"].as_str() else {
        bail!(Error::new(
            ErrorKind::InvalidInput,
            "the payload names no event"
        ));
    };
    let mut event = Event::new(name, Moment::Irrelevant, text(payload, "session_id"))?;
    let subagent = text(payload, "agent_id");
    if let Some(hook) = hooks.iter().find(|hook| hook.name == name) {
        event.moment = moment(hook.trigger, tools, payload);
        event.reaches_model = hook.reaches_model && subagent.is_empty();
        event.reaches_user = subagent.is_empty() && event.moment.is_seen_by_user();
    }
    event.window = payload["context_window"]["context_window_size"].as_u64();
    add_transcript(&mut event, MAIN, text(payload, "transcript_path"));
    if !subagent.is_empty() {
        event.subagent = Some(subagent_name(subagent));
        let path = text(payload, "agent_transcript_path");
        add_transcript(&mut event, &subagent_name(subagent), path);
    }
    Ok(event)
}

/// The one object that gives the model its text and shows the user theirs.
pub fn output(event: &Event, reply: &Reply) -> String {
    let mut output = json!({});
    if let Some(text) = &reply.for_model {
        output["hookSpecificOutput"] =
            json!({"hookEventName": event.name, "additionalContext": text});
    }
    if let Some(message) = &reply.for_user {
        output["systemMessage"] = json!(message);
    }
    output.to_string()
}

fn moment(trigger: Trigger, tools: &Tools, payload: &Value) -> Moment {
    let is_main = text(payload, "agent_id").is_empty();
    match trigger {
        Trigger::SessionStart => match text(payload, "source") {
            "resume" => Moment::Resumed,
            "fork" => Moment::Forked,
            "compact" if is_main => Moment::AfterCompaction,
            _ => Moment::Started,
        },
        Trigger::Prompt if is_main && is_real_prompt(text(payload, "prompt")) => {
            Moment::Prompt(text(payload, "prompt").to_owned())
        }
        Trigger::BeforeTool => Moment::BeforeTool(tool_call(tools, payload)),
        Trigger::AfterTool => Moment::Tool(tool_call(tools, payload)),
        Trigger::TurnEnd => Moment::TurnEnded,
        // A compaction can end with this event too, but then it has no type and no transcript.
        Trigger::SubagentEnd if !text(payload, "agent_type").is_empty() => Moment::SubagentEnded,
        Trigger::BeforeCompaction if is_main => Moment::BeforeCompaction {
            manual: text(payload, "trigger") == "manual",
        },
        Trigger::SessionEnd => Moment::Ended,
        Trigger::Prompt | Trigger::SubagentEnd | Trigger::BeforeCompaction => Moment::Irrelevant,
    }
}

fn tool_call(tools: &Tools, payload: &Value) -> ToolCall {
    tools.read_call(&RawCall {
        name: text(payload, "tool_name"),
        id: text(payload, "tool_use_id"),
        input: &payload["tool_input"],
        directory: text(payload, "cwd"),
    })
}

/// The field's text, which is empty if the field is missing.
fn text<'a>(payload: &'a Value, field: &str) -> &'a str {
    payload[field].as_str().unwrap_or_default()
}

fn add_transcript(event: &mut Event, name: &str, path: &str) {
    if !path.is_empty() {
        let source = TranscriptSource::File(path.into());
        event.transcripts.push(Transcript::whole(name, source));
    }
}
