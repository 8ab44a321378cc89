//! A checkpoint as its commit describes it, and that commit's text.

use std::borrow::Cow;
use std::fmt::{self, Write};

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use super::id::parse_object_id;
use super::{FORMAT_VERSION, Name, Uid};

/// The author of every commit that we write, so that no identity needs to be configured.
const IDENTITY: &str = "git-checkpoint <git-checkpoint@localhost>";

/// Why a checkpoint was made. It is text, so that the kinds of later releases can be read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    pub const REWIND: Self = Self::named("rewind");
    pub const COMPACT: Self = Self::named("compact");
    pub const FORK: Self = Self::named("fork");
    pub const TASK: Self = Self::named("task");
    pub const PROMPT: Self = Self::named("prompt");
    pub const TOOL: Self = Self::named("tool");
    pub const TURN: Self = Self::named("turn");
    pub const PRESSURE: Self = Self::named("pressure");
    pub const PRE_COMPACT: Self = Self::named("pre_compact");
    pub const RECOVERY: Self = Self::named("recovery");
    pub const SESSION_END: Self = Self::named("session_end");

    const fn named(name: &'static str) -> Self {
        Self(Cow::Borrowed(name))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Undo and redo move along the timeline; they add nothing to it.
    pub fn retraces(&self) -> bool {
        *self == Self::UNDO || *self == Self::REDO
    }

    /// Whether it was git-checkpoint that changed the files.
    pub fn travels(&self) -> bool {
        self.retraces() || *self == Self::RESTORE || *self == Self::REVERT
    }

    /// Whether it closes an agent's turn.
    pub fn ends_turn(&self) -> bool {
        *self == Self::TURN || *self == Self::SESSION_END
    }
}

/// What a restore, undo or redo brought back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    #[default]
    All,
    Files,
    Paths,
    Conversation,
}

impl Scope {
    const NAMES: [(Self, &str); 4] = [
        (Self::All, "all"),
        (Self::Files, "files"),
        (Self::Paths, "paths"),
        (Self::Conversation, "conversation"),
    ];

    pub fn has_conversation(self) -> bool {
        matches!(self, Self::All | Self::Conversation)
    }
}

/// The size of a change. Lines are not counted when there is too much to compare quickly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Changes {
    pub files: u64,
    pub insertions: Option<u64>,
    pub deletions: Option<u64>,
}

impl Changes {
    fn parse(text: &str) -> Option<Self> {
        let mut numbers = text
            .split(' ')
            .map(|word| word.trim_start_matches(['+', '-']).parse().ok());
        Some(Self {
            files: numbers.next()??,
            insertions: numbers.next().flatten(),
            deletions: numbers.next().flatten(),
        })
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.insertions.zip(self.deletions) {
            Some((insertions, deletions)) => write!(f, "{} +{insertions} -{deletions}", self.files),
            None => write!(f, "{}", self.files),
        }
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
        let commit = self.commit.map_or("no commit".to_owned(), super::id::short);
        write!(
            f,
            "{} at {commit}",
            self.branch.as_deref().unwrap_or("detached HEAD")
        )
    }
}

#[derive(Clone, Debug)]
pub struct Checkpoint {
    pub commit: ObjectId,
    pub tree: ObjectId,
    /// The remote that it was read from; not stored.
    pub remote: Option<String>,
    pub summary: String,
    pub session: Name,
    pub session_id: Uid,
    pub number: u64,
    /// The highest number that the session has used, which is more than `number` once its newest was deleted.
    pub highest: u64,
    pub uid: Uid,
    pub kind: Kind,
    pub time: OffsetDateTime,
    pub label: Option<Name>,
    pub head: Head,
    pub worktree: Uid,
    pub previous: Option<ObjectId>,
    pub epoch: u64,
    /// A digest of what the tree does not say about the files: modes, line endings, nested repositories.
    pub details: Uid,
    /// The number of the checkpoint that opened the agent's turn that this one is part of.
    pub turn: Option<u64>,
    pub changes: Changes,
    /// The change since the turn began.
    pub turn_changes: Option<Changes>,
    pub from: Option<Uid>,
    pub to: Option<Uid>,
    pub scope: Option<Scope>,
    /// Trailers of later releases, kept when a session is rewritten.
    pub unknown: Vec<(String, String)>,
}

