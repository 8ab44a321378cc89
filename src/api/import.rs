//! The options and the result of `import`.

use std::path::PathBuf;

use crate::service::import::{ImportReport, ImportRequest};

/// What [`Checkpoints::import`](crate::Checkpoints::import) is to store.
#[derive(Default)]
#[must_use]
pub struct Import(pub(super) ImportRequest);

impl Import {
    /// All that is new, of every agent.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only the sessions of this agent, such as `claude-code`, and of any others that are added.
    pub fn agent(mut self, name: impl Into<String>) -> Self {
        self.0.agents.push(name.into());
        self
    }

    /// Also the sessions that have been deleted.
    pub fn deleted(mut self) -> Self {
        self.0.deleted = true;
        self
    }

    /// Reports what would be imported, and stores nothing.
    pub fn dry_run(mut self) -> Self {
        self.0.dry_run = true;
        self
    }
}

/// What an import did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Imported {
    /// The names of the sessions that got a checkpoint, oldest first.
    pub sessions: Vec<String>,
    /// How many were stored already.
    pub already_stored: usize,
    /// How many were left out because they have been deleted.
    pub deleted: usize,
    /// The transcripts that could not be stored. They do not make the call fail.
    pub failed: Vec<FailedImport>,
}

/// A transcript that could not be stored.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FailedImport {
    /// Its file, or the database that has it.
    pub transcript: PathBuf,
    /// The cause, for a person to read.
    pub reason: String,
}

impl Imported {
    pub(super) fn of(report: ImportReport) -> Self {
        let sessions = report.imported.iter().map(|each| each.session.to_string());
        let failed = report.failed.into_iter().map(|failed| FailedImport {
            transcript: failed.transcript.into(),
            reason: failed.reason,
        });
        Self {
            sessions: sessions.collect(),
            already_stored: report.already_stored,
            deleted: report.deleted,
            failed: failed.collect(),
        }
    }
}
