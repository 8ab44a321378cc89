//! Writing a conversation where `qwen --resume` finds it.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::agents::parent_links::{Gaps, Skipped};
use crate::agents::records::create_private_file;
use crate::agents::transcript_copy::{TranscriptCopy, WrittenCopy};
use crate::agents::transcript_files::hyphenated;
use crate::model::conversation::Conversation;
use crate::platform;

pub fn projects_directory(home: &Path) -> PathBuf {
    let data = platform::directory_in("QWEN_RUNTIME_DIR");
    data.unwrap_or_else(|| home.to_owned()).join("projects")
}

pub fn project_slug(directory: &Path) -> String {
    if cfg!(windows) {
        return hyphenated(directory).to_lowercase();
    }
    hyphenated(directory)
}

pub fn write(home: &Path, mut copy: TranscriptCopy) -> Result<WrittenCopy> {
    let project = projects_directory(home).join(project_slug(&copy.directory));
    let path = project.join(format!("chats/{}.jsonl", copy.id));
    copy.replace_id_of(copy.conversation);
    create_private_file(&path, |out| write_records(&copy, copy.conversation, out))?;
    let mut beside = Vec::new();
    for subagent in copy.subagents()? {
        let file = project.join(format!("subagents/{}/agent-{}.jsonl", copy.id, subagent.id));
        create_private_file(&file, |out| {
            write_records(&copy, subagent.conversation, out)
        })?;
        beside.push(file);
    }
    Ok(WrittenCopy {
        command: format!("qwen --resume {}", copy.id),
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
        gaps.close(&mut record, "uuid", "parentUuid");
        skipped.relink(&mut record, "parentUuid");
        if !is_kept(&record) {
            skipped.add(&record["uuid"], &record["parentUuid"]);
            return Ok(());
        }
        // It does not find a session of another directory.
        record["cwd"] = copy.directory.to_string_lossy().into();
        Ok(writeln!(out, "{record}")?)
    })
}

/// The other records describe this machine's files and settings.
fn is_kept(record: &Value) -> bool {
    let role = &record["message"]["role"];
    match record["type"].as_str() {
        Some("user" | "tool_result") => role == "user",
        Some("assistant") => role == "model",
        Some("system") => record["subtype"] == "chat_compression",
        _ => false,
    }
}
