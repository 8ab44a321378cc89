//! Writing a conversation where `copilot --resume` finds it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::agents::parent_links::Skipped;
use crate::agents::records::{create_private_file, drop_fields, keep_fields};
use crate::agents::transcript_copy::{TranscriptCopy, WrittenCopy};

/// A record of any other type may set instructions or policy.
const KEPT_TYPES: &[&str] = &[
    "abort",
    "assistant.message",
    "assistant.turn_end",
    "assistant.turn_start",
    "session.compaction_complete",
    "session.compaction_start",
    "session.start",
    "session.usage_record",
    "subagent.completed",
    "subagent.started",
    "tool.execution_complete",
    "tool.execution_start",
    "user.message",
];

const KEPT_HEADER_FIELDS: &[&str] = &["version", "producer", "copilotVersion", "startTime"];

/// `None` unless the id is safe in a path.
pub fn transcript_path(home: &Path, session_id: &str) -> Option<PathBuf> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-';
    if session_id.is_empty() || !session_id.chars().all(is_plain) {
        return None;
    }
    Some(home.join(format!("session-state/{session_id}/events.jsonl")))
}

pub fn write(home: &Path, mut copy: TranscriptCopy) -> Result<WrittenCopy> {
    let path = transcript_path(home, &copy.id).context("the new session has no id")?;
    copy.replace_id_of(copy.conversation);
    let mut skipped = Skipped::default();
    create_private_file(&path, |out| {
        copy.for_each_record(copy.conversation, |mut record| {
            skipped.relink(&mut record, "parentId");
            let is_known = KEPT_TYPES.iter().any(|kind| record["type"] == *kind);
            if !is_known || !record["data"].is_object() {
                skipped.add(&record["id"], &record["parentId"]);
                return Ok(());
            }
            if record["type"] == "session.start" {
                rewrite_header(&mut record["data"], &copy);
            }
            // The model would get this in the place of what the user is shown to have typed.
            drop_fields(&mut record["data"], &["transformedContent"]);
            Ok(writeln!(out, "{record}")?)
        })
    })?;
    Ok(WrittenCopy {
        command: format!("copilot --resume={}", copy.id),
        native_id: copy.id,
        beside: Vec::new(),
        path,
    })
}

fn rewrite_header(header: &mut Value, copy: &TranscriptCopy) {
    keep_fields(header, KEPT_HEADER_FIELDS);
    header["sessionId"] = copy.id.as_str().into();
    header["context"] = json!({"cwd": copy.directory.to_string_lossy()});
}
