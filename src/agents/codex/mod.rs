//! Codex.

mod reader;

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use time::macros::format_description;

use super::Agent;
use super::event::{Event, Transcript, subagent_name};
use super::native::{Copy, drop_fields, keep_fields, write_lines};
use super::settings::{Content, SettingsFile};
use crate::conversation::readers::Reader;
use crate::model::checkpoint::now;
use crate::model::json::{items, parse};

/// How many forks of forks are followed.
const MAX_BASES: usize = 16;

pub struct Codex;

impl Agent for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn program(&self) -> &'static str {
        "codex"
    }

    fn home(&self) -> Option<PathBuf> {
        super::home_at("CODEX_HOME", ".codex")
    }

    fn settings(&self, _root: &Path) -> Vec<SettingsFile> {
        let events = [
            "SessionStart",
            "UserPromptSubmit",
            "PostToolUse",
            "Stop",
            "SubagentStop",
            "PreCompact",
        ];
        let hooks = events
            .map(|event| (event, 120))
            .into_iter()
            .chain([("SessionEnd", 3)])
            .collect();
        vec![
            SettingsFile::hooks(".codex/hooks.json", self.name(), hooks, None),
            SettingsFile {
                path: ".codex/config.toml",
                content: Content::TomlServer,
            },
        ]
    }

    fn settings_paths(&self) -> &'static [&'static str] {
        &[".codex/hooks.json", ".codex/config.toml"]
    }

    fn trust_step(&self) -> Option<&'static str> {
        Some(
            "it asks you to trust this folder, then to review the hooks; until you have, 'codex exec' skips them silently",
        )
    }

    fn reader(&self) -> &'static dyn Reader {
        &reader::CodexReader
    }

    fn read_event(&self, payload: &Value) -> Result<Event> {
        let mut event = Event::from_command_hook(payload)?;
        match (payload["agent_id"].as_str(), &mut event.transcripts[..]) {
            // Until a subagent stops, the only transcript that its events name is its own.
            (Some(id), [(name, _)]) if !payload["agent_transcript_path"].is_string() => {
                *name = subagent_name(id)
            }
            _ => add_bases(
                &mut event,
                payload["transcript_path"]
                    .as_str()
                    .unwrap_or_default()
                    .into(),
            ),
        }
        Ok(event)
    }

    fn write_copy(&self, copy: &mut Copy) -> Result<(PathBuf, String)> {
        let stamp = now().format(format_description!(
            "[year]/[month]/[day]/rollout-[year]-[month]-[day]T[hour]-[minute]-[second]"
        ))?;
        let path = self
            .home()
            .context("there is no home directory")?
            .join(format!("sessions/{stamp}-{}.jsonl", copy.id));
        let mut parts = vec![copy.conversation];
        while parts.len() <= MAX_BASES
            && let Some(base) = copy.note.conversations.get(&base_name(parts.len()))
            && names_a_base(copy, parts[parts.len() - 1])?
        {
            parts.push(base);
        }
        parts.iter().for_each(|part| copy.renew_id(part));
        let (mut written, mut open_turn) = (0, None);
        write_lines(&path, |write| {
            let mut put = |mut record: Value| {
                record["ordinal"] = written.into();
                written += 1;
                write(&record)
            };
            let (mut has_header, mut time) = (false, Value::Null);
            for part in parts.iter().rev() {
                copy.each_record(part, |mut record| {
                    let is_header = record["type"] == "session_meta";
                    if (is_header && std::mem::replace(&mut has_header, true))
                        || !strip(&mut record, copy)
                    {
                        return Ok(());
                    }
                    match record["payload"]["type"].as_str() {
                        Some("task_started") => {
                            open_turn = Some(record["payload"]["turn_id"].clone())
                        }
                        Some("task_complete" | "turn_aborted") => open_turn = None,
                        _ => {}
                    }
                    time = record["timestamp"].clone();
                    put(record)
                })?;
            }
            // Codex writes this only after the hook that took the copy has returned.
            let ending = |turn| json!({"timestamp": time, "type": "event_msg", "payload": {"type": "task_complete", "turn_id": turn}});
            open_turn
                .take()
                .filter(|_| !copy.conversation.stats.open)
                .map_or(Ok(()), |turn| put(ending(turn)))
        })?;
        Ok((path, format!("codex resume {}", copy.id)))
    }
}

