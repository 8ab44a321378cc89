//! What `import` says.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::text::count;
use crate::model::{Error, ErrorKind, Name};

#[derive(Default, Serialize, JsonSchema)]
pub struct ImportReport {
    pub dry_run: bool,
    /// The sessions that got a checkpoint, oldest first.
    pub imported: Vec<ImportedSession>,
    /// How many were stored already, by hooks or by an earlier import, here or at a remote.
    pub already_stored: usize,
    /// How many were left out because they have been deleted.
    pub deleted: usize,
    /// The transcripts that could not be stored.
    pub failed: Vec<FailedTranscript>,
}

#[derive(Serialize, JsonSchema)]
pub struct ImportedSession {
    pub session: Name,
    pub agent: &'static str,
    /// The agent's own id for it.
    pub native_session_id: String,
    /// The file or database that it was read from.
    pub transcript: String,
    /// The start of its first prompt.
    pub summary: String,
    /// When its last record was written, in RFC 3339.
    pub created_at: String,
    /// False if it was imported before, and has grown since.
    pub new: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct FailedTranscript {
    pub agent: &'static str,
    pub transcript: String,
    pub reason: String,
}

impl ImportReport {
    /// The error to give if a transcript could not be stored.
    pub fn refusal(&self) -> Option<Error> {
        if self.failed.is_empty() {
            return None;
        }
        let message = format!(
            "{} could not be imported",
            count(self.failed.len(), "transcript")
        );
        let hint = "that has not stopped the others, and the next import tries again";
        Some(Error::new(ErrorKind::InvalidInput, message).hint(hint))
    }
}
