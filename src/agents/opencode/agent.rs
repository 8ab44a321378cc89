//! The implementation of [`Agent`] for opencode, and for Kilo, which differs from it only in names.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde_json::{Value, json};

use super::reader::OpencodeReader;
use super::{database, events, writer};
use crate::agents::agent::{Agent, data_directory};
use crate::agents::carried::{Carried, NewTranscript};
use crate::agents::event::Event;
use crate::agents::settings::{
    JsonServer, Level, Plugin, ServerShape, Settings, SettingsFile, shared_skill,
};
use crate::agents::transcript_copy::{TranscriptCopy, WrittenCopy};
use crate::agents::transcript_files::TranscriptFile;
use crate::conversation::readers::Reader;
use crate::platform;

pub struct Opencode {
    /// Its program, its directories and its settings file are named after this.
    name: &'static str,
    reader: &'static OpencodeReader,
    settings_paths: &'static [&'static str],
    start_command: &'static str,
}

pub static OPENCODE: Opencode = Opencode {
    name: "opencode",
    reader: &OpencodeReader { name: "opencode" },
    settings_paths: &[
        ".opencode/plugins/git-checkpoint.js",
        "opencode.json",
        "opencode.jsonc",
    ],
    start_command: "opencode --prompt",
};

pub static KILO: Opencode = Opencode {
    name: "kilo",
    reader: &OpencodeReader { name: "kilo" },
    settings_paths: &[".kilo/plugins/git-checkpoint.js", "kilo.json", "kilo.jsonc"],
    start_command: "kilo --prompt",
};

impl Opencode {
    /// The `.jsonc` file is used only if it is the one that is there.
    fn server_in(&self, directory: &Path) -> SettingsFile {
        let mut path = directory.join(format!("{}.json", self.name));
        let mut other_path = path.with_extension("jsonc");
        if other_path.exists() && !path.exists() {
            std::mem::swap(&mut path, &mut other_path);
        }
        let server = JsonServer {
            shape: ServerShape::WordList,
            options: json!({"type": "local"}),
        };
        let mut file = SettingsFile::new(path, server);
        file.other_path = Some(other_path);
        file
    }
}

impl Agent for Opencode {
    fn name(&self) -> &'static str {
        self.name
    }

    fn program(&self) -> &'static str {
        self.name
    }

    fn home(&self) -> Option<PathBuf> {
        Some(data_directory("XDG_DATA_HOME", ".local/share")?.join(self.name))
    }

    fn settings(&self, level: Level) -> Option<Settings> {
        let users = platform::config_home().map(|home| home.join(self.name));
        let directory = level.directory(&format!(".{}", self.name), users)?;
        let plugin = Plugin {
            agent: self.name,
            source: include_str!("plugin.js"),
            before_tool: "tool.execute.before",
        };
        let server = match level {
            Level::Project(root) => self.server_in(root),
            Level::User => self.server_in(&directory),
        };
        Some(Settings {
            hooks: SettingsFile::new(directory.join("plugins/git-checkpoint.js"), plugin),
            server,
            skill: shared_skill(level)?,
        })
    }

    fn settings_paths(&self) -> &'static [&'static str] {
        self.settings_paths
    }

    fn trust_step(&self, _level: Level) -> Option<&'static str> {
        None
    }

    fn read_event(&self, payload: &Value) -> Result<Event> {
        let mut event = events::read(payload)?;
        event.reader = Some(self.reader);
        Ok(event)
    }

    fn session_id_prefix(&self) -> &'static str {
        writer::SESSION_ID_PREFIX
    }

    fn reader(&self) -> &'static dyn Reader {
        self.reader
    }

    /// Its sessions are in a database.
    fn transcript_files(&self, home: &Path, root: &Path) -> Vec<TranscriptFile> {
        let databases = database::paths(home, self.name);
        let sessions = databases.iter().map(|path| database::sessions(path, root));
        sessions.flatten().collect()
    }

    fn may_have_written_since(&self, home: &Path, since: SystemTime) -> bool {
        let databases = database::paths(home, self.name);
        databases
            .iter()
            .any(|path| database::modified(path) > Some(since))
    }

    fn carry(&self, carried: &Carried) -> Option<NewTranscript> {
        Some(super::carried::transcript(self.name, carried))
    }

    fn write_copy(&self, home: &Path, copy: TranscriptCopy) -> Result<WrittenCopy> {
        writer::write(self.name, home, copy)
    }

    fn start_command(&self) -> &'static str {
        self.start_command
    }
}
