//! Codex's forked sessions.
//!
//! Codex calls a transcript a rollout. A fork's rollout holds only what is new: its header names a history base, which
//! is the first so many bytes of the parent's rollout. The bases are stored beside the main conversation.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::agents::event::{Event, Transcript, TranscriptSource};
use crate::model::json;

/// How many forks of forks are followed.
pub const MAX_BASES: usize = 16;
const MAX_HEADER_SIZE: u64 = 4 << 20;
/// Rollouts are kept in directories by year, month and day.
pub const DATE_LEVELS: usize = 3;

const ARCHIVE: &str = "archived_sessions";

struct HistoryBase {
    /// The parent's session id.
    thread_id: String,
    size: u64,
}

/// The name that a base has in the note. The parent's is at depth 1.
pub fn base_name(depth: usize) -> String {
    format!("base-{depth}")
}

/// Gives `event` the parent and the bases of `rollout`, if that is a fork's.
pub fn add_bases(event: &mut Event, rollout: &Path) {
    let mut rollout = rollout.to_owned();
    for depth in 1..=MAX_BASES {
        let Some(base) = history_base(&rollout) else {
            return;
        };
        if depth == 1 {
            event.parent = Some(base.thread_id.clone());
        }
        let Some(parent) = find_base(&rollout, &base) else {
            return;
        };
        event.transcripts.push(Transcript {
            name: base_name(depth),
            source: TranscriptSource::File(parent.clone()),
            limit: Some(base.size),
        });
        rollout = parent;
    }
}

/// Codex may have moved either file to its archive, which has no directories by date.
fn find_base(rollout: &Path, base: &HistoryBase) -> Option<PathBuf> {
    let is_store = |path: &&Path| path.ends_with("sessions") || path.ends_with(ARCHIVE);
    let home = rollout.ancestors().find(is_store)?.parent()?;
    let suffix = format!("{}.jsonl", base.thread_id);
    find_rollout(&home.join("sessions"), &suffix, DATE_LEVELS)
        .or_else(|| find_rollout(&home.join(ARCHIVE), &suffix, 0))
        .filter(|found| found != rollout)
}

fn history_base(rollout: &Path) -> Option<HistoryBase> {
    if !rollout.is_file() {
        return None;
    }
    let mut reader = BufReader::new(File::open(rollout).ok()?.take(MAX_HEADER_SIZE));
    let mut line = Vec::new();
    reader.read_until(b'\n', &mut line).ok()?;
    // The header is long, and most sessions are not forks, so it is searched before it is parsed.
    memchr::memmem::find(&line, b"\"history_base\"")?;
    let header: Value = json::parse(&line).ok()?;
    let base = &header["payload"]["history_base"];
    Some(HistoryBase {
        thread_id: base["thread_id"].as_str()?.to_owned(),
        size: base["end_byte_offset"].as_u64()?,
    })
}

/// The file, `levels` directories below `directory`, whose name ends with `suffix`.
fn find_rollout(directory: &Path, suffix: &str, levels: usize) -> Option<PathBuf> {
    for entry in directory.read_dir().ok()?.flatten() {
        if levels == 0 {
            if entry.file_name().to_string_lossy().ends_with(suffix) {
                return Some(entry.path());
            }
        } else if let Some(rollout) = find_rollout(&entry.path(), suffix, levels - 1) {
            return Some(rollout);
        }
    }
    None
}
