//! Gemini CLI.

mod reader;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use time::macros::format_description;

use super::Agent;
use super::event::{Event, Moment};
use super::native::{Copy, keep_fields, write_lines};
use super::settings::{SettingsFile, usual_server};
use crate::conversation::readers::Reader;
use crate::model::checkpoint::{now, rfc3339};
use crate::platform::{self, disk};

/// Neither its hooks nor its transcript give these, so they are its defaults.
const WINDOW: u64 = 1 << 20;
const COMPACTS_AT: f64 = 0.5;

pub struct GeminiCli;

impl Agent for GeminiCli {
    fn name(&self) -> &'static str {
        "gemini-cli"
    }

    fn program(&self) -> &'static str {
        "gemini"
    }

    fn home(&self) -> Option<PathBuf> {
        Some(
            platform::directory_in("GEMINI_CLI_HOME")
                .or_else(platform::home)?
                .join(".gemini"),
        )
    }

    fn settings(&self, _root: &Path) -> Vec<SettingsFile> {
        let events = [
            "SessionStart",
            "BeforeAgent",
            "AfterTool",
            "AfterAgent",
            "PreCompress",
            "SessionEnd",
        ];
        vec![SettingsFile::hooks(
            ".gemini/settings.json",
            self.name(),
            events.map(|event| (event, 120_000)).to_vec(),
            Some(usual_server()),
        )]
    }

    fn settings_paths(&self) -> &'static [&'static str] {
        &[".gemini/settings.json"]
    }

    fn trust_step(&self) -> Option<&'static str> {
        Some(
            "it asks you to trust this folder, and lists the hooks; start it here, since it ignores them in a subdirectory",
        )
    }

    fn project_variable(&self) -> Option<&'static str> {
        Some("GEMINI_PROJECT_DIR")
    }

    fn reader(&self) -> &'static dyn Reader {
        &reader::GeminiCliReader
    }

    fn read_event(&self, payload: &Value) -> Result<Event> {
        let mut event = Event::from_command_hook(payload)?;
        // This comes before every request, whether or not anything is compressed.
        if event.moment == (Moment::BeforeCompaction { manual: false }) {
            event.moment = Moment::Irrelevant;
        }
        event.reaches_model &= event.name != "SessionStart";
        Ok(Event {
            window: Some(WINDOW),
            compacts_silently_at: Some(COMPACTS_AT),
            ..event
        })
    }

    fn write_copy(&self, copy: &mut Copy) -> Result<(PathBuf, String)> {
        let project = project_directory(
            &self.home().context("there is no home directory")?,
            &copy.directory,
        )?;
        let stamp = now().format(format_description!("[year]-[month]-[day]T[hour]-[minute]"))?;
        let path = project.join(format!("chats/session-{stamp}-{}.jsonl", &copy.id[..8]));
        let hash: String = Sha256::digest(copy.directory.to_string_lossy().as_bytes())
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        // Gemini CLI deletes a session whose own date is old.
        let time = rfc3339(now().truncate_to_millisecond());
        copy.renew_id(copy.conversation);
        write_lines(&path, |write| {
            write(
                &json!({"sessionId": copy.id, "projectHash": hash, "startTime": time, "lastUpdated": time, "kind": "main"}),
            )?;
            copy.each_record(copy.conversation, |mut record| {
                if let Some(update) = record.get_mut("$set") {
                    keep_fields(update, &["sessionId", "lastUpdated", "summary", "messages"]);
                    update
                        .get_mut("sessionId")
                        .into_iter()
                        .for_each(|id| *id = copy.id.clone().into());
                }
                if record.get("projectHash").is_some() {
                    Ok(())
                } else {
                    write(&record)
                }
            })?;
            write(&json!({"$set": {"lastUpdated": time}}))
        })?;
        Ok((path, format!("gemini --resume {}", copy.id)))
    }

    fn start_command(&self) -> &'static str {
        "gemini -i"
    }
}

/// Where Gemini CLI keeps a project's data: under the name that it has registered, else the first that is free.
fn project_directory(home: &Path, project: &Path) -> Result<PathBuf> {
    let text = project.to_string_lossy();
    let registry: Value = std::fs::read(home.join("projects.json"))
        .ok()
        .and_then(|json| serde_json::from_slice(&json).ok())
        .unwrap_or_default();
    if let Some(name) = registry["projects"][text.as_ref()].as_str() {
        return Ok(home.join("tmp").join(name));
    }
    let base = project
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let words: Vec<&str> = base
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let slug = if words.is_empty() {
        "project".to_owned()
    } else {
        words.join("-")
    };
    let is_free = |name: &String| {
        let registered = registry["projects"]
            .as_object()
            .is_some_and(|projects| projects.values().any(|taken| taken == name));
        !registered
            && std::fs::read_to_string(home.join("tmp").join(name).join(".project_root"))
                .map_or(true, |owner| owner.trim() == text)
    };
    let mut names = (0..10_000).map(|number| {
        if number == 0 {
            slug.clone()
        } else {
            format!("{slug}-{number}")
        }
    });
    let directory = home.join("tmp").join(
        names
            .find(is_free)
            .context("every name for the project is taken")?,
    );
    disk::make_directories(&directory)?;
    if !directory.join(".project_root").exists() {
        disk::create(
            &directory.join(".project_root"),
            disk::ORDINARY,
            text.as_bytes(),
        )?;
    }
    Ok(directory)
}