impl Checkpoint {
    /// `[<remote>/]<session>@<number>`
    pub fn id(&self) -> String {
        format!("{}@{}", self.session_label(), self.number)
    }

    pub fn session_label(&self) -> String {
        match &self.remote {
            Some(remote) => format!("{remote}/{}", self.session),
            None => self.session.to_string(),
        }
    }

    pub fn created_at(&self) -> String {
        rfc3339(self.time)
    }

    pub fn same_files(&self, other: &Self) -> bool {
        (self.tree, self.details) == (other.tree, other.details)
    }

    /// The commit object, with the base as a parent if `with_base`.
    pub fn encode(&self, with_base: bool) -> Vec<u8> {
        let scope = Scope::NAMES
            .iter()
            .find(|(scope, _)| Some(*scope) == self.scope)
            .map(|(_, name)| name);
        let trailers: [(&str, Option<&dyn fmt::Display>); 21] = [
            ("Version", Some(&FORMAT_VERSION)),
            ("Session", Some(&self.session)),
            ("Number", Some(&self.number)),
            ("Kind", Some(&self.kind.0)),
            ("Label", shown(&self.label)),
            ("Time", Some(&self.created_at())),
            ("Base", shown(&self.head.commit)),
            ("Branch", shown(&self.head.branch)),
            ("Changes", Some(&self.changes)),
            ("Turn", shown(&self.turn)),
            ("Turn-Changes", shown(&self.turn_changes)),
            ("From", shown(&self.from)),
            ("To", shown(&self.to)),
            ("Scope", shown(&scope)),
            ("Previous", shown(&self.previous)),
            ("Epoch", Some(&self.epoch)),
            (
                "Highest",
                (self.highest > self.number).then_some(&self.highest),
            ),
            ("Id", Some(&self.uid)),
            ("Session-Id", Some(&self.session_id)),
            ("Worktree", Some(&self.worktree)),
            ("Details", Some(&self.details)),
        ];
        let known = trailers
            .into_iter()
            .filter_map(|(key, value)| Some((key, value?)));
        let unknown = self
            .unknown
            .iter()
            .map(|(key, value)| (key.as_str(), value as &dyn fmt::Display));
        let mut message = format!("{}\n\n", self.summary);
        for (key, value) in known.chain(unknown) {
            let _ = writeln!(message, "Checkpoint-{key}: {value}");
        }
        let base = self
            .head
            .commit
            .filter(|base| with_base && Some(*base) != self.previous);
        encode_commit(
            self.tree,
            self.previous.into_iter().chain(base),
            self.time,
            &message,
        )
    }

    /// Reads a commit object. `None` means that some other tool wrote it.
    pub fn decode(commit: ObjectId, data: &[u8]) -> Result<Option<Self>> {
        let text = data.to_str_lossy();
        let Some((header, message)) = text.split_once("\n\n") else {
            return Ok(None);
        };
        let Some((subject, block)) = message.trim_end().rsplit_once("\n\n") else {
            return Ok(None);
        };
        let pairs = block
            .lines()
            .filter_map(|line| line.strip_prefix("Checkpoint-")?.split_once(": "));
        let mut trailers = Trailers(pairs.collect());
        let (Some(version), Some(session_id)) =
            (trailers.number("Version"), trailers.take("Session-Id"))
        else {
            return Ok(None);
        };
        let what = || format!("checkpoint commit {}", super::id::short(commit));
        super::check_version(what(), version)?;
        let tree = header
            .strip_prefix("tree ")
            .and_then(|rest| parse_object_id(rest.lines().next()?));
        let decoded =
            tree.and_then(|tree| trailers.finish(commit, tree, subject, Uid::parse(session_id)?));
        decoded
            .map(Some)
            .with_context(|| format!("{} has missing or invalid trailers", what()))
    }
}

