//! The options and results of the calls that check and remove checkpoints.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::service::maintain::delete::DeleteRequest;
use crate::service::maintain::doctor::{DoctorReport, DoctorRequest};
use crate::service::maintain::forget::{ForgetReport, ForgetRequest};
use crate::service::maintain::prune::{PruneReport, PruneRequest};
use crate::service::maintain::{finding, removal};
use crate::service::system::native_path;

/// What [`Checkpoints::prune`](crate::Checkpoints::prune) is to remove.
#[derive(Default)]
#[must_use]
pub struct Prune(pub(super) PruneRequest);

impl Prune {
    /// Nothing, until a limit is given.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps this many of each session's newest checkpoints.
    pub fn keep(mut self, count: u64) -> Self {
        self.0.keep = Some(count);
        self
    }

    /// Removes what is older than an age such as `30d`, or than a date.
    pub fn older_than(mut self, age: impl Into<String>) -> Self {
        self.0.older_than = Some(age.into());
        self
    }

    /// Detaches the project's commits, so that checkpoints neither keep them alive nor push them.
    pub fn drop_bases(mut self) -> Self {
        self.0.drop_bases = true;
        self
    }

    /// Deletes the files that restores have moved aside.
    pub fn rescued(mut self) -> Self {
        self.0.rescued = true;
        self
    }

    /// Only reports what would be removed.
    pub fn dry_run(mut self) -> Self {
        self.0.dry_run = true;
        self
    }
}

/// What a prune removed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pruned {
    /// What each session lost.
    pub sessions: Vec<Removal>,
    /// The rescued files that were deleted.
    pub rescued: Vec<PathBuf>,
}

impl Pruned {
    pub(super) fn of(report: PruneReport) -> Self {
        Self {
            sessions: report.sessions.into_iter().map(Removal::of).collect(),
            rescued: report.rescued.iter().map(native_path).collect(),
        }
    }
}

/// What one session lost.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Removal {
    /// The session's name.
    pub session: String,
    /// The ids of the checkpoints that were removed.
    pub removed: Vec<String>,
    /// How many checkpoints are left.
    pub kept: usize,
    /// The remotes whose copy of the session still has what was removed.
    pub still_at: Vec<String>,
    /// Nested repositories that are no longer there, so that their own checkpoints of the session stay.
    pub nested: Vec<PathBuf>,
}

impl Removal {
    pub(super) fn of(removal: removal::Removal) -> Self {
        Self {
            session: removal.session,
            removed: removal.removed,
            kept: removal.kept,
            still_at: removal.still_at,
            nested: removal.nested.iter().map(native_path).collect(),
        }
    }
}

/// What [`Checkpoints::delete`](crate::Checkpoints::delete) is to remove.
#[must_use]
pub struct Delete(pub(super) DeleteRequest);

impl Delete {
    /// A session's name deletes all of it. Any other selector deletes that one checkpoint. A title or a prefix is not
    /// enough to name a session here.
    pub fn new(target: impl Into<String>) -> Self {
        Self(DeleteRequest {
            target: target.into(),
            ..DeleteRequest::default()
        })
    }

    /// Deletes the session at this remote, and keeps it here.
    pub fn remote(mut self, name: impl Into<String>) -> Self {
        self.0.remote = Some(name.into());
        self
    }

    /// With a remote, does not run the pre-push hook.
    pub fn no_verify(mut self) -> Self {
        self.0.no_verify = true;
        self
    }

    /// Only reports what would be removed.
    pub fn dry_run(mut self) -> Self {
        self.0.dry_run = true;
        self
    }
}

/// What [`Checkpoints::forget`](crate::Checkpoints::forget) is to remove.
#[must_use]
pub struct Forget(pub(super) ForgetRequest);

impl Forget {
    /// The files that match a pathspec, in the current session.
    pub fn new(pathspec: impl Into<OsString>) -> Self {
        Self(ForgetRequest::default()).and(pathspec)
    }

    /// Adds another pathspec.
    pub fn and(mut self, pathspec: impl Into<OsString>) -> Self {
        self.0.paths.push(pathspec.into());
        self
    }

    /// In every local session.
    pub fn all_sessions(mut self) -> Self {
        self.0.all = true;
        self
    }

    /// Only reports what would be removed.
    pub fn dry_run(mut self) -> Self {
        self.0.dry_run = true;
        self
    }
}

/// What was removed from every checkpoint, and where it still is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Forgotten {
    /// The files that were removed.
    pub paths: Vec<PathBuf>,
    /// The sessions that were rewritten.
    pub sessions: Vec<Removal>,
    /// The files that git tracks, which the next checkpoint captures again.
    pub tracked: Vec<PathBuf>,
    /// The other sessions that still have some of the files.
    pub also_in: Vec<String>,
}

impl Forgotten {
    pub(super) fn of(report: ForgetReport) -> Self {
        Self {
            paths: report.paths.iter().map(native_path).collect(),
            sessions: report.sessions.into_iter().map(Removal::of).collect(),
            tracked: report.tracked.iter().map(native_path).collect(),
            also_in: report.also_in.into_iter().map(String::from).collect(),
        }
    }
}

/// The options of [`Checkpoints::doctor`](crate::Checkpoints::doctor).
#[derive(Default)]
#[must_use]
pub struct Doctor(pub(super) DoctorRequest);

impl Doctor {
    /// Only checks.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also repairs what can be repaired safely.
    pub fn repair(mut self) -> Self {
        self.0.repair = true;
        self
    }
}

/// What a check of the repository found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnosis {
    /// How many sessions were checked.
    pub sessions: usize,
    /// How many checkpoints were checked.
    pub checkpoints: usize,
    /// How many of the findings are faults that have not been repaired.
    pub faults: usize,
    /// The faults, and what is only worth knowing.
    pub findings: Vec<Finding>,
}

impl Diagnosis {
    pub(super) fn of(report: DoctorReport) -> Self {
        Self {
            sessions: report.sessions,
            checkpoints: report.checkpoints,
            faults: report.faults(),
            findings: report.findings.into_iter().map(Finding::of).collect(),
        }
    }
}

/// One thing that a check found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What is wrong, for a person to read.
    pub problem: String,
    /// What the user can do about it.
    pub hint: String,
    /// If it is false, this is only worth knowing.
    pub is_fault: bool,
    /// This call repaired it.
    pub repaired: bool,
}

impl Finding {
    fn of(finding: finding::Finding) -> Self {
        Self {
            problem: finding.problem,
            hint: finding.hint,
            is_fault: finding.fault,
            repaired: finding.repaired,
        }
    }
}
