//! pi's implementation of [`Agent`].

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::{events, reader, writer};
use crate::agents::agent::{Agent, data_directory};
use crate::agents::carried::{Carried, NewTranscript};
use crate::agents::event::Event;
use crate::agents::settings::{
    JsonServer, Level, Plugin, ServerShape, Settings, SettingsFile, shared_skill,
};
use crate::agents::transcript_copy::{TranscriptCopy, WrittenCopy};
use crate::agents::transcript_files::{TranscriptFile, directories_starting_with, json_lines_in};
use crate::conversation::readers::Reader;
use crate::platform;

pub struct Pi;

impl Agent for Pi {
    fn name(&self) -> &'static str {
        "pi"
    }

    fn program(&self) -> &'static str {
        "pi"
    }

    fn home(&self) -> Option<PathBuf> {
        data_directory("PI_CODING_AGENT_DIR", ".pi/agent")
    }

    fn settings(&self, level: Level) -> Option<Settings> {
        let directory = level.directory(".pi", self.home())?;
        let extension = Plugin {
            agent: self.name(),
            source: include_str!("extension.js"),
            before_tool: "tool_call",
        };
        // Otherwise the model reaches the tools only by writing a script.
        let server = JsonServer {
            shape: ServerShape::Standard,
            options: json!({"exposure": "direct"}),
        };
        Some(Settings {
            hooks: SettingsFile::new(directory.join("extensions/git-checkpoint.js"), extension),
            server: SettingsFile::new(directory.join("mcp.json"), server),
            skill: shared_skill(level)?,
        })
    }

    fn settings_paths(&self) -> &'static [&'static str] {
        &[".pi/extensions/git-checkpoint.js", ".pi/mcp.json"]
    }

    fn trust_step(&self, level: Level) -> Option<&'static str> {
        if level == Level::User {
            return None;
        }
        Some(
            "it asks you to trust this folder; start it here, since it ignores the hooks in a subdirectory",
        )
    }

    fn directory_in<'a>(&self, payload: &'a Value) -> Option<&'a str> {
        payload["ctx"]["cwd"].as_str()
    }

    fn read_event(&self, payload: &Value) -> Result<Event> {
        events::read(payload)
    }

    fn reader(&self) -> &'static dyn Reader {
        &reader::PiReader
    }

    fn transcript_files(&self, home: &Path, root: &Path) -> Vec<TranscriptFile> {
        let prefix = format!("--{}", writer::project_slug(root));
        let mut directories = directories_starting_with(&home.join("sessions"), &prefix);
        directories.extend(platform::directory_in(writer::SESSIONS_VARIABLE));
        let paths = directories
            .iter()
            .flat_map(|directory| json_lines_in(directory));
        paths.map(TranscriptFile::at).collect()
    }

    fn carry(&self, carried: &Carried) -> Option<NewTranscript> {
        Some(super::carried::transcript(carried))
    }

    fn write_copy(&self, home: &Path, copy: TranscriptCopy) -> Result<WrittenCopy> {
        writer::write(home, copy)
    }
}
