//! What `forget --text` and `forget --secrets` report. None of it quotes the text.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Error, Name, RepoPath};

#[derive(Default, Serialize, JsonSchema)]
pub struct ForgetTextReport {
    pub dry_run: bool,
    /// The sessions in which something is masked.
    pub sessions: Vec<MaskedSession>,
    /// The fetched copies that held it, and that go because the local session has all their checkpoints.
    pub copies_removed: Vec<String>,
    pub remaining: Remaining,
    /// Why some sessions could not be searched or rewritten. The others have been.
    #[serde(skip)]
    pub failure: Option<Error>,
}

#[derive(Serialize, JsonSchema)]
pub struct MaskedSession {
    pub session: Name,
    /// How many records of its conversations change.
    pub records: usize,
    /// How many checkpoints have it in their summary, note or task.
    pub checkpoints: usize,
    /// The remotes whose copy of the session stays as it was.
    pub still_at: Vec<String>,
}

/// Where it still is.
#[derive(Default, Serialize, JsonSchema)]
pub struct Remaining {
    /// Files that have it in some checkpoint. `forget PATH` removes a file.
    pub files: BTreeSet<RepoPath>,
    /// Sessions that have it in a name, a path, a number or an image, where a mask would do damage.
    pub in_names: Vec<Name>,
    /// Fetched sessions, with checkpoints that no local session has.
    pub fetched: Vec<String>,
    /// Files below the git directory that may be the only copy of something, such as rescued ones.
    pub on_disk: Vec<String>,
    /// Sessions that could not be searched or rewritten.
    pub unread: Vec<String>,
}

impl Remaining {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
            && self.in_names.is_empty()
            && self.fetched.is_empty()
            && self.on_disk.is_empty()
            && self.unread.is_empty()
    }
}
