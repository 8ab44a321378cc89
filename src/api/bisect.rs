//! The options and the result of `bisect`.

use anyhow::bail;

use super::checkpoint::Checkpoint;
use crate::model::{Error, ErrorKind};
use crate::service::restore::bisect::{BisectReport, BisectRequest};

/// The options of [`Checkpoints::bisect`](crate::Checkpoints::bisect).
#[derive(Default)]
#[must_use]
pub struct Bisect(pub(super) BisectRequest);

impl Bisect {
    /// The whole session, in a temporary copy that has no ignored files and no submodules.
    pub fn new() -> Self {
        Self::default()
    }

    /// The oldest checkpoint to try.
    pub fn good(mut self, id: impl Into<String>) -> Self {
        self.0.good = Some(id.into());
        self
    }

    /// The newest checkpoint to try.
    pub fn bad(mut self, id: impl Into<String>) -> Self {
        self.0.bad = Some(id.into());
        self
    }

    /// Tests in the working tree, which is put back at the end.
    pub fn in_place(mut self) -> Self {
        self.0.in_place = true;
        self
    }
}

/// What a test says of one checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It does not have the fault.
    Good,
    /// It has the fault.
    Bad,
    /// It cannot be tested.
    Skip,
    /// Stop the search, which then fails with [`ErrorKind::Interrupted`](crate::ErrorKind::Interrupted).
    Abort,
}

impl Verdict {
    /// The exit code that means the same to `git bisect run`.
    pub(super) fn exit_code(self) -> anyhow::Result<i32> {
        match self {
            Self::Good => Ok(0),
            Self::Bad => Ok(1),
            Self::Skip => Ok(125),
            Self::Abort => bail!(Error::new(
                ErrorKind::Interrupted,
                "the test stopped the search"
            )),
        }
    }
}

/// What a bisection found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bisected {
    /// The oldest checkpoint that is known to have the fault.
    pub first_bad: Checkpoint,
    /// The newest that is known not to. There is none if the fault may be older than the session.
    pub last_good: Option<Checkpoint>,
    /// The prompt behind `first_bad`.
    pub prompt: Option<String>,
    /// The ids of the checkpoints between the two that were skipped. Any of them may be the first bad one.
    pub skipped: Vec<String>,
}

impl Bisected {
    pub(super) fn of(report: BisectReport) -> Self {
        Self {
            first_bad: Checkpoint::of(&report.first_bad),
            last_good: report.last_good.as_ref().map(Checkpoint::of),
            prompt: report.prompt,
            skipped: report.skipped,
        }
    }
}
