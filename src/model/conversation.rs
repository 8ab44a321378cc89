//! How a note describes a conversation. The records themselves are in chunks.

use std::collections::BTreeSet;

use gix::ObjectId;
use serde::{Deserialize, Serialize};

use super::encoding::Encoding;
use super::extension::{Unknown, attachments_in};
use super::id::{BlobId, Uid};
use super::json::is_default;
use super::usage::Usage;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conversation {
    /// The name of the reader that understands the records.
    pub format: String,
    #[serde(skip_serializing_if = "is_default")]
    pub agent: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub native_session_id: Option<String>,
    /// Where the agent was started.
    #[serde(skip_serializing_if = "is_default")]
    pub directory: Option<String>,
    /// The root of the working tree at the time.
    #[serde(skip_serializing_if = "is_default")]
    pub root: Option<String>,
    /// The version of the rules that the records were redacted with; 0 if they were not.
    pub redaction: u32,
    /// The last of a chain of chunks.
    pub chunk: Option<BlobId>,
    /// How many records, from the start of the chain, are part of the conversation.
    pub records: u64,
    pub layout: Layout,
    pub segment: u64,
    /// A blob that describes the segment before this one, in this same form.
    #[serde(skip_serializing_if = "is_default")]
    pub earlier: Option<BlobId>,
    /// How many turns the earlier segments contribute.
    #[serde(skip_serializing_if = "is_default")]
    pub turns_before: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub tool_calls_before: u64,
    /// How many abandoned turns the earlier segments have.
    #[serde(skip_serializing_if = "is_default")]
    pub abandoned_before: u64,
    /// The agent went back to this turn, so the later turns of the earlier segments are abandoned.
    #[serde(skip_serializing_if = "is_default")]
    pub abandons_after: Option<u64>,
    pub stats: Stats,
    /// Identifies the file that the records came from, so that only its new records are parsed.
    #[serde(skip_serializing_if = "is_default")]
    pub source: Option<Source>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Conversation {
    pub fn turns(&self) -> u64 {
        self.turns_before.saturating_add(self.stats.turns)
    }

    /// The turns that have their answer.
    pub fn finished_turns(&self) -> u64 {
        self.turns().saturating_sub(self.stats.open.into())
    }

    /// The turns that the agent's own rewinds have taken out of the numbering.
    pub fn abandoned_turns(&self) -> u64 {
        self.abandoned_before.saturating_add(self.stats.abandoned)
    }

    pub fn tool_calls(&self) -> u64 {
        self.tool_calls_before.saturating_add(self.stats.tool_calls)
    }

    /// Whether the two would be written out as the same file.
    pub fn same_content(&self, other: &Self) -> bool {
        self.chunk == other.chunk && self.records == other.records && self.layout == other.layout
    }

    /// The blobs that a later release has attached to this segment. A rewrite must keep them reachable.
    pub fn attachments(&self) -> Vec<ObjectId> {
        attachments_in(&serde_json::to_value(self).unwrap_or_default())
    }
}

/// The form in which a conversation was given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Layout {
    /// It was one JSON document, not JSON Lines.
    #[serde(skip_serializing_if = "is_default")]
    pub document: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub encoding: Encoding,
    /// A blob with the text before the records, a NUL, and the text after them.
    #[serde(skip_serializing_if = "is_default")]
    pub envelope: Option<BlobId>,
    /// The last line has no newline.
    #[serde(skip_serializing_if = "is_default")]
    pub unterminated: bool,
    /// A document's line break and indentation before each record.
    #[serde(skip_serializing_if = "is_default")]
    pub lead: String,
    /// One level of a document's indentation.
    #[serde(skip_serializing_if = "is_default")]
    pub indent: String,
    /// A document has a space after each `:` and `,`.
    #[serde(skip_serializing_if = "is_default")]
    pub spaced: bool,
    #[serde(flatten)]
    pub unknown: Unknown,
}

/// The text that the stored records were read from: its length, its lines and its digest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub bytes: u64,
    pub lines: u64,
    pub digest: Uid,
    #[serde(default, skip_serializing_if = "is_default")]
    pub masking: Masking,
    #[serde(flatten)]
    pub unknown: Unknown,
}

/// What the masking of `.env` and the like must remember to go on with the next record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Masking {
    /// The latest calls that work on such a file, oldest first.
    #[serde(skip_serializing_if = "is_default")]
    pub calls: Vec<FileCall>,
    /// Of the latest values that were masked, oldest first. They have the same key as the source's digest.
    #[serde(skip_serializing_if = "is_default")]
    pub digests: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileCall {
    /// A hash of the call's id.
    pub id: String,
    /// All of its result is the file's text, and not only the `NAME=value` lines.
    #[serde(skip_serializing_if = "is_default")]
    pub whole: bool,
}

/// What the records of one segment add up to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stats {
    /// The version of the readers that counted the records.
    #[serde(skip_serializing_if = "is_default")]
    pub reading: u32,
    /// Without the abandoned ones.
    pub turns: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub abandoned: u64,
    /// How many lines were not records.
    #[serde(skip_serializing_if = "is_default")]
    pub damaged: u64,
    /// Hashes of the ids of the latest records of the last turn. A prompt with another parent may be a rewind.
    #[serde(skip_serializing_if = "is_default")]
    pub latest: Vec<u32>,
    /// Some record has named its parent. Until then, a prompt with no parent is no rewind.
    #[serde(skip_serializing_if = "is_default")]
    pub has_parents: bool,
    pub tool_calls: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub compactions: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub usage: Usage,
    /// The last turn has no answer yet.
    #[serde(skip_serializing_if = "is_default")]
    pub open: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub last_prompt: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub last_tool: Option<ToolUse>,
    /// The size of the last request.
    #[serde(skip_serializing_if = "is_default")]
    pub context_tokens: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub context_window: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub memory: Memory,
    #[serde(flatten)]
    pub unknown: Unknown,
}

/// A call of a tool, and the file or command that it was given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolUse {
    pub name: String,
    pub target: Option<String>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

/// What a reader must remember to go on with the next record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// The latest responses, and what was counted for each: agents write one response several times.
    #[serde(skip_serializing_if = "is_default")]
    pub responses: Vec<Counted>,
    #[serde(skip_serializing_if = "is_default")]
    pub state: String,
    /// Kinds of record that have been seen, and that change how later ones are read.
    #[serde(skip_serializing_if = "is_default")]
    pub seen: BTreeSet<String>,
    /// The latest calls whose results have been read: an agent may write one result in two places.
    #[serde(skip_serializing_if = "is_default")]
    pub answered: Vec<String>,
    /// What the user typed while the agent worked, oldest first.
    #[serde(skip_serializing_if = "is_default")]
    pub queued: Vec<Queued>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

/// A message that the user typed while the agent worked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Queued {
    pub text: String,
    /// It has left the queue, to join the turn in flight.
    #[serde(skip_serializing_if = "is_default")]
    pub delivered: bool,
    /// It has been counted as a prompt.
    #[serde(skip_serializing_if = "is_default")]
    pub counted: bool,
}

/// What has been counted of one response.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counted {
    pub id: String,
    pub usage: Usage,
    #[serde(skip_serializing_if = "is_default")]
    pub said: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub calls: usize,
    #[serde(flatten)]
    pub unknown: Unknown,
}
