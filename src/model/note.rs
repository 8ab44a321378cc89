//! The JSON note beside each checkpoint.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use gix::ObjectId;
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::checkpoint::Checkpoint;
use super::context::{Recovery, Sample};
use super::conversation::Conversation;
use super::error::{Error, ErrorKind};
use super::extension::{OWN, Unknown, attachments_in};
use super::id::{BlobId, Uid};
use super::json::{self, is_default};
use super::name::Name;
use super::path::RepoPath;
use super::task::Task;
use super::usage::Usage;

/// The name of the conversation that is not a subagent's.
pub const MAIN: &str = "main";

/// The fields in `own` that say whose a step is.
pub const EDITED_BY_USER: &str = "edited_by_user";
pub const OVERLAPS: &str = "overlaps";

/// The top-level field that `rename` sets. It is kept among the unknown ones, which are all the session's state.
const TITLE: &str = "title";

/// A note past this size is neither written nor read.
pub const MAX_NOTE_SIZE: u64 = 32 << 20;

/// Nor is one past this `json::weight`, apart from its lists of paths.
const MAX_NOTE_WEIGHT: usize = 500_000;
/// Even an empty one takes a kilobyte of memory. Real ones reach the weight long before this.
pub const MAX_CONVERSATIONS: usize = 20_000;
/// So many entries of each list of paths weigh nothing.
const MAX_LISTED_PATHS: usize = 500_000;
/// An object of two fields, and the comma after it.
const OMISSION_WEIGHT: usize = json::CONTAINER_WEIGHT + 2;

/// Refuses a note with too many values to be parsed in a bounded amount of memory. `name` is what the error calls it.
pub fn check_weight(name: &str, text: &[u8]) -> Result<(), Error> {
    if is_too_heavy(text) {
        let message = format!("{name} has more than the limit of {MAX_NOTE_WEIGHT} JSON values");
        return Err(
            Error::new(ErrorKind::TooLarge, message).hint("go on in a new session, with --session")
        );
    }
    Ok(())
}

