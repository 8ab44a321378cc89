//! A checkpoint, as its commit describes it.

use std::borrow::Cow;
use std::fmt;

use gix::ObjectId;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize, Serializer};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use super::error::{Error, ErrorKind};
use super::id::{Uid, short};
use super::name::Name;
use super::provenance::Provenance;
use super::text::one_line;
use super::trailers::Trailer;

const MAX_KIND_LENGTH: usize = 32;

/// Why a checkpoint was made. It is text, so that the kinds of later releases can be read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Kind(Cow<'static, str>);

impl Kind {
    pub const MANUAL: Self = Self::named("manual");
    pub const AUTO: Self = Self::named("auto");
    /// The present state, saved before it is replaced.
    pub const SAFETY: Self = Self::named("safety");
    pub const RESTORE: Self = Self::named("restore");
    pub const UNDO: Self = Self::named("undo");
    pub const REDO: Self = Self::named("redo");
    pub const REVERT: Self = Self::named("revert");
    /// A change of another checkpoint, merged into the files.
    pub const APPLY: Self = Self::named("apply");
    /// The commit that `apply --commit` had git make. It follows an `apply`.
    pub const COMMIT: Self = Self::named("commit");
    pub const REWIND: Self = Self::named("rewind");
    pub const COMPACT: Self = Self::named("compact");
    pub const FORK: Self = Self::named("fork");
    pub const TASK: Self = Self::named("task");
    pub const PROMPT: Self = Self::named("prompt");
    pub const TOOL: Self = Self::named("tool");
    /// What changed during a turn while none of the agent's tools was writing.
    pub const EDIT: Self = Self::named("edit");
    pub const TURN: Self = Self::named("turn");
    pub const PRESSURE: Self = Self::named("pressure");
    pub const PRE_COMPACT: Self = Self::named("pre_compact");
    pub const RECOVERY: Self = Self::named("recovery");
    pub const SESSION_END: Self = Self::named("session_end");
    /// A past conversation, from an agent's own directory. It has no files.
    pub const IMPORT: Self = Self::named("import");

    const fn named(name: &'static str) -> Self {
        Self(Cow::Borrowed(name))
    }

    /// The kind that a commit names, made safe to print.
    pub(super) fn from_trailer(text: &str) -> Self {
        Self(Cow::Owned(one_line(text, MAX_KIND_LENGTH)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether it is an undo or a redo. They move along the timeline, and add nothing to it.
    pub fn is_undo_or_redo(&self) -> bool {
        *self == Self::UNDO || *self == Self::REDO
    }

    /// Whether it was git-checkpoint that changed the files.
    pub fn restores_files(&self) -> bool {
        self.is_undo_or_redo()
            || [Self::RESTORE, Self::REVERT, Self::APPLY, Self::COMMIT].contains(self)
    }

    /// Whether it closes an agent's turn.
    pub fn ends_turn(&self) -> bool {
        *self == Self::TURN || *self == Self::SESSION_END
    }
}

/// What a restore, undo or redo brought back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    #[default]
    All,
    Files,
    Paths,
    Conversation,
}

serde_plain::derive_display_from_serialize!(Scope);
serde_plain::derive_fromstr_from_deserialize!(Scope);

impl Scope {
    pub fn has_conversation(self) -> bool {
        matches!(self, Self::All | Self::Conversation)
    }
}

/// Who made the changes of a step, apart from those that git brought in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    /// An agent's tool, or the command under `run`.
    Agent,
    User,
}

serde_plain::derive_display_from_serialize!(Author);
serde_plain::derive_fromstr_from_deserialize!(Author);

/// The size of a change. Lines are not counted when there is too much to compare quickly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Changes {
    pub files: u64,
    pub insertions: Option<u64>,
    pub deletions: Option<u64>,
}

impl Changes {
    /// The lines that were inserted or deleted, if they were counted.
    pub fn lines(self) -> Option<u64> {
        Some(self.insertions? + self.deletions?)
    }

