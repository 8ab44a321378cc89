//! Waiting for an agent that writes its answer to the transcript after it has started the hook at the turn's end.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use gix::bstr::ByteSlice;
use serde_json::Value;

use crate::model::json;

const MAX_WAIT: Duration = Duration::from_millis(500);
const POLL_INTERVAL: Duration = Duration::from_millis(15);
/// How many bytes at the end of the transcript are searched, besides those that the answer itself needs.
const TAIL_MARGIN: u64 = 256 << 10;

pub struct Awaited<'a> {
    pub transcript: &'a Path,
    /// The file itself may still be to come, if its directory is there.
    pub may_be_missing: bool,
    /// The length of the answer, if the payload has it.
    pub answer_size: usize,
    pub is_message: fn(&Value) -> bool,
    pub is_answer: &'a dyn Fn(&Value) -> bool,
}

/// Returns when the last message is the answer, or the transcript cannot be read, or the time is up.
pub fn wait(awaited: &Awaited) {
    let started = Instant::now();
    // JSON's escapes make the answer longer in the file.
    let tail_size = 4 * awaited.answer_size as u64 + TAIL_MARGIN;
    let is_coming = awaited.may_be_missing && awaited.transcript.parent().is_some_and(Path::is_dir);
    while let Some(tail) = read_tail(awaited.transcript, tail_size).or(is_coming.then(Vec::new)) {
        let lines = tail.lines().rev();
        let mut records = lines.filter_map(|line| json::parse::<Value>(line).ok());
        let last_message = records.find(awaited.is_message);
        if last_message.as_ref().is_some_and(awaited.is_answer) || started.elapsed() >= MAX_WAIT {
            return;
        }
        thread::sleep(POLL_INTERVAL);
    }
}

/// For the agents whose payload has `last_assistant_message`. `parts` points to the parts of a message in its record.
pub fn wait_for_last_message(payload: &Value, parts: &str) {
    let subagents = payload["agent_transcript_path"].as_str();
    let Some(path) = subagents.or(payload["transcript_path"].as_str()) else {
        return;
    };
    let Some(answer) = payload["last_assistant_message"].as_str() else {
        return;
    };
    let is_answer = |record: &Value| {
        let parts = record.pointer(parts).map(json::items).unwrap_or_default();
        let mut texts = parts.iter().filter_map(|part| part["text"].as_str());
        record["type"] == "assistant" && texts.any(|text| answer.trim().ends_with(text.trim()))
    };
    wait(&Awaited {
        transcript: Path::new(path),
        may_be_missing: false,
        answer_size: answer.len(),
        is_message: |record| record["type"] == "assistant" || record["type"] == "user",
        is_answer: &is_answer,
    });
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
