//! Claude Code's implementation of [`Agent`].

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{events, reader, writer};
use crate::agents::agent::{Agent, data_directory};
use crate::agents::carried::{Carried, NewTranscript};
use crate::agents::event::Event;
use crate::agents::late_records;
use crate::agents::settings::{
    HookShape, JsonHooks, JsonServer, Level, OffSwitch, Settings, SettingsFile, skill_in,
};
use crate::agents::transcript_copy::{TranscriptCopy, WrittenCopy};
use crate::agents::transcript_files::{
    TranscriptFile, directories_starting_with, hyphenated, json_lines_in,
};
use crate::conversation::readers::Reader;
use crate::platform;

const HOME_VARIABLE: &str = "CLAUDE_CONFIG_DIR";
const HOOKS_PATH: &str = ".claude/settings.local.json";
const SERVER_PATH: &str = ".mcp.json";

pub struct ClaudeCode;

impl Agent for ClaudeCode {
    fn name(&self) -> &'static str {
        "claude-code"
    }

    fn program(&self) -> &'static str {
        "claude"
    }

    fn home(&self) -> Option<PathBuf> {
        data_directory(HOME_VARIABLE, ".claude")
    }

    fn settings(&self, level: Level) -> Option<Settings> {
        let directory = level.directory(".claude", self.home())?;
        let mut hooks = JsonHooks::new(self.name(), events::HOOKS, HookShape::Groups);
        hooks.off_switch = Some(OffSwitch {
            setting: "/disableAllHooks",
            value: true,
        });
        let hooks_path = match level {
            Level::Project(root) => root.join(HOOKS_PATH),
            Level::User => directory.join("settings.json"),
        };
        let server_path = match level {
            Level::Project(root) => root.join(SERVER_PATH),
            Level::User => platform::directory_in(HOME_VARIABLE)
                .or_else(platform::profile)?
                .join(".claude.json"),
        };
        Some(Settings {
            hooks: SettingsFile::new(hooks_path, hooks),
            server: SettingsFile::new(server_path, JsonServer::standard()),
            skill: skill_in(directory),
        })
    }

    fn settings_paths(&self) -> &'static [&'static str] {
        &[HOOKS_PATH, SERVER_PATH]
    }

    fn shares_hooks_among_worktrees(&self) -> bool {
        true
    }

    fn trust_step(&self, level: Level) -> Option<&'static str> {
        if level == Level::User {
            return None;
        }
        Some(
            "it asks you to trust this folder, and to approve the MCP server 'git-checkpoint' and then each of its tools",
        )
    }

    fn project_variable(&self) -> Option<&'static str> {
        Some("CLAUDE_PROJECT_DIR")
    }

    fn lends_its_hooks(&self) -> bool {
        true
    }

    fn read_event(&self, payload: &Value) -> Result<Event> {
        events::read(payload)
    }

    fn wait_for_transcript(&self, payload: &Value, _event: &Event) {
        late_records::wait_for_last_message(payload, "/message/content");
    }

    fn session_id_variable(&self) -> Option<&'static str> {
        Some("CLAUDE_CODE_SESSION_ID")
    }

    fn reader(&self) -> &'static dyn Reader {
        &reader::ClaudeCodeReader
    }

    fn transcript_files(&self, home: &Path, root: &Path) -> Vec<TranscriptFile> {
        let mut prefix = hyphenated(root);
        prefix.truncate(writer::MAX_SLUG_LENGTH);
        let mut files = Vec::new();
        for project in directories_starting_with(&home.join("projects"), &prefix) {
            let directory = project
                .ends_with(writer::project_slug(root))
                .then_some(root);
            for path in json_lines_in(&project) {
                files.push(TranscriptFile::named_by_id(path, directory));
            }
        }
        files
    }

    /// Earlier versions kept those beside the others.
    fn is_subagents(&self, first_record: &Value) -> bool {
        first_record["isSidechain"] == true
    }

    fn parent_of_subagent<'a>(&self, first_record: &'a Value) -> Option<&'a str> {
        first_record["sessionId"].as_str()
    }

    fn subagent_directory(&self, transcript: &Path, _native_id: &str) -> Option<PathBuf> {
        Some(transcript.with_extension("").join("subagents"))
    }

    fn context_window(&self) -> usize {
        200_000
    }

    fn carry(&self, carried: &Carried) -> Option<NewTranscript> {
        Some(super::carried::transcript(carried))
    }

    fn write_copy(&self, home: &Path, copy: TranscriptCopy) -> Result<WrittenCopy> {
        writer::write(home, copy)
    }
}