fn base_name(depth: usize) -> String {
    format!("base-{depth}")
}

fn names_a_base(
    copy: &Copy,
    conversation: &crate::model::conversation::Conversation,
) -> Result<bool> {
    let first = crate::conversation::chunks::Records::of(copy.repo, conversation)?.next_value()?;
    Ok(first.is_some_and(|first| first["payload"]["history_base"].is_object()))
}

/// A fork's file holds only what follows its parent's first bytes, so those are stored beside it.
fn add_bases(event: &mut Event, mut rollout: PathBuf) {
    for depth in 1..=MAX_BASES {
        let Some((thread, bytes)) = history_base(&rollout) else {
            return;
        };
        event.parent.get_or_insert(thread.clone());
        let Some(parent) = rollout
            .ancestors()
            .nth(4)
            .and_then(|sessions| find_rollout(sessions, &format!("{thread}.jsonl"), 3))
        else {
            return;
        };
        event
            .transcripts
            .push((base_name(depth), Transcript::File(parent.clone())));
        event.limits.push((base_name(depth), bytes));
        rollout = parent;
    }
}

fn history_base(rollout: &Path) -> Option<(String, u64)> {
    let mut line = Vec::new();
    BufReader::new(
        std::fs::File::open(Some(rollout).filter(|path| path.is_file())?)
            .ok()?
            .take(4 << 20),
    )
    .read_until(b'\n', &mut line)
    .ok()?;
    memchr::memmem::find(&line, b"\"history_base\"")?;
    let base = parse::<Value>(&line).ok()?["payload"]["history_base"].clone();
    Some((
        base["thread_id"].as_str()?.to_owned(),
        base["end_byte_offset"].as_u64()?,
    ))
}

/// Rollouts are kept by year, month and day.
fn find_rollout(directory: &Path, ending: &str, depth: u8) -> Option<PathBuf> {
    directory
        .read_dir()
        .ok()?
        .flatten()
        .find_map(|entry| match depth {
            0 => entry
                .file_name()
                .to_string_lossy()
                .ends_with(ending)
                .then(|| entry.path()),
            _ => find_rollout(&entry.path(), ending, depth - 1),
        })
}

fn has_authority(item: &Value) -> bool {
    item["type"] == "additional_tools"
        || item
            .get("role")
            .is_some_and(|role| role != "user" && role != "assistant")
}

/// Takes out what has authority. False if that is all of the record.
fn strip(record: &mut Value, copy: &Copy) -> bool {
    let kind = record["type"].as_str().unwrap_or_default().to_owned();
    let Some(payload) = record
        .get_mut("payload")
        .filter(|payload| payload.is_object())
    else {
        return false;
    };
    match kind.as_str() {
        "session_meta" => {
            keep_fields(
                payload,
                &[
                    "timestamp",
                    "originator",
                    "cli_version",
                    "source",
                    "thread_source",
                    "model_provider",
                    "history_mode",
                    "context_window",
                ],
            );
            (payload["id"], payload["session_id"]) =
                (copy.id.clone().into(), copy.id.clone().into());
            payload["cwd"] = copy.directory.to_string_lossy().into();
        }
        "compacted" => {
            let keeps: Vec<bool> = items(&payload["replacement_history"])
                .iter()
                .map(|item| !has_authority(item))
                .collect();
            for list in ["replacement_history", "replacement_history_metadata"] {
                let mut keeps = keeps.iter();
                payload
                    .get_mut(list)
                    .and_then(Value::as_array_mut)
                    .into_iter()
                    .for_each(|list| list.retain(|_| keeps.next() == Some(&true)));
            }
            drop_fields(payload, &["resume_metadata", "retained_context"]);
        }
        "response_item" => return !has_authority(payload),
        "event_msg" => {
            let shown = [
                "task_started",
                "task_complete",
                "turn_aborted",
                "item_completed",
                "token_count",
                "user_message",
                "agent_message",
            ];
            return shown.iter().any(|kind| payload["type"] == *kind);
        }
        other => return other == "token_usage_record",
    }
    true
}
