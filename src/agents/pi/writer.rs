//! Writing a conversation where `pi --session` finds it.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use crate::agents::parent_links::{Gaps, Skipped};
use crate::agents::records::{create_private_file, drop_fields, timestamp};
use crate::agents::transcript_copy::{TranscriptCopy, WrittenCopy};
use crate::platform;

/// It names one directory for the sessions of all projects.
pub const SESSIONS_VARIABLE: &str = "PI_CODING_AGENT_SESSION_DIR";

pub fn write(home: &Path, mut copy: TranscriptCopy) -> Result<WrittenCopy> {
    let by_project = || home.join(format!("sessions/--{}--", project_slug(&copy.directory)));
    let directory = platform::directory_in(SESSIONS_VARIABLE).unwrap_or_else(by_project);
    let time = timestamp().replace([':', '.'], "-");
    let path = directory.join(format!("{time}_{}.jsonl", copy.id));
    copy.replace_id_of(copy.conversation);
    create_private_file(&path, |out| write_records(&copy, out))?;
    Ok(WrittenCopy {
        command: format!("pi --session {}", copy.id),
        native_id: copy.id,
        beside: Vec::new(),
        path,
    })
}

pub fn project_slug(directory: &Path) -> String {
    let path = directory.to_string_lossy();
    path.trim_start_matches(['/', '\\'])
        .replace(['/', '\\', ':'], "-")
}

fn write_records(copy: &TranscriptCopy, out: &mut dyn Write) -> Result<()> {
    let mut skipped = Skipped::default();
    let mut gaps = Gaps::of(copy.conversation);
    // A compaction names the first entry that it keeps. If that is left out, the next one that is written stands in.
    let mut successors: HashMap<Value, Value> = HashMap::new();
    let mut without_successor = Vec::new();
    copy.for_each_record(copy.conversation, |mut record| {
        if record["type"] == "session" {
            return Ok(writeln!(out, "{}", header(copy, &record))?);
        }
        gaps.close(&mut record, "id", "parentId");
        skipped.relink(&mut record, "parentId");
        if !is_kept(&record) {
            skipped.add(&record["id"], &record["parentId"]);
            without_successor.push(record["id"].take());
            return Ok(());
        }
        for id in without_successor.drain(..) {
            successors.insert(id, record["id"].clone());
        }
        if let Some(first_kept) = record.get_mut("firstKeptEntryId")
            && let Some(successor) = successors.get(first_kept)
        {
            *first_kept = successor.clone();
        }
        drop_fields(&mut record, &["systemMessage"]);
        Ok(writeln!(out, "{record}")?)
    })
}

fn header(copy: &TranscriptCopy, old: &Value) -> Value {
    json!({
        "type": "session",
        "version": old["version"].as_u64().unwrap_or(1),
        "id": copy.id,
        "timestamp": timestamp(),
        "cwd": copy.directory.to_string_lossy(),
    })
}

/// System messages and those of extensions hold instructions.
fn is_kept(record: &Value) -> bool {
    match record["type"].as_str() {
        Some("message") => matches!(
            record["message"]["role"].as_str(),
            Some("user" | "assistant" | "toolResult" | "bashExecution")
        ),
        // An edit that replaces a message would give the model text that nobody is shown.
        Some("context_edit") => record["replacement"].is_null(),
        Some("compaction" | "branch_summary") => true,
        _ => false,
    }
}