    /// Reads what `Display` writes: `3 +10 -2`, or `3` alone.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut words = text.split(' ');
        let mut next_number = || words.next()?.trim_start_matches(['+', '-']).parse().ok();
        Some(Self {
            files: next_number()?,
            insertions: next_number(),
            deletions: next_number(),
        })
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.files)?;
        if let Some(insertions) = self.insertions
            && let Some(deletions) = self.deletions
        {
            write!(f, " +{insertions} -{deletions}")?;
        }
        Ok(())
    }
}

/// Where HEAD stands: no commit on an unborn branch, no branch when detached.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Head {
    pub commit: Option<ObjectId>,
    pub branch: Option<String>,
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let branch = self.branch.as_deref().unwrap_or("detached HEAD");
        match self.commit {
            Some(commit) => write!(f, "{branch} at {}", short(commit)),
            None => write!(f, "{branch} at no commit"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Checkpoint {
    pub commit: ObjectId,
    pub tree: ObjectId,
    /// The remote that it was read from. This is not stored.
    pub remote: Option<String>,
    pub summary: String,
    pub session: Name,
    pub session_id: Uid,
    pub number: u64,
    /// The highest number that the session has used, which is more than `number` once its newest was deleted.
    pub highest: u64,
    /// Identifies the checkpoint even after a rewrite has changed its commit.
    pub uid: Uid,
    pub kind: Kind,
    pub time: OffsetDateTime,
    pub label: Option<Name>,
    pub head: Head,
    pub worktree: Uid,
    /// The commit of the checkpoint before this one.
    pub previous: Option<ObjectId>,
    pub epoch: u64,
    /// A digest of what the tree does not say about the files: modes, line endings, nested repositories.
    pub details: Uid,
    /// The number of the checkpoint that opened the agent's turn that this one is part of.
    pub turn: Option<u64>,
    /// The number that `history` gives that turn. The first release did not record it.
    pub turn_number: Option<u64>,
    /// It was selected as a turn, as by `@t7`. This is not stored.
    pub selected_as_turn: bool,
    /// The size of the step's own change.
    pub changes: Changes,
    pub provenance: Provenance,
    /// The change since the turn began.
    pub turn_changes: Option<Changes>,
    /// The checkpoint that a restore, undo or redo left.
    pub from: Option<Uid>,
    /// The checkpoint that it went to.
    pub to: Option<Uid>,
    pub scope: Option<Scope>,
    /// Who made the step, if that is known. The first release did not record it.
    pub by: Option<Author>,
    /// Names the index, refs, stash and precious files at the time, if they were saved. Equal states have equal ids.
    pub git_state: Option<Uid>,
    /// How many of those the agent, or a restore, changed in this step.
    pub git_changes: u64,
    /// Trailers of later releases, kept when a session is rewritten.
    pub unknown: Vec<Trailer>,
}

impl Checkpoint {
    /// `[<remote>/]<session>@<number>`
    pub fn id(&self) -> String {
        format!("{}@{}", self.session_label(), self.number)
    }

    /// `[<remote>/]<session>`
    pub fn session_label(&self) -> String {
        match &self.remote {
            Some(remote) => format!("{remote}/{}", self.session),
            None => self.session.to_string(),
        }
    }

    /// Its kind, with the number of its turn: `turn 7`, `prompt 7` or `tool in turn 7`.
    pub fn kind_and_turn(&self) -> String {
        let kind = self.kind.as_str();
        match self.turn_number {
            Some(number) if [Kind::PROMPT, Kind::TURN].contains(&self.kind) => {
                format!("{kind} {number}")
            }
            Some(number) => format!("{kind} in turn {number}"),
            None => kind.to_owned(),
        }
    }

    /// Whether its change is that of its whole turn. An interrupted turn has no `turn` checkpoint to stand for it.
    pub fn stands_for_turn(&self) -> bool {
        self.kind == Kind::TURN || (self.selected_as_turn && self.turn.is_some())
    }

    pub fn created_at(&self) -> String {
        rfc3339(self.time)
    }

    /// Whether the step that ends here is the agent's. Where that was not recorded, all of a turn is.
    pub fn is_agents_step(&self) -> bool {
        match self.by {
            Some(author) => author == Author::Agent,
            None => self.turn.is_some_and(|turn| turn != self.number),
        }
    }

    /// Whether the step that ends here is known to be the user's.
    pub fn is_users_step(&self) -> bool {
        self.by == Some(Author::User)
    }

    /// False for an imported checkpoint, whose empty tree says nothing of the files. Those come first in a session.
    pub fn has_files(&self) -> bool {
        self.kind != Kind::IMPORT
    }

    /// Refuses an imported checkpoint, for a command that needs its files.
    pub fn require_files(&self) -> Result<(), Error> {
        if self.has_files() {
            return Ok(());
        }
        let id = self.id();
        let message = format!("{id} was imported, and has a conversation but no files");
        Err(Error::new(ErrorKind::Unsupported, message).hint(format!(
            "'git checkpoint resume {id}' continues the conversation, and changes no file"
        )))
    }

    pub fn same_files(&self, other: &Self) -> bool {
        self.tree == other.tree && self.details == other.details
    }
}

/// A saved state of the working tree, the conversation and the task.
#[derive(Serialize, JsonSchema)]
struct CheckpointJson<'a> {
    /// `[<remote>/]<session>@<number>`, which commands accept as the checkpoint's name.
    id: String,
    session: &'a Name,
    /// Its place in the session, counted from 1.
    number: u64,
    /// The commit that holds it. This changes when the session is rewritten.
    commit: String,
    kind: &'a Kind,
    /// The agent's turn that it opens, is part of or ends, as `history` numbers it.
    turn: Option<u64>,
    summary: &'a str,
    /// When it was made, in RFC 3339.
    created_at: String,
    label: Option<&'a Name>,
    /// The remote that it was fetched from.
    remote: Option<&'a str>,
    /// The commit that HEAD was at. Null on an unborn branch.
    base: Option<String>,
    /// The branch that was checked out. Null if HEAD was detached.
    branch: Option<&'a str>,
    changes: Changes,
}

impl Serialize for Checkpoint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = CheckpointJson {
            id: self.id(),
            session: &self.session,
            number: self.number,
            commit: self.commit.to_string(),
            kind: &self.kind,
            turn: self.turn_number,
            summary: &self.summary,
            created_at: self.created_at(),
            label: self.label.as_ref(),
            remote: self.remote.as_deref(),
            base: self.head.commit.map(|base| base.to_string()),
            branch: self.head.branch.as_deref(),
            changes: self.changes,
        };
        json.serialize(serializer)
    }
}

impl JsonSchema for Checkpoint {
    fn schema_name() -> Cow<'static, str> {
        Cow::Borrowed("Checkpoint")
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        CheckpointJson::json_schema(generator)
    }
}

/// The time in UTC, to the microsecond, which orders the checkpoints of different sessions.
pub fn now() -> OffsetDateTime {
    OffsetDateTime::now_utc().truncate_to_microsecond() + clock_shift()
}

/// The tests move the clock by the seconds in `GIT_CHECKPOINT_CLOCK_SHIFT`. A build for users has no such switch.
fn clock_shift() -> time::Duration {
    if cfg!(feature = "fault-injection")
        && let Ok(seconds) = std::env::var("GIT_CHECKPOINT_CLOCK_SHIFT")
    {
        return time::Duration::seconds(seconds.parse().unwrap_or(0));
    }
    time::Duration::ZERO
}

pub fn rfc3339(time: OffsetDateTime) -> String {
    time.format(&Rfc3339).unwrap_or_default()
}
