//! Codex's implementation of [`Agent`].

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::settings::TomlServer;
use super::{events, forks, reader, writer};
use crate::agents::agent::{Agent, data_directory};
use crate::agents::carried::{Carried, NewTranscript};
use crate::agents::event::{Event, Moment, Transcript};
use crate::agents::settings::{HookShape, JsonHooks, Level, Settings, SettingsFile, shared_skill};
use crate::agents::transcript_copy::{TranscriptCopy, WrittenCopy};
use crate::agents::transcript_files::{TranscriptFile, entries_of, json_lines_in};
use crate::conversation::readers::Reader;

pub struct Codex;

impl Agent for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn program(&self) -> &'static str {
        "codex"
    }

    fn home(&self) -> Option<PathBuf> {
        data_directory("CODEX_HOME", ".codex")
    }

    fn settings(&self, level: Level) -> Option<Settings> {
        let directory = level.directory(".codex", self.home())?;
        let mut hooks = JsonHooks::new(self.name(), events::HOOKS, HookShape::Groups);
        hooks.pins_trust = true;
        Some(Settings {
            hooks: SettingsFile::new(directory.join("hooks.json"), hooks),
            server: SettingsFile::new(directory.join("config.toml"), TomlServer),
            skill: shared_skill(level)?,
        })
    }

    fn settings_paths(&self) -> &'static [&'static str] {
        &[".codex/hooks.json", ".codex/config.toml"]
    }

    fn trust_step(&self, level: Level) -> Option<&'static str> {
        if level == Level::User {
            return Some(
                "it asks you to review the hooks; until you have, 'codex exec' skips them silently",
            );
        }
        Some(
            "it asks you to trust this folder, then to review the hooks; until you have, 'codex exec' skips them silently",
        )
    }

    fn read_event(&self, payload: &Value) -> Result<Event> {
        events::read(payload)
    }

    fn session_id_in_request(&self, meta: &Value) -> Option<String> {
        let id = meta["x-codex-turn-metadata"]["session_id"].as_str()?;
        Some(id.to_owned())
    }

    fn reader(&self) -> &'static dyn Reader {
        &reader::CodexReader
    }

    /// They are kept by year, month and day, whatever the project.
    fn transcript_files(&self, home: &Path, _root: &Path) -> Vec<TranscriptFile> {
        let mut paths = json_lines_in(&home.join("archived_sessions"));
        let mut directories = vec![home.join("sessions")];
        for _ in 0..=forks::DATE_LEVELS {
            paths.extend(directories.iter().flat_map(|path| json_lines_in(path)));
            directories = directories
                .iter()
                .flat_map(|path| entries_of(path))
                .collect();
        }
        paths.into_iter().map(TranscriptFile::at).collect()
    }

    fn is_subagents(&self, first_record: &Value) -> bool {
        let header = &first_record["payload"];
        header["parent_thread_id"].is_string() || header["source"].get("subagent").is_some()
    }

    fn parent_of_subagent<'a>(&self, first_record: &'a Value) -> Option<&'a str> {
        let header = &first_record["payload"];
        let spawn = &header["source"]["subagent"]["thread_spawn"];
        let parent = header["parent_thread_id"].as_str();
        parent.or(spawn["parent_thread_id"].as_str())
    }

    fn bases(&self, transcript: &Path, native_id: &str) -> Vec<Transcript> {
        let Ok(mut event) = Event::new("import", Moment::Irrelevant, native_id) else {
            return Vec::new();
        };
        forks::add_bases(&mut event, transcript);
        event.transcripts
    }

    fn context_window(&self) -> usize {
        256_000
    }

    fn carry(&self, carried: &Carried) -> Option<NewTranscript> {
        Some(super::carried::transcript(carried))
    }

    fn write_copy(&self, home: &Path, copy: TranscriptCopy) -> Result<WrittenCopy> {
        writer::write(home, copy)
    }
}
