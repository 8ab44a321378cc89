//! Writing a conversation where `codex resume` finds it. A fork and its bases become one rollout.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};
use time::macros::format_description;

use super::forks::{MAX_BASES, base_name};
use crate::agents::records::{create_private_file, drop_fields, keep_fields};
use crate::agents::transcript_copy::{TranscriptCopy, WrittenCopy};
use crate::conversation::chunks::Records;
use crate::model::checkpoint::now;
use crate::model::conversation::Conversation;
use crate::model::json::items;

const KEPT_HEADER_FIELDS: &[&str] = &[
    "timestamp",
    "originator",
    "cli_version",
    "source",
    "thread_source",
    "model_provider",
    "history_mode",
    "context_window",
];

/// The events that Codex needs to show the conversation.
const KEPT_EVENTS: &[&str] = &[
    "task_started",
    "task_complete",
    "turn_aborted",
    "item_completed",
    "token_count",
    "user_message",
    "agent_message",
    "thread_rolled_back",
];

pub fn write(home: &Path, mut copy: TranscriptCopy) -> Result<WrittenCopy> {
    let dated_name = now().format(format_description!(
        "[year]/[month]/[day]/rollout-[year]-[month]-[day]T[hour]-[minute]-[second]"
    ))?;
    let path = home.join(format!("sessions/{dated_name}-{}.jsonl", copy.id));
    let parts = conversation_and_bases(&copy)?;
    for part in &parts {
        copy.replace_id_of(part);
    }
    let beside = write_subagents(&mut copy, &home.join(format!("sessions/{dated_name}")))?;
    create_private_file(&path, |out| {
        let mut rollout = Rollout::new(out, &copy.id);
        for part in parts.iter().rev() {
            copy.for_each_record(part, |record| rollout.add(record, &copy))?;
        }
        // Codex records the end of a turn only after the hook that stored the conversation has returned.
        if !copy.conversation.stats.open {
            rollout.end_open_turn()?;
        }
        Ok(())
    })?;
    Ok(WrittenCopy {
        command: format!("codex resume {}", copy.id),
        native_id: copy.id,
        beside,
        path,
    })
}

/// Each subagent gets a rollout and an id of its own, which takes the old one's place in the copy.
fn write_subagents(copy: &mut TranscriptCopy, stem: &Path) -> Result<Vec<PathBuf>> {
    let mut subagents = copy.subagents()?;
    for subagent in &mut subagents {
        subagent.id = uuid::Uuid::new_v4().to_string();
        if let Some(old_id) = &subagent.conversation.native_session_id {
            copy.replacements.add(old_id, &subagent.id);
        }
    }
    let mut paths = Vec::new();
    for subagent in subagents {
        let path = format!("{}-{}.jsonl", stem.display(), subagent.id);
        create_private_file(Path::new(&path), |out| {
            let mut rollout = Rollout::new(out, &subagent.id);
            copy.for_each_record(subagent.conversation, |record| rollout.add(record, copy))?;
            rollout.end_open_turn()
        })?;
        paths.push(path.into());
    }
    Ok(paths)
}

/// The main conversation, then its base, then that one's base, and so on.
fn conversation_and_bases<'a>(copy: &TranscriptCopy<'a>) -> Result<Vec<&'a Conversation>> {
    let mut parts = vec![copy.conversation];
    let mut child = copy.conversation;
    for depth in 1..=MAX_BASES {
        let Some(base) = copy.note.conversations.get(&base_name(depth)) else {
            break;
        };
        let header = Records::of(copy.repo, child)?.next_value()?;
        if !header.is_some_and(|header| header["payload"]["history_base"].is_object()) {
            break;
        }
        parts.push(base);
        child = base;
    }
    Ok(parts)
}

/// The rollout that is being written.
struct Rollout<'a> {
    out: &'a mut dyn Write,
    id: &'a str,
    records_written: u64,
    has_header: bool,
    /// The id of the turn that has started and not ended.
    open_turn: Option<Value>,
    last_timestamp: Value,
}

impl<'a> Rollout<'a> {
    fn new(out: &'a mut dyn Write, id: &'a str) -> Self {
        Self {
            out,
            id,
            records_written: 0,
            has_header: false,
            open_turn: None,
            last_timestamp: Value::Null,
        }
    }

    fn add(&mut self, mut record: Value, copy: &TranscriptCopy) -> Result<()> {
        if record["type"] == "session_meta" {
            // Each part has a header, and a rollout may have only one.
            if self.has_header {
                return Ok(());
            }
            self.has_header = true;
        }
        if !is_kept(&record) {
            return Ok(());
        }
        match record["type"].as_str() {
            Some("session_meta") => rewrite_header(&mut record["payload"], self.id, copy),
            Some("compacted") => strip_compaction(&mut record["payload"]),
            _ => {}
        }
        match record["payload"]["type"].as_str() {
            Some("task_started") => self.open_turn = Some(record["payload"]["turn_id"].clone()),
            Some("task_complete" | "turn_aborted") => self.open_turn = None,
            _ => {}
        }
        self.last_timestamp = record["timestamp"].clone();
        self.write(record)
    }

    fn end_open_turn(&mut self) -> Result<()> {
        let Some(turn) = self.open_turn.take() else {
            return Ok(());
        };
        self.write(json!({
            "timestamp": self.last_timestamp,
            "type": "event_msg",
            "payload": {"type": "task_complete", "turn_id": turn},
        }))
    }

    fn write(&mut self, mut record: Value) -> Result<()> {
        record["ordinal"] = self.records_written.into();
        self.records_written += 1;
        Ok(writeln!(self.out, "{record}")?)
    }
}

/// A record of any other type may set instructions or policy.
fn is_kept(record: &Value) -> bool {
    let payload = &record["payload"];
    if !payload.is_object() {
        return false;
    }
    match record["type"].as_str() {
        Some("session_meta" | "compacted" | "token_usage_record") => true,
        Some("response_item") => !has_authority(payload),
        Some("event_msg") => KEPT_EVENTS.iter().any(|event| payload["type"] == *event),
        _ => false,
    }
}

/// Whether the item defines tools, or speaks as the system or the developer.
fn has_authority(item: &Value) -> bool {
    if item["type"] == "additional_tools" {
        return true;
    }
    item.get("role")
        .is_some_and(|role| role != "user" && role != "assistant")
}

fn rewrite_header(header: &mut Value, id: &str, copy: &TranscriptCopy) {
    keep_fields(header, KEPT_HEADER_FIELDS);
    header["id"] = id.into();
    if id != copy.id {
        header["parent_thread_id"] = copy.id.as_str().into();
    }
    header["session_id"] = copy.id.as_str().into();
    header["cwd"] = copy.directory.to_string_lossy().into();
}

/// Takes the items with authority out of the history that a compaction keeps.
fn strip_compaction(compaction: &mut Value) {
    let is_item_kept: Vec<bool> = items(&compaction["replacement_history"])
        .iter()
        .map(|item| !has_authority(item))
        .collect();
    // The two lists are parallel.
    for name in ["replacement_history", "replacement_history_metadata"] {
        if let Some(Value::Array(list)) = compaction.get_mut(name) {
            let mut decisions = is_item_kept.iter().copied();
            list.retain(|_| decisions.next().unwrap_or(false));
        }
    }
    drop_fields(compaction, &["resume_metadata", "retained_context"]);
}
