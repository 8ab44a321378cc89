//! Claude Code's hook events.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use gix::bstr::ByteSlice;
use serde_json::Value;

use crate::agents::command_hook::{self, CommandHook, Trigger};
use crate::agents::event::{Event, Moment};
use crate::agents::tools::Tools;
use crate::model::json;

const TIMEOUT_SECONDS: u64 = 120;
const EXIT_TIMEOUT_SECONDS: u64 = 5;

const MAX_WAIT_FOR_ANSWER: Duration = Duration::from_millis(500);
const POLL_INTERVAL: Duration = Duration::from_millis(15);
/// How many bytes at the end of the transcript are searched, besides those that the answer itself needs.
const TAIL_MARGIN: u64 = 256 << 10;

pub const HOOKS: &[CommandHook] = &[
    CommandHook {
        name: "SessionStart",
        trigger: Trigger::SessionStart,
        timeout: TIMEOUT_SECONDS,
        reaches_model: true,
    },
    CommandHook {
        name: "UserPromptSubmit",
        trigger: Trigger::Prompt,
        timeout: TIMEOUT_SECONDS,
        reaches_model: true,
    },
    CommandHook {
        name: "PostToolUse",
        trigger: Trigger::AfterTool,
        timeout: TIMEOUT_SECONDS,
        reaches_model: true,
    },
    CommandHook {
        name: "PostToolUseFailure",
        trigger: Trigger::AfterTool,
        timeout: TIMEOUT_SECONDS,
        reaches_model: false,
    },
    CommandHook {
        name: "Stop",
        trigger: Trigger::TurnEnd,
        timeout: TIMEOUT_SECONDS,
        reaches_model: false,
    },
    CommandHook {
        name: "SubagentStop",
        trigger: Trigger::SubagentEnd,
        timeout: TIMEOUT_SECONDS,
        reaches_model: false,
    },
    CommandHook {
        name: "PreCompact",
        trigger: Trigger::BeforeCompaction,
        timeout: TIMEOUT_SECONDS,
        reaches_model: false,
    },
    CommandHook {
        name: "SessionEnd",
        trigger: Trigger::SessionEnd,
        timeout: EXIT_TIMEOUT_SECONDS,
        reaches_model: false,
    },
    CommandHook {
        name: "PreToolUse",
        trigger: Trigger::BeforeTool,
        timeout: TIMEOUT_SECONDS,
        reaches_model: false,
    },
];

const TOOLS: Tools = Tools {
    editing: &["Edit", "MultiEdit", "NotebookEdit", "Write"],
    not_writing: &[
        "Agent",
        "AskUserQuestion",
        "EnterPlanMode",
        "ExitPlanMode",
        "Glob",
        "Grep",
        "Read",
        "Task",
        "TodoWrite",
        "WebFetch",
        "WebSearch",
    ],
};

pub fn read(payload: &Value) -> Result<Event> {
    let event = command_hook::read_event(HOOKS, &TOOLS, payload)?;
    let path_field = match event.moment {
        Moment::Irrelevant | Moment::BeforeTool(_) => return Ok(event),
        Moment::SubagentEnded => "agent_transcript_path",
        _ => "transcript_path",
    };
    if let Some(path) = payload[path_field].as_str()
        && let Some(answer) = payload["last_assistant_message"].as_str()
    {
        wait_for_answer(Path::new(path), answer);
    }
    Ok(event)
}

/// Claude Code may write its answer to the transcript after it has started the `Stop` hook.
fn wait_for_answer(transcript: &Path, answer: &str) {
    let started = Instant::now();
    // JSON's escapes make the answer longer in the file.
    let tail_size = 4 * answer.len() as u64 + TAIL_MARGIN;
    while let Some(tail) = read_tail(transcript, tail_size) {
        if ends_with_answer(&tail, answer) || started.elapsed() >= MAX_WAIT_FOR_ANSWER {
            return;
        }
        thread::sleep(POLL_INTERVAL);
    }
}

/// The last `size` bytes of a regular file. `None` if it cannot be read.
fn read_tail(path: &Path, size: u64) -> Option<Vec<u8>> {
    if !path.is_file() {
        return None;
    }
    let mut file = File::open(path).ok()?;
    let start = file.metadata().ok()?.len().saturating_sub(size);
    file.seek(SeekFrom::Start(start)).ok()?;
    let mut tail = Vec::new();
    file.take(size).read_to_end(&mut tail).ok()?;
    Some(tail)
}

fn ends_with_answer(transcript: &[u8], answer: &str) -> bool {
    let last_message = transcript
        .lines()
        .rev()
        .filter_map(|line| json::parse::<Value>(line).ok())
        .find(|record| record["type"] == "assistant" || record["type"] == "user");
    let Some(message) = last_message else {
        return false;
    };
    if message["type"] != "assistant" {
        return false;
    }
    json::items(&message["message"]["content"])
        .iter()
        .filter_map(|part| part["text"].as_str())
        .any(|text| answer.trim().ends_with(text.trim()))
}