impl Serialize for Checkpoint {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = serde_json::json!({
            "id": self.id(),
            "session": self.session,
            "number": self.number,
            "commit": self.commit.to_string(),
            "kind": self.kind,
            "summary": self.summary,
            "created_at": self.created_at(),
            "label": self.label,
            "remote": self.remote,
            "base": self.head.commit.map(|base| base.to_string()),
            "branch": self.head.branch,
            "changes": self.changes,
        });
        fields.serialize(serializer)
    }
}

fn shown<T: fmt::Display>(value: &Option<T>) -> Option<&dyn fmt::Display> {
    value.as_ref().map(|value| value as _)
}

struct Trailers<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Trailers<'a> {
    fn take(&mut self, key: &str) -> Option<&'a str> {
        let at = self.0.iter().position(|(name, _)| *name == key)?;
        Some(self.0.remove(at).1)
    }

    /// Bounded, so that counting on from a hostile number cannot overflow.
    fn number(&mut self, key: &str) -> Option<u64> {
        self.take(key)?
            .parse()
            .ok()
            .filter(|number| *number < 1 << 53)
    }

    /// The outer `None` is a trailer that is present and invalid.
    fn optional<T>(
        &mut self,
        key: &str,
        parse: impl Fn(&'a str) -> Option<T>,
    ) -> Option<Option<T>> {
        self.take(key)
            .map_or(Some(None), |value| parse(value).map(Some))
    }

    fn finish(
        mut self,
        commit: ObjectId,
        tree: ObjectId,
        subject: &str,
        session_id: Uid,
    ) -> Option<Checkpoint> {
        let object = |hex| parse_object_id(hex).filter(|id| id.kind() == commit.kind());
        let number = self.number("Number").filter(|number| *number > 0)?;
        let scope = self.take("Scope");
        Some(Checkpoint {
            commit,
            tree,
            remote: None,
            summary: super::text::one_line(subject, 1000),
            session: Name::session(self.take("Session")?).ok()?,
            session_id,
            number,
            highest: self.number("Highest").unwrap_or(0).max(number),
            uid: Uid::parse(self.take("Id")?)?,
            kind: Kind(Cow::Owned(super::text::one_line(self.take("Kind")?, 32))),
            time: OffsetDateTime::parse(self.take("Time")?, &Rfc3339).ok()?,
            label: self.optional("Label", |label| Name::parse(label, "label").ok())?,
            head: Head {
                commit: self.optional("Base", object)?,
                branch: self.take("Branch").map(str::to_owned),
            },
            worktree: Uid::parse(self.take("Worktree")?)?,
            previous: self.optional("Previous", object)?,
            epoch: self.number("Epoch")?,
            details: Uid::parse(self.take("Details")?)?,
            turn: self.number("Turn"),
            changes: Changes::parse(self.take("Changes")?)?,
            turn_changes: self.optional("Turn-Changes", Changes::parse)?,
            from: self.optional("From", Uid::parse)?,
            to: self.optional("To", Uid::parse)?,
            scope: Scope::NAMES
                .iter()
                .find(|(_, name)| Some(*name) == scope)
                .map(|(scope, _)| *scope),
            unknown: self
                .0
                .iter()
                .map(|(key, value)| ((*key).to_owned(), (*value).to_owned()))
                .collect(),
        })
    }
}

pub fn encode_commit(
    tree: ObjectId,
    parents: impl IntoIterator<Item = ObjectId>,
    time: OffsetDateTime,
    message: &str,
) -> Vec<u8> {
    let parents: String = parents
        .into_iter()
        .map(|parent| format!("parent {parent}\n"))
        .collect();
    let signature = format!("{IDENTITY} {} +0000", time.unix_timestamp().max(0));
    format!("tree {tree}\n{parents}author {signature}\ncommitter {signature}\n\n{message}")
        .into_bytes()
}

/// The time in UTC, to the microsecond, which orders the checkpoints of different sessions.
pub fn now() -> OffsetDateTime {
    OffsetDateTime::now_utc().truncate_to_microsecond()
}

pub fn rfc3339(time: OffsetDateTime) -> String {
    time.format(&Rfc3339).unwrap_or_default()
}
