//! Claude Code.

mod reader;

use std::collections::HashMap;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use gix::bstr::ByteSlice;
use serde_json::Value;

use super::Agent;
use super::event::{Event, Moment};
use super::native::{Copy, drop_fields, write_lines};
use super::settings::{SettingsFile, usual_server};
use crate::conversation::readers::Reader;
use crate::model::json;

/// The answer can reach the transcript after the `Stop` hook has started.
const ANSWER_PATIENCE: Duration = Duration::from_millis(500);

pub struct ClaudeCode;

impl Agent for ClaudeCode {
    fn name(&self) -> &'static str {
        "claude-code"
    }

    fn program(&self) -> &'static str {
        "claude"
    }

    fn home(&self) -> Option<PathBuf> {
        super::home_at("CLAUDE_CONFIG_DIR", ".claude")
    }

    fn settings(&self, _root: &Path) -> Vec<SettingsFile> {
        let events = [
            "SessionStart",
            "UserPromptSubmit",
            "PostToolUse",
            "PostToolUseFailure",
            "Stop",
            "SubagentStop",
            "PreCompact",
        ];
        let hooks = events
            .map(|event| (event, 120))
            .into_iter()
            .chain([("SessionEnd", 5)])
            .collect();
        vec![
            SettingsFile::hooks(".claude/settings.local.json", self.name(), hooks, None),
            SettingsFile::server(".mcp.json", usual_server()),
        ]
    }

    fn settings_paths(&self) -> &'static [&'static str] {
        &[".claude/settings.local.json", ".mcp.json"]
    }

    fn trust_step(&self) -> Option<&'static str> {
        Some(
            "it asks you to trust this folder, and to approve the MCP server 'git-checkpoint' and then each of its tools",
        )
    }

    fn project_variable(&self) -> Option<&'static str> {
        Some("CLAUDE_PROJECT_DIR")
    }

    fn reader(&self) -> &'static dyn Reader {
        &reader::ClaudeCodeReader
    }

    fn read_event(&self, payload: &Value) -> Result<Event> {
        let event = Event::from_command_hook(payload)?;
        let transcript = &payload[if event.moment == Moment::SubagentEnded {
            "agent_transcript_path"
        } else {
            "transcript_path"
        }];
        if let Some((path, answer)) = transcript
            .as_str()
            .zip(payload["last_assistant_message"].as_str())
        {
            let started = Instant::now();
            while event.moment != Moment::Irrelevant
                && ends_with_answer(path, answer) == Some(false)
                && started.elapsed() < ANSWER_PATIENCE
            {
                std::thread::sleep(Duration::from_millis(15));
            }
        }
        Ok(event)
    }

    fn write_copy(&self, copy: &mut Copy) -> Result<(PathBuf, String)> {
        let home = self.home().context("there is no home directory")?;
        let path = home
            .join("projects")
            .join(slug(&copy.directory.to_string_lossy()))
            .join(format!("{}.jsonl", copy.id));
        copy.renew_id(copy.conversation);
        // For each record that is left out, the nearest one before it that is not.
        let mut skipped: HashMap<String, Value> = HashMap::new();
        write_lines(&path, |write| {
            copy.each_record(copy.conversation, |mut record| {
                let Some(uuid) = record["uuid"].as_str().map(str::to_owned) else {
                    return Ok(());
                };
                for link in ["parentUuid", "logicalParentUuid"] {
                    if let Some(kept) = record[link].as_str().and_then(|parent| skipped.get(parent))
                    {
                        record[link] = kept.clone();
                    }
                }
                // Attachments are where the system prompt and other instructions live.
                let is_message = ["user", "assistant"]
                    .iter()
                    .any(|role| record["type"] == *role && record["message"]["role"] == *role);
                if !is_message
                    && (record["type"] != "system" || record["subtype"] != "compact_boundary")
                {
                    return {
                        drop(skipped.insert(uuid, record["parentUuid"].take()));
                        Ok(())
                    };
                }
                drop_fields(&mut record, &["permissionMode", "rendered", "renderedRole"]);
                record
                    .get_mut("compactMetadata")
                    .into_iter()
                    .for_each(|metadata| relink_preserved(metadata, &skipped));
                write(&record)
            })
        })?;
        Ok((path, format!("claude --resume {}", copy.id)))
    }
}

/// A compaction names the records before it that it keeps.
fn relink_preserved(metadata: &mut Value, skipped: &HashMap<String, Value>) {
    for list in ["/preservedMessages/uuids", "/preservedMessages/allUuids"] {
        if let Some(Value::Array(uuids)) = metadata.pointer_mut(list) {
            uuids.retain(|uuid| uuid.as_str().is_none_or(|uuid| !skipped.contains_key(uuid)));
        }
    }
    let kept = json::items(&metadata["preservedMessages"]["uuids"]).to_vec();
    match (
        kept.first().zip(kept.last()),
        metadata.get_mut("preservedSegment"),
    ) {
        (Some((head, tail)), Some(segment @ Value::Object(_))) => {
            (segment["headUuid"], segment["tailUuid"]) = (head.clone(), tail.clone())
        }
        _ => drop_fields(metadata, &["preservedSegment", "preservedMessages"]),
    }
}

/// `None` if the transcript cannot be read.
fn ends_with_answer(path: &str, answer: &str) -> Option<bool> {
    let (mut file, mut tail) = (
        Some(path)
            .filter(|path| Path::new(path).is_file())
            .and_then(|path| std::fs::File::open(path).ok())?,
        Vec::new(),
    );
    let window = 4 * answer.len() as u64 + (256 << 10);
    file.seek(SeekFrom::Start(
        file.metadata().ok()?.len().saturating_sub(window),
    ))
    .ok()?;
    file.take(window).read_to_end(&mut tail).ok()?;
    let mut records = tail
        .lines()
        .rev()
        .filter_map(|line| json::parse::<Value>(line).ok());
    let last = records.find(|record| record["type"] == "assistant" || record["type"] == "user");
    let is_answer = |part: &Value| {
        part["text"]
            .as_str()
            .is_some_and(|text| answer.trim().ends_with(text.trim()))
    };
    Some(last.is_some_and(|last| {
        last["type"] == "assistant"
            && json::items(&last["message"]["content"])
                .iter()
                .any(is_answer)
    }))
}

/// The name of the directory in which Claude Code keeps a project's transcripts.
fn slug(directory: &str) -> String {
    const LONGEST: usize = 200;
    let plain = |unit: u16| {
        u8::try_from(unit)
            .ok()
            .filter(u8::is_ascii_alphanumeric)
            .map_or('-', char::from)
    };
    let slug: String = directory.encode_utf16().map(plain).collect();
    if slug.len() <= LONGEST {
        return slug;
    }
    let hash = directory
        .encode_utf16()
        .fold(0i32, |hash, unit| {
            hash.wrapping_mul(31).wrapping_add(unit.into())
        })
        .unsigned_abs();
    let digits = std::iter::successors(Some(hash), |rest| (*rest >= 36).then_some(rest / 36));
    let digits: Vec<char> = digits
        .filter_map(|rest| char::from_digit(rest % 36, 36))
        .collect();
    format!(
        "{}-{}",
        &slug[..LONGEST],
        String::from_iter(digits.iter().rev())
    )
}
