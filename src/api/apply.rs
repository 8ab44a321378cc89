//! Bringing a turn's change into the working tree, the index or a commit.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::bail;

use super::restore::Restored;
use crate::service::restore::apply::{ApplyReport, ApplyRequest, Destination};
use crate::service::system::native_path;

/// What [`Checkpoints::apply`](crate::Checkpoints::apply) is to bring in, and how far.
#[must_use]
pub struct Apply(pub(super) ApplyRequest);

impl Apply {
    /// The own change of one turn or checkpoint, or of a range `A..B`, from any session.
    pub fn new(id: impl Into<String>) -> Self {
        Self(ApplyRequest::default()).and(id)
    }

    /// Adds another, which is applied after those so far.
    pub fn and(mut self, id: impl Into<String>) -> Self {
        self.0.ids.push(id.into());
        self
    }

    /// Stages the change too.
    pub fn index(mut self) -> Self {
        self.0.destination = Destination::Index;
        self
    }

    /// Has the user's own `git commit` commit the change, and nothing else.
    pub fn commit(mut self) -> Self {
        self.0.destination = Destination::Commit;
        self
    }

    /// The message of the commit. By default it is the first line of the prompt.
    pub fn message(mut self, message: impl Into<String>) -> Self {
        self.0.message = Some(message.into());
        self
    }

    /// Skips the `pre-commit` and `commit-msg` hooks.
    pub fn no_verify(mut self) -> Self {
        self.0.no_verify = true;
        self
    }

    /// Adds a pathspec; then only the files that match one are changed.
    pub fn path(mut self, pathspec: impl Into<OsString>) -> Self {
        self.0.paths.push(pathspec.into());
        self
    }

    /// Writes conflict markers instead of failing. It cannot be combined with `index` or `commit`.
    pub fn merge(mut self) -> Self {
        self.0.merge = true;
        self
    }

    /// Goes ahead during a merge or rebase. A merge still allows no commit.
    pub fn force(mut self) -> Self {
        self.0.force = true;
        self
    }

    /// Only reports what would change.
    pub fn dry_run(mut self) -> Self {
        self.0.dry_run = true;
        self
    }
}

/// What an apply did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Applied {
    /// The ids of the checkpoints whose changes were brought in.
    pub ids: Vec<String>,
    /// The files that have conflicts to resolve, after [`Apply::merge`].
    pub conflicts: Vec<PathBuf>,
    /// The paths whose entries in the index changed.
    pub staged: Vec<PathBuf>,
    /// The paths that the commit changes.
    pub committed: Vec<PathBuf>,
    /// The id of the commit that was made.
    pub commit: Option<String>,
    /// What happened to the files.
    pub restored: Restored,
}

impl Applied {
    pub(super) fn of(report: ApplyReport) -> anyhow::Result<Self> {
        if let Some(refusal) = report.refusal(ToString::to_string) {
            bail!(refusal);
        }
        Ok(Self {
            ids: report.sources,
            conflicts: report.conflicts.iter().map(native_path).collect(),
            staged: report.staged.iter().map(native_path).collect(),
            committed: report.committed.iter().map(native_path).collect(),
            commit: report.commit,
            restored: Restored::of(report.restored),
        })
    }
}
