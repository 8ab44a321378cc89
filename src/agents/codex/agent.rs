//! Codex's implementation of [`Agent`].

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::settings::TomlServer;
use super::{events, reader, writer};
use crate::agents::agent::{Agent, data_directory};
use crate::agents::command_hook;
use crate::agents::event::Event;
use crate::agents::settings::{JsonEntries, JsonHooks, Settings, SettingsFile};
use crate::agents::transcript_copy::{TranscriptCopy, WrittenCopy};
use crate::conversation::readers::Reader;

const HOOKS_PATH: &str = ".codex/hooks.json";
const SERVER_PATH: &str = ".codex/config.toml";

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

    fn settings(&self, _root: &Path) -> Settings {
        let hooks = JsonEntries::only_hooks(JsonHooks {
            agent: self.name(),
            events: events::HOOKS,
        });
        Settings {
            hooks: SettingsFile::new(HOOKS_PATH, hooks),
            server: Some(SettingsFile::new(SERVER_PATH, TomlServer)),
        }
    }

    fn settings_paths(&self) -> &'static [&'static str] {
        &[HOOKS_PATH, SERVER_PATH]
    }

    fn trust_step(&self) -> Option<&'static str> {
        Some(
            "it asks you to trust this folder, then to review the hooks; until you have, 'codex exec' skips them silently",
        )
    }

    fn read_event(&self, payload: &Value) -> Result<Event> {
        events::read(payload)
    }

    fn hook_output(&self, event: &Event, text: &str) -> String {
        command_hook::output(event, text)
    }

    fn session_id_in_request(&self, meta: &Value) -> Option<String> {
        let id = meta["x-codex-turn-metadata"]["session_id"].as_str()?;
        Some(id.to_owned())
    }

    fn reader(&self) -> &'static dyn Reader {
        &reader::CodexReader
    }

    fn write_copy(&self, home: &Path, copy: TranscriptCopy) -> Result<WrittenCopy> {
        writer::write(home, copy)
    }
}