fn is_too_heavy(text: &[u8]) -> bool {
    /// It takes no memory, since its items have no size.
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct PathLists {
        omitted: Vec<IgnoredAny>,
        rescued: Vec<IgnoredAny>,
        held: Vec<IgnoredAny>,
    }

    if !json::is_heavier_than(text, MAX_NOTE_WEIGHT) {
        return false;
    }
    let lists: PathLists = serde_json::from_slice(text).unwrap_or_default();
    let free = |list: &[IgnoredAny]| list.len().min(MAX_LISTED_PATHS);
    let omissions = free(&lists.omitted) + free(&lists.rescued);
    let limit = MAX_NOTE_WEIGHT + omissions * OMISSION_WEIGHT + free(&lists.held);
    json::is_heavier_than(text, limit)
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Note {
    pub version: u32,
    /// The id of the checkpoint that the note belongs to.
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
    /// If many files changed, only the first are listed. The trees have them all.
    pub files_changed: Vec<RepoPath>,
    pub usage: Spend,
    #[serde(skip_serializing_if = "is_default")]
    pub task: Option<Task>,
    #[serde(skip_serializing_if = "is_default")]
    pub context: Option<Sample>,
    #[serde(skip_serializing_if = "is_default")]
    pub recovery: Recovery,
    /// What the agent wants to be told when it resumes.
    #[serde(skip_serializing_if = "is_default")]
    pub continuation: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub parent: Option<Parent>,
    /// Paths that could not be saved.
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

    /// The title that `rename` gave the session.
    pub fn title(&self) -> Option<&str> {
        self.unknown.get(TITLE)?.as_str()
    }

    pub fn set_title(&mut self, title: &str) -> serde_json::Result<()> {
        let mut fields = serde_json::to_value(&self.unknown)?;
        fields[TITLE] = title.into();
        self.unknown = serde_json::from_value(fields)?;
        Ok(())
    }

    /// The paths that changed in an agent's step and are not the agent's, because its tool named other files.
    pub fn edited_by_user(&self) -> Vec<RepoPath> {
        self.unknown.own(EDITED_BY_USER).unwrap_or_default()
    }

    /// The other agents whose tools ran in the same working tree during this step. Any change may be theirs.
    pub fn overlaps(&self) -> Vec<AgentSession> {
        self.unknown.own(OVERLAPS).unwrap_or_default()
    }

    /// What the next checkpoint starts from: the session's state, without the facts of this step.
    pub fn carried_forward(&self) -> Self {
        let mut unknown = self.unknown.clone();
        unknown.remove(OWN);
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
            unknown,
            ..Self::default()
        }
    }

    /// Drops the object `own` if it describes another checkpoint. Call it on every note that is read: the first
    /// release copies that object into the next checkpoint, as it does all unknown fields.
    pub fn drop_foreign_own(&mut self) {
        let Some(own) = self.unknown.get(OWN) else {
            return;
        };
        let owner = own["id"].as_str().and_then(Uid::parse);
        if owner != Some(self.id) {
            self.unknown.remove(OWN);
        }
    }

    /// The blobs that a later release has attached to any part of the note. A rewrite must keep them reachable.
    pub fn attachments(&self) -> Vec<ObjectId> {
        // As JSON values, long lists of paths would take many times the memory.
        let mut extended = self.clone();
        extended.held.clear();
        extended
            .omitted
            .retain(|omission| !is_default(&omission.unknown));
        extended
            .rescued
            .retain(|omission| !is_default(&omission.unknown));
        let mut note = serde_json::to_value(extended).unwrap_or_default();
        // The task's state belongs to the user, who may call a field anything.
        if let Some(state) = note.pointer_mut("/task/state") {
            state.take();
        }
        attachments_in(&note)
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

/// The tokens spent on this checkpoint's step, on the conversation's current segment, and on the whole session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spend {
    pub step: Usage,
    pub segment: Usage,
    pub session: Usage,
    /// How much of each agent's own transcript `session` includes, so that a rewind does not count it twice.
    #[serde(skip_serializing_if = "is_default")]
    pub counted: BTreeMap<String, Usage>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Spend {
    pub fn add(&mut self, spent: &Usage) {
        for total in [&mut self.step, &mut self.segment, &mut self.session] {
            *total = total.plus(spent);
        }
    }
}

/// The checkpoint that a session was forked from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Parent {
    pub session: Name,
    pub number: u64,
    pub id: Uid,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Parent {
    pub fn of(checkpoint: &Checkpoint) -> Self {
        Self {
            session: checkpoint.session.clone(),
            number: checkpoint.number,
            id: checkpoint.uid,
            unknown: Unknown::default(),
        }
    }

    /// `<session>@<number>`
    pub fn label(&self) -> String {
        format!("{}@{}", self.session, self.number)
    }
}

/// An agent, and the session that it writes to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AgentSession {
    pub agent: String,
    pub session: Name,
}

/// A path that was left out, and why.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Omission {
    pub path: RepoPath,
    pub reason: String,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Omission {
    pub fn new(path: RepoPath, reason: impl Into<String>) -> Self {
        Self {
            path,
            reason: reason.into(),
            unknown: Unknown::default(),
        }
    }
}

/// By path, then by reason. Unknown fields do not count, so that a stored omission equals the same one from a scan.
impl Ord for Omission {
    fn cmp(&self, other: &Self) -> Ordering {
        let by_path = self.path.cmp(&other.path);
        by_path.then_with(|| self.reason.cmp(&other.reason))
    }
}

impl PartialOrd for Omission {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Omission {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Omission {}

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
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Default for Exact {
    fn default() -> Self {
        Self {
            file_mode: 0o644,
            executable_mode: 0o755,
            directory_mode: 0o755,
            crlf: false,
            exceptions: None,
            unknown: Unknown::default(),
        }
    }
}

/// Permission bits as JSON holds them: `"644"`.
mod octal {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(mode: &u16, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{mode:03o}"))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u16, D::Error> {
        let digits = String::deserialize(deserializer)?;
        let mode = u16::from_str_radix(&digits, 8).map_err(Error::custom)?;
        Ok(mode & 0o777)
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
    #[serde(flatten)]
    pub unknown: Unknown,
}
