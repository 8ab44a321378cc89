//! The JSON note beside each checkpoint.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::context::{Recovery, Sample};
use super::conversation::Conversation;
use super::task::Task;
use super::{BlobId, Name, RepoPath, Uid, Usage, is_default};

/// The name of the conversation that is not a subagent's.
pub const MAIN: &str = "main";

/// A note past this size is neither written nor read.
pub const MAX_NOTE_SIZE: u64 = 32 << 20;

/// Fields that a later release wrote.
pub type Unknown = Map<String, Value>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Note {
    pub version: u32,
    pub id: Uid,
    /// The whole message, if the commit's subject could not hold it.
    #[serde(skip_serializing_if = "is_default")]
    pub message: Option<String>,
    /// The prompt of the turn that this checkpoint opens or is part of.
    #[serde(skip_serializing_if = "is_default")]
    pub prompt: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub system_prompt_hash: Option<String>,
    pub tools_used: Vec<String>,
    /// The first of them only, when there are many: the trees have them all.
    pub files_changed: Vec<RepoPath>,
    pub usage: Spend,
    #[serde(skip_serializing_if = "is_default")]
    pub task: Option<Task>,
    #[serde(skip_serializing_if = "is_default")]
    pub context: Option<Sample>,
    #[serde(skip_serializing_if = "is_default")]
    pub recovery: Recovery,
    #[serde(skip_serializing_if = "is_default")]
    pub continuation: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub parent: Option<Parent>,
    pub omitted: Vec<Omission>,
    #[serde(skip_serializing_if = "is_default")]
    pub held: Vec<RepoPath>,
    /// Paths that this restore moved out of its way.
    #[serde(skip_serializing_if = "is_default")]
    pub rescued: Vec<Omission>,
    /// The pathspecs that limited this restore.
    #[serde(skip_serializing_if = "is_default")]
    pub paths: Vec<String>,
    /// What the index held before this restore switched branches.
    #[serde(skip_serializing_if = "is_default")]
    pub index_before: Option<BlobId>,
    /// A blob that lists the ids of the checkpoints that rewrites have dropped.
    #[serde(skip_serializing_if = "is_default")]
    pub dropped: Option<BlobId>,
    pub exact: Exact,
    #[serde(skip_serializing_if = "is_default")]
    pub nested: Vec<Link>,
    #[serde(skip_serializing_if = "is_default")]
    pub conversations: BTreeMap<String, Conversation>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Note {
    pub fn conversation(&self) -> Option<&Conversation> {
        self.conversations.get(MAIN)
    }

    /// What the next checkpoint starts from: the session's state, without the facts of this step.
    pub fn carried_forward(&self) -> Self {
        Self {
            model: self.model.clone(),
            system_prompt_hash: self.system_prompt_hash.clone(),
            usage: Spend {
                step: Usage::default(),
                ..self.usage.clone()
            },
            task: self.task.clone(),
            context: self.context.clone(),
            recovery: self.recovery.clone(),
            continuation: self.continuation.clone(),
            parent: self.parent.clone(),
            dropped: self.dropped,
            conversations: self.conversations.clone(),
            unknown: self.unknown.clone(),
            ..Self::default()
        }
    }

    /// Takes the conversation and the task from `source`. What the session has spent stays spent.
    pub fn rewind_to(&mut self, source: &Self) {
        self.conversations = source.conversations.clone();
        self.task = source.task.clone();
        self.continuation = source.continuation.clone();
        self.context = source.context.clone();
        self.model = source.model.clone();
        self.system_prompt_hash = source.system_prompt_hash.clone();
        self.usage.segment = source.usage.segment.clone();
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spend {
    pub step: Usage,
    pub segment: Usage,
    pub session: Usage,
    /// How much of each agent's own transcript `session` includes, so that a rewind does not count it twice.
    #[serde(skip_serializing_if = "is_default")]
    pub counted: BTreeMap<String, Usage>,
}

impl Spend {
    pub fn add(&mut self, spent: &Usage) {
        for total in [&mut self.step, &mut self.segment, &mut self.session] {
            *total = total.plus(spent);
        }
    }
}

/// The checkpoint that a session was forked from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parent {
    pub session: Name,
    pub number: u64,
    pub id: Uid,
}

impl Parent {
    pub fn of(checkpoint: &super::Checkpoint) -> Self {
        Self {
            session: checkpoint.session.clone(),
            number: checkpoint.number,
            id: checkpoint.uid,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Omission {
    pub path: RepoPath,
    pub reason: String,
}

/// The usual form of a checkpoint's files, and a blob that lists the paths that differ from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Exact {
    #[serde(with = "octal")]
    pub file_mode: u16,
    #[serde(with = "octal")]
    pub executable_mode: u16,
    #[serde(with = "octal")]
    pub directory_mode: u16,
    pub crlf: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub exceptions: Option<BlobId>,
}

impl Default for Exact {
    fn default() -> Self {
        Self {
            file_mode: 0o644,
            executable_mode: 0o755,
            directory_mode: 0o755,
            crlf: false,
            exceptions: None,
        }
    }
}

mod octal {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(mode: &u16, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{mode:03o}"))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u16, D::Error> {
        u16::from_str_radix(&String::deserialize(deserializer)?, 8)
            .map(|mode| mode & 0o777)
            .map_err(Error::custom)
    }
}

/// The checkpoint that holds the files of a submodule or other nested repository, in that repository.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub path: RepoPath,
    pub session: Name,
    pub id: Uid,
    /// A digest of that checkpoint's files.
    pub files: Uid,
    /// Whether those files differ from that repository's HEAD.
    pub uncommitted: bool,
}
