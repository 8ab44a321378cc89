//! Claude Code's implementation of [`Agent`].

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{events, reader, writer};
use crate::agents::agent::{Agent, data_directory};
use crate::agents::command_hook;
use crate::agents::event::Event;
use crate::agents::settings::{JsonEntries, JsonHooks, JsonServer, Settings, SettingsFile};
use crate::agents::transcript_copy::{TranscriptCopy, WrittenCopy};
use crate::conversation::readers::Reader;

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
        data_directory("CLAUDE_CONFIG_DIR", ".claude")
    }

    fn settings(&self, _root: &Path) -> Settings {
        let hooks = JsonEntries::only_hooks(JsonHooks {
            agent: self.name(),
            events: events::HOOKS,
        });
        let server = JsonEntries::only_server(JsonServer::standard());
        Settings {
            hooks: SettingsFile::new(HOOKS_PATH, hooks),
            server: Some(SettingsFile::new(SERVER_PATH, server)),
        }
    }

    fn settings_paths(&self) -> &'static [&'static str] {
        &[HOOKS_PATH, SERVER_PATH]
    }

    fn trust_step(&self) -> Option<&'static str> {
        Some(
            "it asks you to trust this folder, and to approve the MCP server 'git-checkpoint' and then each of its tools",
        )
    }

    fn project_variable(&self) -> Option<&'static str> {
        Some("CLAUDE_PROJECT_DIR")
    }

    fn read_event(&self, payload: &Value) -> Result<Event> {
        events::read(payload)
    }

    fn hook_output(&self, event: &Event, text: &str) -> String {
        command_hook::output(event, text)
    }

    fn session_id_variable(&self) -> Option<&'static str> {
        Some("CLAUDE_CODE_SESSION_ID")
    }

    fn reader(&self) -> &'static dyn Reader {
        &reader::ClaudeCodeReader
    }

    fn write_copy(&self, home: &Path, copy: TranscriptCopy) -> Result<WrittenCopy> {
        writer::write(home, copy)
    }
}
