//! The description of what a push would send.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::check::PushState;
use crate::model::{Name, RepoPath};
use crate::secrets::scan::Leak;

const SHORT_ID_LENGTH: usize = 7;

#[derive(Default)]
pub struct Outgoing {
    /// In the order of the plan.
    pub sessions: Vec<PushedSession>,
    /// Oldest first.
    pub project_commits: Vec<ProjectCommit>,
    pub secrets: Vec<Leak>,
    /// The untracked files of the sessions that are ignored now.
    pub ignored_files: Vec<RepoPath>,
    pub unpushed_submodules: Vec<UnpushedSubmodule>,
    /// Whether any of the files is an LFS pointer.
    pub has_lfs_files: bool,
    pub scanned_objects: usize,
}

/// A commit of a submodule that an outgoing commit records, and that no remote of the submodule is known to have.
#[derive(Serialize, JsonSchema)]
pub struct UnpushedSubmodule {
    pub path: RepoPath,
    /// Its full id.
    pub commit: String,
}

/// What leaves of one session.
#[derive(Serialize, JsonSchema)]
pub struct PushedSession {
    pub session: Name,
    pub state: PushState,
    /// The checkpoints that the remote lacks, oldest first.
    pub checkpoints: Vec<String>,
    /// The files of those checkpoints that are not in the commits that they were made on.
    pub untracked_files: BTreeSet<RepoPath>,
    /// The size of the conversation and notes that leave, before compression.
    pub conversation_bytes: u64,
    /// Nested repositories whose uncommitted work does not go along.
    pub nested: Vec<RepoPath>,
}

/// A commit of the project that the remote lacks, and that goes along because a checkpoint builds on it.
#[derive(Serialize, JsonSchema)]
pub struct ProjectCommit {
    /// Its full id.
    pub commit: String,
    /// It is empty if the message holds a credential.
    pub subject: String,
}

impl ProjectCommit {
    pub fn short_id(&self) -> &str {
        self.commit.get(..SHORT_ID_LENGTH).unwrap_or(&self.commit)
    }
}
