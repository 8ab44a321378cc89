//! The options and the result of masking stored text.

use std::path::PathBuf;

use crate::service::maintain::forget_text::{ForgetTextReport, ForgetTextRequest, Unwanted};
use crate::service::system::native_path;

/// What [`Checkpoints::forget_text`](crate::Checkpoints::forget_text) is to mask.
#[must_use]
pub struct ForgetText(pub(super) ForgetTextRequest);

impl ForgetText {
    /// This exact text. It is masked in all later checkpoints too.
    pub fn new(text: impl Into<String>) -> Self {
        Self::of(Unwanted::Text(text.into()))
    }

    /// Whatever the rules and `checkpoint.secretPattern` recognise now.
    pub fn secrets() -> Self {
        Self::of(Unwanted::Credentials)
    }

    fn of(unwanted: Unwanted) -> Self {
        Self(ForgetTextRequest {
            unwanted,
            dry_run: false,
        })
    }

    /// Only reports what would be masked.
    pub fn dry_run(mut self) -> Self {
        self.0.dry_run = true;
        self
    }
}

/// What was masked, and where it still is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Masked {
    /// The sessions that were rewritten.
    pub sessions: Vec<MaskedSession>,
    /// The fetched copies that held it, and that went because the local session has all their checkpoints.
    pub copies_removed: Vec<String>,
    /// Files that still have it in some checkpoint.
    pub in_files: Vec<PathBuf>,
    /// Sessions that still have it in a name, a path, a number or an image.
    pub in_names: Vec<String>,
    /// Fetched sessions that still have it.
    pub in_fetched: Vec<String>,
    /// Files below the git directory that still have it, such as rescued ones.
    pub on_disk: Vec<PathBuf>,
}

/// A session in which text was masked.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MaskedSession {
    /// Its name.
    pub session: String,
    /// How many records of its conversations changed.
    pub records: usize,
    /// How many checkpoints had it in their summary, note or task.
    pub checkpoints: usize,
    /// The remotes whose copy of the session stays as it was.
    pub still_at: Vec<String>,
}

impl Masked {
    pub(super) fn of(report: ForgetTextReport) -> anyhow::Result<Self> {
        if let Some(failure) = report.failure {
            anyhow::bail!(failure);
        }
        let mut sessions = Vec::new();
        for masked in report.sessions {
            sessions.push(MaskedSession {
                session: masked.session.into(),
                records: masked.records,
                checkpoints: masked.checkpoints,
                still_at: masked.still_at,
            });
        }
        let remaining = report.remaining;
        Ok(Self {
            sessions,
            copies_removed: report.copies_removed,
            in_files: remaining.files.iter().map(native_path).collect(),
            in_names: remaining.in_names.into_iter().map(String::from).collect(),
            in_fetched: remaining.fetched,
            on_disk: remaining.on_disk.into_iter().map(PathBuf::from).collect(),
        })
    }
}
