//! What the public calls return. Paths in them are from the root of the working tree.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use crate::model::note::Omission;
use crate::model::{self, RepoPath};
use crate::service::inspect::show::ShowReport;
use crate::service::restore::{FileAction, RestoreReport};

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
    /// One line.
    pub summary: String,
    /// The label, if it has one.
    pub label: Option<String>,
    /// When it was made.
    pub created_at: SystemTime,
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

/// A path that was passed over.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Omitted {
    /// The file or directory.
    pub path: PathBuf,
    /// Why, for a person to read.
    pub reason: String,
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

/// What a restore, undo or redo did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Restored {
    /// The checkpoint that records it; none for a dry run, or if there was nothing to do.
    pub checkpoint: Option<Checkpoint>,
    /// The checkpoint that was made of unsaved work.
    pub saved: Option<Checkpoint>,
    /// The files that were written.
    pub written: Vec<PathBuf>,
    /// The files that were removed.
    pub removed: Vec<PathBuf>,
    /// Files that no checkpoint holds, which were moved aside; an undo moves them back.
    pub rescued: Vec<Omitted>,
    /// Files that should have been changed and could not be. Check that this is empty.
    pub failed: Vec<Omitted>,
}

fn path(path: &RepoPath) -> PathBuf {
    crate::platform::to_path(path.as_bytes())
}

fn omitted(all: Vec<Omission>) -> Vec<Omitted> {
    all.into_iter()
        .map(|one| Omitted {
            path: path(&one.path),
            reason: one.reason,
        })
        .collect()
}

impl Checkpoint {
    pub(super) fn of(stored: &model::Checkpoint) -> Self {
        Self {
            id: stored.id(),
            session: stored.session.to_string(),
            number: stored.number,
            commit: stored.commit.to_string(),
            kind: stored.kind.as_str().to_owned(),
            summary: stored.summary.clone(),
            label: stored.label.clone().map(String::from),
            created_at: stored.time.into(),
        }
    }
}

impl Details {
    pub(super) fn of(shown: ShowReport) -> Self {
        Self {
            checkpoint: Checkpoint::of(&shown.checkpoint),
            files_changed: shown.files_changed.iter().map(path).collect(),
            tools_used: shown.tools_used,
            model: shown.model,
            usage: shown.usage.0,
            total_usage: shown.total_usage.0,
            omitted: omitted(shown.omitted),
        }
    }
}

impl Status {
    pub(super) fn of(status: crate::service::inspect::status::StatusReport) -> Self {
        let unsaved = status.unsaved.iter().map(|file| path(&file.path)).collect();
        Self {
            newest: status.newest.as_ref().map(Checkpoint::of),
            unsaved,
            omitted: omitted(status.omitted),
        }
    }
}

impl Restored {
    pub(super) fn of(report: RestoreReport) -> Self {
        let moved = |removed: bool| {
            report
                .changes
                .iter()
                .filter(|one| (one.action == FileAction::Removed) == removed)
                .map(|one| path(&one.path))
                .collect()
        };
        Self {
            checkpoint: report.checkpoint.as_ref().map(Checkpoint::of),
            saved: report.saved.as_ref().map(Checkpoint::of),
            written: moved(false),
            removed: moved(true),
            rescued: omitted(report.rescued),
            failed: omitted(report.failed),
        }
    }
}
