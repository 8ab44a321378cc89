//! Writing a conversation where `gemini --resume` finds it.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use serde_json::json;
use time::macros::format_description;

use super::projects::{project_data_directory, project_hash};
use crate::agents::records::{create_private_file, keep_fields, timestamp};
use crate::agents::transcript_copy::{TranscriptCopy, WrittenCopy};
use crate::model::checkpoint::now;

/// How much of the session id is in a transcript's file name.
const SHORT_ID_LENGTH: usize = 8;

pub fn write(home: &Path, mut copy: TranscriptCopy) -> Result<WrittenCopy> {
    let data_directory = project_data_directory(home, &copy.directory)?;
    let date = now().format(format_description!("[year]-[month]-[day]T[hour]-[minute]"))?;
    let short_id = &copy.id[..SHORT_ID_LENGTH];
    let path = data_directory.join(format!("chats/session-{date}-{short_id}.jsonl"));
    copy.replace_id_of(copy.conversation);
    create_private_file(&path, |out| write_records(&copy, out))?;
    Ok(WrittenCopy {
        command: format!("gemini --resume {}", copy.id),
        native_id: copy.id,
        beside: Vec::new(),
        path,
    })
}

fn write_records(copy: &TranscriptCopy, out: &mut dyn Write) -> Result<()> {
    // Gemini CLI deletes old sessions, so the copy is dated now.
    let time = timestamp();
    let header = json!({
        "sessionId": copy.id,
        "projectHash": project_hash(&copy.directory),
        "startTime": time,
        "lastUpdated": time,
        "kind": "main",
    });
    writeln!(out, "{header}")?;
    copy.for_each_record(copy.conversation, |mut record| {
        let is_old_header = record.get("projectHash").is_some();
        if is_old_header {
            return Ok(());
        }
        if let Some(update) = record.get_mut("$set") {
            keep_fields(update, &["sessionId", "lastUpdated", "summary", "messages"]);
            if let Some(id) = update.get_mut("sessionId") {
                *id = copy.id.as_str().into();
            }
        }
        Ok(writeln!(out, "{record}")?)
    })?;
    let last_update = json!({"$set": {"lastUpdated": time}});
    Ok(writeln!(out, "{last_update}")?)
}
