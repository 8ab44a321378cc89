//! Writing a conversation where `gemini --resume` finds it.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use time::macros::format_description;

use super::paths::{System, registry_key};
use crate::agents::records::{create_private_file, keep_fields};
use crate::agents::transcript_copy::{TranscriptCopy, WrittenCopy};
use crate::model::checkpoint::{now, rfc3339};
use crate::model::{Error, ErrorKind};
use crate::platform::disk;

/// The file in a project's data directory that holds the path of the project.
const OWNER_FILE: &str = ".project_root";
const MAX_NAMES_TRIED: u32 = 10_000;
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
        path,
    })
}

fn write_records(copy: &TranscriptCopy, out: &mut dyn Write) -> Result<()> {
    // Gemini CLI deletes old sessions, so the copy is dated now.
    let time = rfc3339(now().truncate_to_millisecond());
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

fn project_hash(project: &Path) -> String {
    let digest = Sha256::digest(project.to_string_lossy().as_bytes());
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Where Gemini CLI keeps a project's data: under the name that it has registered, or else the first free name.
fn project_data_directory(home: &Path, project: &Path) -> Result<PathBuf> {
    let project_path = registry_key(&project.to_string_lossy(), System::CURRENT);
    let registered = registered_names(home).unwrap_or_default();
    if let Some(name) = registered[project_path.as_str()].as_str() {
        return Ok(home.join("tmp").join(name));
    }
    let slug = project_slug(project);
    for number in 0..MAX_NAMES_TRIED {
        let name = match number {
            0 => slug.clone(),
            _ => format!("{slug}-{number}"),
        };
        if is_registered(&registered, &name) {
            continue;
        }
        let directory = home.join("tmp").join(name);
        let owner_file = directory.join(OWNER_FILE);
        let owner = fs::read_to_string(&owner_file);
        if owner.is_ok_and(|owner| registry_key(owner.trim(), System::CURRENT) != project_path) {
            continue;
        }
        disk::make_directories(&directory)?;
        if !owner_file.exists() {
            disk::create(&owner_file, disk::ORDINARY, project_path.as_bytes())?;
        }
        return Ok(directory);
    }
    bail!(Error::new(
        ErrorKind::AlreadyExists,
        "every name for the project is taken"
    ))
}

/// A JSON object that maps the path of each project to its name.
fn registered_names(home: &Path) -> Option<Value> {
    let json = fs::read(home.join("projects.json")).ok()?;
    let mut registry: Value = serde_json::from_slice(&json).ok()?;
    Some(registry.get_mut("projects")?.take())
}

fn is_registered(registered: &Value, name: &str) -> bool {
    let projects = registered.as_object();
    projects.is_some_and(|projects| projects.values().any(|taken| taken == name))
}

/// The words of the project directory's name, in lower case and joined by hyphens.
fn project_slug(project: &Path) -> String {
    let name = project.file_name().unwrap_or_default();
    let name = name.to_string_lossy().to_lowercase();
    let words: Vec<&str> = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    if words.is_empty() {
        return "project".to_owned();
    }
    words.join("-")
}
