//! Copilot CLI's implementation of [`Agent`].

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::{events, reader, writer};
use crate::agents::agent::{Agent, data_directory};
use crate::agents::carried::{Carried, NewTranscript};
use crate::agents::event::{Event, Reply};
use crate::agents::settings::{
    HookShape, JsonHooks, JsonServer, Level, Settings, SettingsFile, shared_skill,
};
use crate::agents::transcript_copy::{TranscriptCopy, WrittenCopy};
use crate::agents::transcript_files::{TranscriptFile, entries_of};
use crate::conversation::readers::Reader;

pub struct CopilotCli;

impl Agent for CopilotCli {
    fn name(&self) -> &'static str {
        "copilot-cli"
    }

    fn program(&self) -> &'static str {
        "copilot"
    }

    fn home(&self) -> Option<PathBuf> {
        data_directory("COPILOT_HOME", ".copilot")
    }

    fn settings(&self, level: Level) -> Option<Settings> {
        let directory = level.directory(".github", self.home())?;
        let hooks = JsonHooks::new(self.name(), events::HOOKS, HookShape::ByShell);
        let server_path = match level {
            Level::Project(root) => root.join(".mcp.json"),
            Level::User => directory.join("mcp-config.json"),
        };
        Some(Settings {
            hooks: SettingsFile::new(directory.join("hooks/git-checkpoint.json"), hooks),
            server: SettingsFile::new(server_path, JsonServer::standard()),
            skill: shared_skill(level)?,
        })
    }

    fn settings_paths(&self) -> &'static [&'static str] {
        &[".github/hooks/git-checkpoint.json", ".mcp.json"]
    }

    fn trust_step(&self, level: Level) -> Option<&'static str> {
        if level == Level::User {
            return None;
        }
        Some(
            "it asks you to trust this folder; until you have, 'copilot -p' skips the hooks silently",
        )
    }

    /// Claude Code inherits the variable when Copilot CLI starts it, but sends no time.
    fn has_sent(&self, payload: &Value) -> bool {
        env::var_os("COPILOT_CLI").is_some() && payload["timestamp"].is_string()
    }

    fn read_event(&self, payload: &Value) -> Result<Event> {
        events::read(payload, self.home())
    }

    fn wait_for_transcript(&self, payload: &Value, event: &Event) {
        events::wait_for_answer(payload, event);
    }

    /// It shows the user a line of progress, and reads the rest as one object.
    fn hook_output(&self, _event: &Event, reply: &Reply) -> String {
        let mut lines = Vec::new();
        if let Some(message) = &reply.for_user {
            lines.push(json!({"type": "progress", "message": message}).to_string());
        }
        if let Some(text) = &reply.for_model {
            lines.push(json!({"additionalContext": text}).to_string());
        }
        lines.join("\n")
    }

    fn session_id_variable(&self) -> Option<&'static str> {
        Some("COPILOT_AGENT_SESSION_ID")
    }

    fn reader(&self) -> &'static dyn Reader {
        &reader::CopilotCliReader
    }

    fn transcript_files(&self, home: &Path, _root: &Path) -> Vec<TranscriptFile> {
        let sessions = entries_of(&home.join("session-state"));
        let paths = sessions.iter().map(|session| session.join("events.jsonl"));
        paths
            .filter(|path| path.is_file())
            .map(TranscriptFile::at)
            .collect()
    }

    fn carry(&self, carried: &Carried) -> Option<NewTranscript> {
        Some(super::carried::transcript(carried))
    }

    fn write_copy(&self, home: &Path, copy: TranscriptCopy) -> Result<WrittenCopy> {
        writer::write(home, copy)
    }

    fn start_command(&self) -> &'static str {
        "copilot -i"
    }
}
