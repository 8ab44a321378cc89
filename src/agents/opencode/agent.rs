//! opencode's implementation of [`Agent`].

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{events, reader, settings, writer};
use crate::agents::agent::{Agent, data_directory};
use crate::agents::command_hook;
use crate::agents::event::Event;
use crate::agents::settings::Settings;
use crate::agents::transcript_copy::{TranscriptCopy, WrittenCopy};
use crate::conversation::readers::Reader;

pub struct Opencode;

impl Agent for Opencode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn program(&self) -> &'static str {
        "opencode"
    }

    fn home(&self) -> Option<PathBuf> {
        Some(data_directory("XDG_DATA_HOME", ".local/share")?.join("opencode"))
    }

    fn settings(&self, root: &Path) -> Settings {
        settings::in_project(root)
    }

    fn settings_paths(&self) -> &'static [&'static str] {
        settings::PATHS
    }

    fn trust_step(&self) -> Option<&'static str> {
        None
    }

    fn read_event(&self, payload: &Value) -> Result<Event> {
        events::read(payload)
    }

    /// The plugin reads the same output as a command hook prints.
    fn hook_output(&self, event: &Event, text: &str) -> String {
        command_hook::output(event, text)
    }

    fn session_id_prefix(&self) -> &'static str {
        writer::SESSION_ID_PREFIX
    }

    fn reader(&self) -> &'static dyn Reader {
        &reader::OpencodeReader
    }

    fn write_copy(&self, home: &Path, copy: TranscriptCopy) -> Result<WrittenCopy> {
        writer::write(home, copy)
    }

    fn start_command(&self) -> &'static str {
        "opencode --prompt"
    }
}
