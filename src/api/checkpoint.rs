//! Checkpoints, sessions and the state of a working tree. Paths are from the root of the working tree.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use crate::model;
use crate::model::note::Omission;
use crate::service::inspect::sessions::{RemoteCopy, SessionSummary, SyncState};
use crate::service::inspect::show::ShowReport;
use crate::service::inspect::status::StatusReport;
use crate::service::system::native_path;

/// One saved state.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Checkpoint {
    /// `<session>@<number>`, with `<remote>/` before it if it was fetched.
    pub id: String,
    /// The session's name.
    pub session: String,
    /// From 1, and never used again.
    pub number: u64,
    /// The snapshot commit, in hex.
    pub commit: String,
    /// Why it was made, such as `manual`, `turn` or `restore`.
    pub kind: String,
    /// The agent's turn that it opens, is part of or ends, as the history numbers it.
    pub turn: Option<u64>,
    /// One line.
    pub summary: String,
    /// The label, if it has one.
    pub label: Option<String>,
    /// When it was made.
    pub created_at: SystemTime,
}

impl Checkpoint {
    pub(super) fn of(stored: &model::Checkpoint) -> Self {
        Self {
            id: stored.id(),
            session: stored.session.to_string(),
            number: stored.number,
            commit: stored.commit.to_string(),
            kind: stored.kind.as_str().to_owned(),
            turn: stored.turn_number,
            summary: stored.summary.clone(),
            label: stored.label.clone().map(String::from),
            created_at: stored.time.into(),
        }
    }
}

/// A checkpoint with what its note says.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Details {
    /// The checkpoint.
    pub checkpoint: Checkpoint,
    /// The files that it changed.
    pub files_changed: Vec<PathBuf>,
    /// The tools that this step used.
    pub tools_used: Vec<String>,
    /// The model in use.
    pub model: Option<String>,
    /// The tokens that this step spent.
    pub usage: BTreeMap<String, u64>,
    /// The tokens that the session has spent.
    pub total_usage: BTreeMap<String, u64>,
    /// What it does not hold.
    pub omitted: Vec<Omitted>,
}

impl Details {
    pub(super) fn of(report: ShowReport) -> Self {
        Self {
            checkpoint: Checkpoint::of(&report.checkpoint),
            files_changed: report.files_changed.iter().map(native_path).collect(),
            tools_used: report.tools_used,
            model: report.model,
            usage: report.usage.0,
            total_usage: report.total_usage.0,
            omitted: report.omitted.into_iter().map(Omitted::of).collect(),
        }
    }
}

/// A path that was passed over.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Omitted {
    /// The file or directory.
    pub path: PathBuf,
    /// Why, for a person to read.
    pub reason: String,
}

impl Omitted {
    pub(super) fn of(omission: Omission) -> Self {
        Self {
            path: native_path(&omission.path),
            reason: omission.reason,
        }
    }
}

/// Where a working tree stands.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// The current session's newest checkpoint.
    pub newest: Option<Checkpoint>,
    /// The files that differ from it.
    pub unsaved: Vec<PathBuf>,
    /// What a checkpoint would not hold.
    pub omitted: Vec<Omitted>,
}

impl Status {
    pub(super) fn of(report: StatusReport) -> Self {
        let unsaved = report.unsaved.iter().map(|file| native_path(&file.path));
        Self {
            newest: report.newest.as_ref().map(Checkpoint::of),
            unsaved: unsaved.collect(),
            omitted: report.omitted.into_iter().map(Omitted::of).collect(),
        }
    }
}

/// A line of checkpoints, with its totals.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Session {
    /// Its name.
    pub name: String,
    /// Its first prompt, or what `rename` has set.
    pub title: String,
    /// The branch that its newest checkpoint was made on.
    pub branch: Option<String>,
    /// Whether its agent seems to be open still.
    pub is_running: bool,
    /// The remote that it was fetched from, if it is only there.
    pub remote: Option<String>,
    /// Whether it is the working tree's current session.
    pub is_current: bool,
    /// How many checkpoints it has.
    pub checkpoints: usize,
    /// Its newest checkpoint.
    pub newest: Checkpoint,
    /// The agent whose conversation it holds, such as `claude-code`.
    pub agent: Option<String>,
    /// The id of the checkpoint that it was forked from.
    pub parent: Option<String>,
    /// How many turns its conversation has.
    pub turns: u64,
    /// How many tool calls its conversation has.
    pub tool_calls: u64,
    /// The tokens that it has spent.
    pub total_usage: BTreeMap<String, u64>,
    /// How it compares with each remote's copy, as of the last push or fetch.
    pub remotes: Vec<RemoteSession>,
}

impl Session {
    pub(super) fn of(summary: SessionSummary) -> Self {
        Self {
            name: summary.name,
            title: summary.title,
            branch: summary.branch,
            is_running: summary.running,
            remote: summary.remote,
            is_current: summary.current,
            checkpoints: summary.checkpoints,
            newest: Checkpoint::of(&summary.newest),
            agent: summary.agent,
            parent: summary.parent,
            turns: summary.turns,
            tool_calls: summary.tool_calls,
            total_usage: summary.total_usage.0,
            remotes: summary.remotes.into_iter().map(RemoteSession::of).collect(),
        }
    }
}

/// A remote's copy of a local session.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RemoteSession {
    /// The remote's name.
    pub remote: String,
    /// How many checkpoints only the local session has.
    pub ahead: u64,
    /// How many checkpoints only the remote has.
    pub behind: u64,
    /// One side has been rewritten, as by `prune` or `forget`.
    pub is_rewritten: bool,
}

impl RemoteSession {
    fn of(copy: RemoteCopy) -> Self {
        Self {
            remote: copy.remote,
            ahead: copy.ahead,
            behind: copy.behind,
            is_rewritten: matches!(copy.state, SyncState::Rewritten),
        }
    }
}
