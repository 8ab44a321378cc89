//! Writing a conversation where `claude --resume` finds it.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::queue;
use crate::agents::parent_links::{Gaps, Skipped};
use crate::agents::records::{create_private_file, drop_fields};
use crate::agents::transcript_copy::{TranscriptCopy, WrittenCopy};
use crate::agents::transcript_files::hyphenated;
use crate::model::conversation::Conversation;
use crate::model::json;

/// Claude Code cuts a longer name of a project's directory to this length, and appends a hash.
pub const MAX_SLUG_LENGTH: usize = 200;

pub fn write(home: &Path, mut copy: TranscriptCopy) -> Result<WrittenCopy> {
    let path = home
        .join("projects")
        .join(project_slug(&copy.directory))
        .join(format!("{}.jsonl", copy.id));
    copy.replace_id_of(copy.conversation);
    create_private_file(&path, |out| write_records(&copy, copy.conversation, out))?;
    let mut beside = Vec::new();
    for subagent in copy.subagents()? {
        let file = path
            .with_extension("")
            .join(format!("subagents/agent-{}.jsonl", subagent.id));
        create_private_file(&file, |out| {
            write_records(&copy, subagent.conversation, out)
        })?;
        beside.push(file);
    }
    Ok(WrittenCopy {
        command: format!("claude --resume {}", copy.id),
        native_id: copy.id,
        beside,
        path,
    })
}

fn write_records(
    copy: &TranscriptCopy,
    conversation: &Conversation,
    out: &mut dyn Write,
) -> Result<()> {
    let mut skipped = Skipped::default();
    let mut gaps = Gaps::of(conversation);
    copy.for_each_record(conversation, |mut record| {
        if !record["uuid"].is_string() {
            return Ok(());
        }
        gaps.close(&mut record, "uuid", "parentUuid");
        skipped.relink(&mut record, "parentUuid");
        skipped.relink(&mut record, "logicalParentUuid");
        if !is_kept(&record) {
            skipped.add(&record["uuid"], &record["parentUuid"]);
            return Ok(());
        }
        drop_fields(&mut record, &["permissionMode", "rendered", "renderedRole"]);
        if let Some(metadata) = record.get_mut("compactMetadata") {
            relink_preserved(metadata, &skipped);
        }
        Ok(writeln!(out, "{record}")?)
    })
}

/// Only messages and compactions are kept. Attachments hold instructions, unless the user typed them.
fn is_kept(record: &Value) -> bool {
    match record["type"].as_str() {
        Some(role @ ("user" | "assistant")) => record["message"]["role"] == role,
        Some("system") => record["subtype"] == "compact_boundary",
        Some("attachment") => queue::is_typed(&record["attachment"]),
        _ => false,
    }
}

/// A compaction lists the earlier records that it preserves. This takes the skipped ones off its lists.
fn relink_preserved(metadata: &mut Value, skipped: &Skipped) {
    for list in ["/preservedMessages/uuids", "/preservedMessages/allUuids"] {
        if let Some(Value::Array(uuids)) = metadata.pointer_mut(list) {
            uuids.retain(|uuid| !skipped.contains(uuid));
        }
    }
    let preserved = json::items(&metadata["preservedMessages"]["uuids"]).to_vec();
    if let Some(head) = preserved.first()
        && let Some(tail) = preserved.last()
        && let Some(segment @ Value::Object(_)) = metadata.get_mut("preservedSegment")
    {
        segment["headUuid"] = head.clone();
        segment["tailUuid"] = tail.clone();
    } else {
        drop_fields(metadata, &["preservedSegment", "preservedMessages"]);
    }
}

/// The name of the directory in which Claude Code keeps a project's transcripts. It is computed in JavaScript, and so
/// from UTF-16 code units.
pub fn project_slug(directory: &Path) -> String {
    let mut slug = hyphenated(directory);
    let mut hash = 0i32;
    for unit in directory.to_string_lossy().encode_utf16() {
        hash = hash.wrapping_mul(31).wrapping_add(unit.into());
    }
    if slug.len() <= MAX_SLUG_LENGTH {
        return slug;
    }
    slug.truncate(MAX_SLUG_LENGTH);
    format!("{slug}-{}", base36(hash.unsigned_abs()))
}

fn base36(mut number: u32) -> String {
    const DIGITS: &[u8; 36] = b"0123456789abcdefghijklmnopqrstuvwxyz";
    let mut text = String::new();
    loop {
        text.insert(0, char::from(DIGITS[number as usize % 36]));
        number /= 36;
        if number == 0 {
            return text;
        }
    }
}
