//! The payloads that `extension.js` sends: pi's `event`, and under `ctx` the session that it is of.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::agents::event::{Event, Moment, ToolCall, Transcript, TranscriptSource};
use crate::agents::tools::{RawCall, Tools};
use crate::conversation::readers::is_real_prompt;
use crate::model::note::MAIN;

const TOOLS: Tools = Tools {
    editing: &["edit", "write"],
    not_writing: &["find", "grep", "ls", "read"],
};

pub fn read(payload: &Value) -> Result<Event> {
    let fields = &payload["event"];
    let name = fields["type"].as_str().unwrap_or("unknown");
    let transcript = payload["ctx"]["sessionFile"].as_str().map(Path::new);
    let moment = match name {
        "session_start" if fields["reason"] == "fork" => Moment::Forked,
        // A resume from the command line has the same reason as a new session, which has no file yet.
        "session_start" if fields["reason"] != "reload" && transcript.is_some_and(Path::exists) => {
            Moment::Resumed
        }
        "session_start" => Moment::Started,
        "before_agent_start" => match fields["prompt"].as_str() {
            Some(prompt) if is_real_prompt(prompt) => Moment::Prompt(prompt.to_owned()),
            _ => Moment::Irrelevant,
        },
        "tool_call" => Moment::BeforeTool(tool_call(payload)),
        "tool_result" => Moment::Tool(tool_call(payload)),
        "agent_settled" => Moment::TurnEnded,
        "session_before_compact" => Moment::BeforeCompaction {
            manual: fields["reason"] == "manual",
        },
        "session_compact" => Moment::AfterCompaction,
        "session_shutdown" if fields["reason"] != "reload" => Moment::Ended,
        _ => Moment::Irrelevant,
    };
    let native_id = payload["ctx"]["sessionId"].as_str().unwrap_or_default();
    let mut event = Event::new(name, moment, native_id)?;
    event.reaches_model = matches!(
        event.moment,
        Moment::Prompt(_) | Moment::Tool(_) | Moment::AfterCompaction
    );
    event.reaches_user = event.moment.is_seen_by_user();
    event.window = payload["window"].as_u64();
    if event.moment == Moment::Forked {
        event.parent = fields["previousSessionFile"]
            .as_str()
            .and_then(id_in_file_name);
    }
    if let Some(path) = transcript {
        let source = TranscriptSource::File(path.to_owned());
        event.transcripts.push(Transcript::whole(MAIN, source));
    }
    Ok(event)
}

/// The name is `<time>_<id>.jsonl`.
fn id_in_file_name(path: &str) -> Option<String> {
    let (_, id) = path.strip_suffix(".jsonl")?.rsplit_once('_')?;
    Some(id.to_owned())
}

fn tool_call(payload: &Value) -> ToolCall {
    let fields = &payload["event"];
    TOOLS.read_call(&RawCall {
        name: fields["toolName"].as_str().unwrap_or_default(),
        id: fields["toolCallId"].as_str().unwrap_or_default(),
        input: &fields["input"],
        directory: payload["ctx"]["cwd"].as_str().unwrap_or_default(),
    })
}
