//! The trait that every agent implements.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde_json::Value;

use super::carried::{Carried, NewTranscript};
use super::command_hook;
use super::event::{Event, Reply, Transcript};
use super::settings::{Level, Settings};
use super::transcript_copy::{TranscriptCopy, WrittenCopy};
use super::transcript_files::TranscriptFile;
use crate::conversation::readers::Reader;
use crate::platform;

pub trait Agent: Send + Sync {
    /// Its name, as `--agent` takes it and as notes store it.
    fn name(&self) -> &'static str;

    /// The name of its executable. The names of its sessions start with this.
    fn program(&self) -> &'static str;

    /// The directory in which it keeps its own data. `None` if the user has no home directory.
    fn home(&self) -> Option<PathBuf>;

    /// What `enable` puts into its settings. `None` if the user has no home directory for them.
    fn settings(&self, level: Level) -> Option<Settings>;

    /// Every path, from the root of the working tree, at which a project's settings may have our hooks or server.
    fn settings_paths(&self) -> &'static [&'static str];

    /// Whether it loads the hooks of the main worktree in a linked one.
    fn shares_hooks_among_worktrees(&self) -> bool {
        false
    }

    /// What it asks the user before it runs the hooks. This completes "When it next starts, ".
    fn trust_step(&self, level: Level) -> Option<&'static str>;

    /// The environment variable that tells its hooks the directory that it was started in.
    fn project_variable(&self) -> Option<&'static str> {
        None
    }

    /// The directory that it is working in, as a payload gives it.
    fn directory_in<'a>(&self, payload: &'a Value) -> Option<&'a str> {
        payload["cwd"].as_str()
    }

    /// Whether other agents run its hooks too.
    fn lends_its_hooks(&self) -> bool {
        false
    }

    /// Whether it is the sender of a payload that has come to another agent's hook.
    fn has_sent(&self, _payload: &Value) -> bool {
        false
    }

    /// Interprets the payload that it has passed to a hook.
    fn read_event(&self, payload: &Value) -> Result<Event>;

    /// Waits a moment for the end of a turn to reach the transcript, if it writes that late.
    fn wait_for_transcript(&self, _payload: &Value, _event: &Event) {}

    /// What a hook prints for a reply that is not empty.
    fn hook_output(&self, event: &Event, reply: &Reply) -> String {
        command_hook::output(event, reply)
    }

    /// What a hook prints when it has nothing to say, if silence will not do.
    fn empty_output(&self) -> Option<&'static str> {
        None
    }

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

    /// The transcripts below its `home` that may be of sessions in `root` or below. It reads none of their records.
    fn transcript_files(&self, home: &Path, root: &Path) -> Vec<TranscriptFile>;

    /// Whether a transcript that starts with this record is a subagent's.
    fn is_subagents(&self, _first_record: &Value) -> bool {
        false
    }

    /// The id of the session that started the subagent whose transcript starts with this record.
    fn parent_of_subagent<'a>(&self, _first_record: &'a Value) -> Option<&'a str> {
        None
    }

    /// The directory that has the transcripts of a session's subagents, if it keeps them apart.
    fn subagent_directory(&self, _transcript: &Path, _native_id: &str) -> Option<PathBuf> {
        None
    }

    /// The parts of other transcripts that this one continues.
    fn bases(&self, _transcript: &Path, _native_id: &str) -> Vec<Transcript> {
        Vec::new()
    }

    /// False if it is known, more cheaply than from `transcript_files`, to have written nothing since then.
    fn may_have_written_since(&self, _home: &Path, _since: SystemTime) -> bool {
        true
    }

    /// Whether it can continue a conversation that `write_copy` has written.
    fn resumes_copies(&self) -> bool {
        true
    }

    /// The tokens that its usual models can take. The default is low, for agents that run any model.
    fn context_window(&self) -> usize {
        128_000
    }

    /// Another agent's conversation in its own format. `None` if it cannot be given one.
    fn carry(&self, _carried: &Carried) -> Option<NewTranscript> {
        None
    }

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
