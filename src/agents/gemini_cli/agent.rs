//! Gemini CLI's implementation of [`Agent`].

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{events, paths, reader, writer};
use crate::agents::agent::Agent;
use crate::agents::command_hook;
use crate::agents::event::Event;
use crate::agents::settings::{JsonEntries, JsonHooks, JsonServer, Settings, SettingsFile};
use crate::agents::transcript_copy::{TranscriptCopy, WrittenCopy};
use crate::conversation::readers::Reader;
use crate::platform;

const SETTINGS_PATH: &str = ".gemini/settings.json";

pub struct GeminiCli;

impl Agent for GeminiCli {
    fn name(&self) -> &'static str {
        "gemini-cli"
    }

    fn program(&self) -> &'static str {
        "gemini"
    }

    fn home(&self) -> Option<PathBuf> {
        let parent = platform::directory_in("GEMINI_CLI_HOME").or_else(platform::profile)?;
        Some(parent.join(".gemini"))
    }

    fn settings(&self, _root: &Path) -> Settings {
        let entries = JsonEntries {
            hooks: Some(JsonHooks {
                agent: self.name(),
                events: events::HOOKS,
            }),
            server: Some(JsonServer::standard()),
        };
        Settings {
            hooks: SettingsFile::new(SETTINGS_PATH, entries),
            server: None,
        }
    }

    fn settings_paths(&self) -> &'static [&'static str] {
        &[SETTINGS_PATH]
    }

    fn trust_step(&self) -> Option<&'static str> {
        Some(
            "it asks you to trust this folder, and lists the hooks; start it here, since it ignores them in a subdirectory",
        )
    }

    fn project_variable(&self) -> Option<&'static str> {
        Some("GEMINI_PROJECT_DIR")
    }

    fn read_event(&self, payload: &Value) -> Result<Event> {
        events::read(payload)
    }

    fn hook_output(&self, event: &Event, text: &str) -> String {
        command_hook::output(event, text)
    }

    fn reader(&self) -> &'static dyn Reader {
        &reader::GeminiCliReader
    }

    fn write_copy(&self, home: &Path, copy: TranscriptCopy) -> Result<WrittenCopy> {
        let home = paths::runtime_directory(home, &copy.directory);
        writer::write(&home, copy)
    }

    fn start_command(&self) -> &'static str {
        "gemini -i"
    }
}
