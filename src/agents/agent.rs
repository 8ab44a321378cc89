//! The trait that every agent implements.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::event::Event;
use super::settings::Settings;
use super::transcript_copy::{TranscriptCopy, WrittenCopy};
use crate::conversation::readers::Reader;
use crate::platform;

pub trait Agent: Send + Sync {
    /// Its name, as `--agent` takes it and as notes store it.
    fn name(&self) -> &'static str;

    /// The name of its executable. The names of its sessions start with this.
    fn program(&self) -> &'static str;

    /// The directory in which it keeps its own data. `None` if the user has no home directory.
    fn home(&self) -> Option<PathBuf>;

    /// What `enable` puts into its settings, in the working tree at `root`.
    fn settings(&self, root: &Path) -> Settings;

    /// Every path that `settings` may name.
    fn settings_paths(&self) -> &'static [&'static str];

    /// What it asks the user before it runs the hooks. This completes "When it next starts, ".
    fn trust_step(&self) -> Option<&'static str>;

    /// The environment variable that tells its hooks the directory that it was started in.
    fn project_variable(&self) -> Option<&'static str> {
        None
    }

    /// Interprets the payload that it has passed to a hook.
    fn read_event(&self, payload: &Value) -> Result<Event>;

    /// What a hook prints to add `text` to the model's context.
    fn hook_output(&self, event: &Event, text: &str) -> String;

    /// Its session id, if it has put that in the `_meta` of a request to the MCP server.
    fn session_id_in_request(&self, _meta: &Value) -> Option<String> {
        None
    }

    /// The environment variable that tells the MCP server its session id.
    fn session_id_variable(&self) -> Option<&'static str> {
        None
    }

    /// The text that all of its session ids start with, which is left out of our sessions' names.
    fn session_id_prefix(&self) -> &'static str {
        ""
    }

    /// The reader of its transcripts.
    fn reader(&self) -> &'static dyn Reader;

    /// Writes a conversation as a new session of its own, below its `home`.
    fn write_copy(&self, home: &Path, copy: TranscriptCopy) -> Result<WrittenCopy>;

    /// The command that starts a new conversation. The first prompt is appended to it.
    fn start_command(&self) -> &'static str {
        self.program()
    }
}

/// The directory that the environment variable names, or else `default` in the user's home directory.
pub fn data_directory(variable: &str, default: &str) -> Option<PathBuf> {
    if let Some(directory) = platform::directory_in(variable) {
        return Some(directory);
    }
    Some(platform::profile()?.join(default))
}
