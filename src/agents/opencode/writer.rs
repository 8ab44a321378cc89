//! Writing a conversation as a file for `opencode import`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use crate::agents::records::{create_private_file, drop_fields, edit_strings, keep_fields};
use crate::agents::transcript_copy::{Replacements, TranscriptCopy, WrittenCopy};
use crate::model::conversation::Conversation;
use crate::model::shell::Shell;
use crate::model::{Error, ErrorKind};
use crate::secrets::is_signed_reasoning;

pub const SESSION_ID_PREFIX: &str = "ses_";
/// The prefixes of the ids of sessions, messages and parts of messages.
const ID_PREFIXES: [&str; 3] = [SESSION_ID_PREFIX, "msg_", "prt_"];
/// An id is a prefix, 12 hex digits that order it, and 14 random characters.
const ID_LENGTH: usize = 30;
const RANDOM_PART_START: usize = 16;

const KEPT_INFO_FIELDS: &[&str] = &[
    "id",
    "parentID",
    "slug",
    "projectID",
    "directory",
    "path",
    "title",
    "version",
    "model",
    "summary",
    "cost",
    "tokens",
    "time",
];

pub fn write(program: &str, home: &Path, copy: TranscriptCopy) -> Result<WrittenCopy> {
    let shell = Shell::of_user();
    let import = |file: &Export| {
        format!(
            "{program} import {}",
            shell.word(&file.path.to_string_lossy())
        )
    };
    let subagents = copy.subagents()?;
    // The result of the tool that ran a subagent gives its id within a text.
    let mut mentions = Replacements::default();
    for subagent in &subagents {
        let old_id = subagent.conversation.native_session_id.clone();
        let old_id = old_id.unwrap_or_default();
        let mut new_id = old_id.clone();
        renew_id(&mut new_id, &copy.id);
        mentions.add(&old_id, &new_id);
    }
    let main = write_export(home, &copy, copy.conversation, &mentions)?;
    let mut command = format!("{program} -s {}", main.id);
    let mut beside = Vec::new();
    for subagent in &subagents {
        let export = write_export(home, &copy, subagent.conversation, &mentions)?;
        command = shell.and_then(&import(&export), &command);
        beside.push(export.path);
    }
    Ok(WrittenCopy {
        command: shell.and_then(&import(&main), &command),
        native_id: main.id,
        path: main.path,
        beside,
    })
}

/// A file for `opencode import`, and the id of its session.
struct Export {
    id: String,
    path: PathBuf,
}

fn write_export(
    home: &Path,
    copy: &TranscriptCopy,
    conversation: &Conversation,
    mentions: &Replacements,
) -> Result<Export> {
    let mut info = session_info(copy, conversation)?;
    if conversation == copy.conversation {
        drop_fields(&mut info, &["parentID"]);
    }
    let mut export = json!({"info": info, "messages": messages(copy, conversation)?});
    renew_ids(&mut export, &copy.id);
    mentions.apply(&mut export);
    let id = export["info"]["id"].as_str().unwrap_or_default();
    // The id goes into a path and a shell command.
    if !is_session_id(id) {
        bail!(Error::new(
            ErrorKind::Damaged,
            "the conversation has no session id"
        ));
    }
    let path = home.join(format!("imports/{id}.json"));
    create_private_file(&path, |out| Ok(writeln!(out, "{export}")?))?;
    let id = id.to_owned();
    Ok(Export { id, path })
}

fn session_info(copy: &TranscriptCopy, conversation: &Conversation) -> Result<Value> {
    let document = copy.envelope(conversation)?;
    let mut info = document["info"].clone();
    if !info.is_object() {
        bail!(Error::new(
            ErrorKind::Damaged,
            "the conversation has no \"info\""
        ));
    }
    keep_fields(&mut info, KEPT_INFO_FIELDS);
    copy.replacements.apply(&mut info);
    Ok(info)
}

fn messages(copy: &TranscriptCopy, conversation: &Conversation) -> Result<Vec<Value>> {
    let mut messages = Vec::new();
    copy.for_each_record(conversation, |mut message| {
        if let Some(info) = message.get_mut("info") {
            drop_fields(info, &["system", "tools"]);
        }
        messages.push(message);
        Ok(())
    })?;
    Ok(messages)
}

/// Changes every id. opencode silently skips a message whose id it has already, as it may from the original session.
fn renew_ids(export: &mut Value, salt: &str) {
    let renew = |text: &mut String| renew_id(text, salt);
    edit_strings(export, &renew);
    // That has skipped signed reasoning. Its text must stay as it is, but the ids around it are opencode's own.
    let Some(Value::Array(messages)) = export.get_mut("messages") else {
        return;
    };
    for message in messages {
        let Some(Value::Array(parts)) = message.get_mut("parts") else {
            continue;
        };
        for part in parts.iter_mut().filter(|part| is_signed_reasoning(part)) {
            for field in ["id", "sessionID", "messageID"] {
                if let Some(id) = part.get_mut(field) {
                    edit_strings(id, &renew);
                }
            }
        }
    }
}

/// If `text` is an id, replaces its random part. Equal ids stay equal, and their order is kept.
fn renew_id(text: &mut String, salt: &str) {
    let has_prefix = ID_PREFIXES.iter().any(|prefix| text.starts_with(prefix));
    if !has_prefix || text.len() != ID_LENGTH || !text.is_ascii() {
        return;
    }
    // 56 bits make 14 hex digits.
    let random_part = xxh3_64(format!("{salt}{text}").as_bytes()) >> 8;
    *text = format!("{}{random_part:014x}", &text[..RANDOM_PART_START]);
}

fn is_session_id(id: &str) -> bool {
    let Some(rest) = id.strip_prefix(SESSION_ID_PREFIX) else {
        return false;
    };
    id.len() == ID_LENGTH && rest.chars().all(|c| c.is_ascii_alphanumeric())
}
