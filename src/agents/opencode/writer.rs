//! Writing a conversation as a file for `opencode import`.

use std::path::Path;

use anyhow::{Result, bail};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use crate::agents::records::{create_private_file, drop_fields, edit_strings, keep_fields};
use crate::agents::transcript_copy::{TranscriptCopy, WrittenCopy};
use crate::conversation::Envelope;
use crate::model::json::parse;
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
    let mut export = json!({"info": session_info(&copy)?, "messages": messages(&copy)?});
    renew_ids(&mut export, &copy.id);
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
    let shell = Shell::of_user();
    let import = format!("{program} import {}", shell.word(&path.to_string_lossy()));
    Ok(WrittenCopy {
        native_id: id.to_owned(),
        path,
        command: shell.and_then(&import, &format!("{program} -s {id}")),
    })
}

fn session_info(copy: &TranscriptCopy) -> Result<Value> {
    let Envelope { head, tail } = Envelope::read(copy.repo, &copy.conversation.layout)?;
    let document: Value = parse(&[head, tail].concat())?;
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

fn messages(copy: &TranscriptCopy) -> Result<Vec<Value>> {
    let mut messages = Vec::new();
    copy.for_each_record(copy.conversation, |mut message| {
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
