//! The description of what a push would send.

use std::collections::{BTreeSet, HashSet};
use std::hash::Hash;
use std::mem;

use gix::ObjectId;
use schemars::JsonSchema;
use serde::Serialize;

use super::check::PushState;
use crate::model::id::parse_object_id;
use crate::model::{Name, RepoPath};
use crate::secrets::scan::Leak;

const SHORT_ID_LENGTH: usize = 7;

#[derive(Default)]
pub struct Outgoing {
    /// In the order of the plan.
    pub sessions: Vec<PushedSession>,
    /// Oldest first.
    pub project_commits: Vec<ProjectCommit>,
    /// The full ids of those whose changes the remote lacks too.
    pub unmerged_commits: BTreeSet<String>,
    pub secrets: Vec<Leak>,
    /// The untracked files of the sessions that are ignored now or held, or are `.env` or the like.
    pub ignored_files: Vec<RepoPath>,
    /// The files that have a filter now, and that were saved without it.
    pub unfiltered_files: Vec<RepoPath>,
    pub unpushed_submodules: Vec<UnpushedSubmodule>,
    /// Whether any of the files is an LFS pointer.
    pub has_lfs_files: bool,
    pub scanned_objects: usize,
}

impl Outgoing {
    pub fn project_commit_ids(&self) -> Vec<ObjectId> {
        let commits = self.project_commits.iter();
        commits
            .filter_map(|each| parse_object_id(&each.commit))
            .collect()
    }

    /// The project commits that may leave only if the user says so. Oldest first.
    pub fn commits_to_ask_about(&self) -> Vec<&ProjectCommit> {
        let commits = self.project_commits.iter();
        commits
            .filter(|each| self.unmerged_commits.contains(&each.commit))
            .collect()
    }

    /// Adds what would go to another URL of the same remote. Both are of the same sessions.
    pub fn merge(&mut self, other: Self) {
        for (session, at_other_url) in self.sessions.iter_mut().zip(other.sessions) {
            session.merge(at_other_url);
        }
        add_missing(&mut self.project_commits, other.project_commits);
        self.unmerged_commits.extend(other.unmerged_commits);
        add_missing(&mut self.secrets, other.secrets);
        add_missing(&mut self.unfiltered_files, other.unfiltered_files);
        add_missing(&mut self.unpushed_submodules, other.unpushed_submodules);
        self.has_lfs_files |= other.has_lfs_files;
        self.scanned_objects = self.scanned_objects.max(other.scanned_objects);
    }
}

/// The longer list comes first, since it mostly holds the other and so keeps the order.
fn add_missing<T: Eq + Hash>(items: &mut Vec<T>, mut others: Vec<T>) {
    if others.len() > items.len() {
        mem::swap(items, &mut others);
    }
    let present: HashSet<&T> = items.iter().collect();
    others.retain(|other| !present.contains(other));
    items.extend(others);
}

/// A commit of a submodule that an outgoing commit records, and that no remote of the submodule is known to have.
#[derive(PartialEq, Eq, Hash, Serialize, JsonSchema)]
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

impl PushedSession {
    fn merge(&mut self, other: Self) {
        if significance(other.state) > significance(self.state) {
            self.state = other.state;
        }
        add_missing(&mut self.checkpoints, other.checkpoints);
        self.untracked_files.extend(other.untracked_files);
        self.conversation_bytes = self.conversation_bytes.max(other.conversation_bytes);
    }
}

/// Of the states at several URLs, the report gives the one for which this is highest.
fn significance(state: PushState) -> u8 {
    match state {
        PushState::UpToDate => 0,
        PushState::Behind => 1,
        PushState::Ahead => 2,
        PushState::New => 3,
        PushState::Rewritten => 4,
    }
}

/// A commit of the project that the remote lacks, and that goes along because a checkpoint builds on it.
#[derive(PartialEq, Eq, Hash, Serialize, JsonSchema)]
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
