//! Cursor's implementation of [`Agent`].

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::{events, reader};
use crate::agents::agent::Agent;
use crate::agents::event::{Event, Moment, Reply};
use crate::agents::settings::{
    HookShape, JsonHooks, JsonServer, Level, Settings, SettingsFile, shared_skill,
};
use crate::agents::transcript_copy::{TranscriptCopy, WrittenCopy};
use crate::agents::transcript_files::{TranscriptFile, entries_of, hyphenated, json_lines_in};
use crate::conversation::readers::Reader;
use crate::model::{Error, ErrorKind};
use crate::platform;

pub struct Cursor;

impl Agent for Cursor {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn program(&self) -> &'static str {
        "cursor"
    }

    fn home(&self) -> Option<PathBuf> {
        Some(platform::profile()?.join(".cursor"))
    }

    fn settings(&self, level: Level) -> Option<Settings> {
        let directory = level.directory(".cursor", self.home())?;
        let hooks = JsonHooks::new(self.name(), events::HOOKS, HookShape::Plain);
        Some(Settings {
            hooks: SettingsFile::new(directory.join("hooks.json"), hooks),
            server: SettingsFile::new(directory.join("mcp.json"), JsonServer::standard()),
            skill: shared_skill(level)?,
        })
    }

    fn settings_paths(&self) -> &'static [&'static str] {
        &[".cursor/hooks.json", ".cursor/mcp.json"]
    }

    fn trust_step(&self, _level: Level) -> Option<&'static str> {
        Some(
            "check a turn with 'git checkpoint status': these hooks follow Cursor's documentation, and have not been run with it",
        )
    }

    fn project_variable(&self) -> Option<&'static str> {
        Some("CURSOR_PROJECT_DIR")
    }

    fn directory_in<'a>(&self, payload: &'a Value) -> Option<&'a str> {
        events::directory(payload)
    }

    fn has_sent(&self, payload: &Value) -> bool {
        payload.get("cursor_version").is_some()
    }

    fn read_event(&self, payload: &Value) -> Result<Event> {
        events::read(payload)
    }

    /// It shows the user nothing from a hook that lets the work go on, so the model is asked to.
    fn hook_output(&self, event: &Event, reply: &Reply) -> String {
        let for_user = reply
            .for_user
            .iter()
            .map(|text| format!("Tell the user: {text}"));
        let parts: Vec<String> = for_user.chain(reply.for_model.clone()).collect();
        let mut output = json!({"additional_context": parts.join("\n\n")});
        if matches!(event.moment, Moment::Prompt(_)) {
            output["continue"] = true.into();
        }
        output.to_string()
    }

    /// It blocks a tool whose hook prints what is not JSON.
    fn empty_output(&self) -> Option<&'static str> {
        Some("{}")
    }

    fn reader(&self) -> &'static dyn Reader {
        &reader::CursorReader
    }

    /// Its records do not name their directory, so only sessions at the root are found.
    fn transcript_files(&self, home: &Path, root: &Path) -> Vec<TranscriptFile> {
        let slug = hyphenated(root);
        let project = home.join("projects").join(slug.trim_start_matches('-'));
        let transcripts = project.join("agent-transcripts");
        let mut paths = json_lines_in(&transcripts);
        for directory in entries_of(&transcripts) {
            paths.extend(json_lines_in(&directory));
        }
        let describe = |path| TranscriptFile::named_by_id(path, Some(root));
        paths.into_iter().map(describe).collect()
    }

    fn subagent_directory(&self, transcript: &Path, _native_id: &str) -> Option<PathBuf> {
        Some(transcript.with_file_name("subagents"))
    }

    fn resumes_copies(&self) -> bool {
        false
    }

    fn write_copy(&self, _home: &Path, _copy: TranscriptCopy) -> Result<WrittenCopy> {
        let message = "Cursor keeps its conversations in a database whose form is not published";
        bail!(Error::new(ErrorKind::Unsupported, message))
    }

    fn start_command(&self) -> &'static str {
        "cursor-agent"
    }
}
