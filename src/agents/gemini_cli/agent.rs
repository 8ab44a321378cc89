//! Gemini CLI's implementation of [`Agent`].

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{events, paths, projects, reader, writer};
use crate::agents::agent::Agent;
use crate::agents::carried::{Carried, NewTranscript};
use crate::agents::event::Event;
use crate::agents::settings::{
    HookShape, JsonHooks, JsonServer, Level, OffSwitch, Settings, SettingsFile, shared_skill,
};
use crate::agents::transcript_copy::{TranscriptCopy, WrittenCopy};
use crate::agents::transcript_files::TranscriptFile;
use crate::conversation::readers::Reader;
use crate::platform;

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

    fn settings(&self, level: Level) -> Option<Settings> {
        let path = level
            .directory(".gemini", self.home())?
            .join("settings.json");
        let mut hooks = JsonHooks::new(self.name(), events::HOOKS, HookShape::Groups);
        hooks.off_switch = Some(OffSwitch {
            setting: "/hooksConfig/enabled",
            value: false,
        });
        Some(Settings {
            hooks: SettingsFile::new(path.clone(), hooks),
            server: SettingsFile::new(path, JsonServer::standard()),
            skill: shared_skill(level)?,
        })
    }

    fn settings_paths(&self) -> &'static [&'static str] {
        &[".gemini/settings.json"]
    }

    fn trust_step(&self, level: Level) -> Option<&'static str> {
        if level == Level::User {
            return None;
        }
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

    fn reader(&self) -> &'static dyn Reader {
        &reader::GeminiCliReader
    }

    fn transcript_files(&self, home: &Path, root: &Path) -> Vec<TranscriptFile> {
        projects::transcripts(&paths::runtime_directory(home, root), root)
    }

    fn subagent_directory(&self, transcript: &Path, native_id: &str) -> Option<PathBuf> {
        let name = Path::new(native_id).file_name()?;
        Some(transcript.with_file_name(name))
    }

    fn context_window(&self) -> usize {
        1_000_000
    }

    fn carry(&self, carried: &Carried) -> Option<NewTranscript> {
        Some(super::carried::transcript(carried))
    }

    fn write_copy(&self, home: &Path, copy: TranscriptCopy) -> Result<WrittenCopy> {
        let home = paths::runtime_directory(home, &copy.directory);
        writer::write(&home, copy)
    }

    fn start_command(&self) -> &'static str {
        "gemini -i"
    }
}
