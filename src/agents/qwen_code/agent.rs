//! Qwen Code's implementation of [`Agent`].

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{events, reader, writer};
use crate::agents::agent::{Agent, data_directory};
use crate::agents::carried::{Carried, NewTranscript};
use crate::agents::event::Event;
use crate::agents::late_records;
use crate::agents::settings::{
    HookShape, JsonHooks, JsonServer, Level, OffSwitch, Settings, SettingsFile, shared_skill,
};
use crate::agents::transcript_copy::{TranscriptCopy, WrittenCopy};
use crate::agents::transcript_files::{TranscriptFile, directories_starting_with, json_lines_in};
use crate::conversation::readers::Reader;

pub struct QwenCode;

impl Agent for QwenCode {
    fn name(&self) -> &'static str {
        "qwen-code"
    }

    fn program(&self) -> &'static str {
        "qwen"
    }

    fn home(&self) -> Option<PathBuf> {
        data_directory("QWEN_HOME", ".qwen")
    }

    fn settings(&self, level: Level) -> Option<Settings> {
        let path = level.directory(".qwen", self.home())?.join("settings.json");
        let mut hooks = JsonHooks::new(self.name(), events::HOOKS, HookShape::Groups);
        hooks.off_switch = Some(OffSwitch {
            setting: "/disableAllHooks",
            value: true,
        });
        Some(Settings {
            hooks: SettingsFile::new(path.clone(), hooks),
            server: SettingsFile::new(path, JsonServer::standard()),
            skill: shared_skill(level)?,
        })
    }

    fn settings_paths(&self) -> &'static [&'static str] {
        &[".qwen/settings.json"]
    }

    fn trust_step(&self, level: Level) -> Option<&'static str> {
        if level == Level::User {
            return None;
        }
        Some(
            "it asks you to approve the MCP server; start it here, since it ignores the hooks in a subdirectory",
        )
    }

    fn project_variable(&self) -> Option<&'static str> {
        Some("QWEN_PROJECT_DIR")
    }

    fn read_event(&self, payload: &Value) -> Result<Event> {
        events::read(payload)
    }

    fn wait_for_transcript(&self, payload: &Value, _event: &Event) {
        late_records::wait_for_last_message(payload, "/message/parts");
    }

    fn session_id_variable(&self) -> Option<&'static str> {
        Some("QWEN_CODE_SESSION_ID")
    }

    fn reader(&self) -> &'static dyn Reader {
        &reader::QwenCodeReader
    }

    fn transcript_files(&self, home: &Path, root: &Path) -> Vec<TranscriptFile> {
        let projects = writer::projects_directory(home);
        let mut files = Vec::new();
        for project in directories_starting_with(&projects, &writer::project_slug(root)) {
            for path in json_lines_in(&project.join("chats")) {
                files.push(TranscriptFile::named_by_id(path, None));
            }
        }
        files
    }

    fn subagent_directory(&self, transcript: &Path, _native_id: &str) -> Option<PathBuf> {
        let project = transcript.parent()?.parent()?;
        Some(project.join("subagents").join(transcript.file_stem()?))
    }

    fn carry(&self, carried: &Carried) -> Option<NewTranscript> {
        Some(super::carried::transcript(carried))
    }

    fn write_copy(&self, home: &Path, copy: TranscriptCopy) -> Result<WrittenCopy> {
        writer::write(home, copy)
    }

    fn start_command(&self) -> &'static str {
        "qwen -i"
    }
}
