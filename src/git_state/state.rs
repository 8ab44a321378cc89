//! Git's state at one moment, as it is stored.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::precious::Version;
use super::section;
use super::values::{Ignored, Target};
use crate::git::staged::{self, Stage, Stages};
use crate::git::stash::Stash;
use crate::git::{Objects, commit, tree};
use crate::model::id::short;
use crate::model::{BlobId, Head, RepoPath};

/// Branches and tags, by their full names.
pub type Refs = BTreeMap<String, Target>;

/// Each list is the blobs of its buckets. See `section`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// Git's name for the worktree whose HEAD and index these are.
    pub worktree: String,
    pub(super) head: HeadRef,
    pub(super) commit: Option<BlobId>,
    /// The merge, rebase or the like that was in progress.
    pub operation: Option<String>,
    pub(super) refs: Vec<BlobId>,
    /// Where the index differs from `commit`.
    pub(super) staged: Vec<BlobId>,
    pub(super) stash: Vec<Stash>,
    #[serde(rename = "copies")]
    pub precious: BTreeMap<RepoPath, Version>,
    /// The outermost paths that were ignored or held.
    pub(super) ignored: Vec<BlobId>,
}

impl State {
    pub fn head(&self) -> Head {
        Head {
            commit: self.commit.map(|commit| commit.0),
            branch: self.head.branch().map(str::to_owned),
        }
    }

    pub(super) fn all_refs(&self, objects: &dyn Objects) -> Result<Refs> {
        section::load(objects, &self.refs, &[])
    }

    /// Where the index differs from HEAD.
    pub fn staged(&self, objects: &dyn Objects) -> Result<Stages> {
        section::load(objects, &self.staged, &[])
    }

    pub(super) fn index(&self, objects: &dyn Objects) -> Result<Index> {
        Ok(Index::new(objects, self.commit, self.staged(objects)?))
    }

    pub fn ignored_paths(&self, objects: &dyn Objects) -> Result<BTreeSet<RepoPath>> {
        let paths: BTreeMap<RepoPath, Ignored> = section::load(objects, &self.ignored, &[])?;
        Ok(paths.into_keys().collect())
    }

    pub(super) fn has_list(&self, list: BlobId) -> bool {
        [&self.refs, &self.staged, &self.ignored]
            .iter()
            .any(|lists| lists.contains(&list))
    }
}

/// What the file HEAD itself holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HeadRef {
    Branch(String),
    Detached(BlobId),
}

impl HeadRef {
    pub fn of(head: &Head) -> Option<Self> {
        match &head.branch {
            Some(branch) => Some(Self::Branch(branch.clone())),
            None => head.commit.map(|commit| Self::Detached(BlobId(commit))),
        }
    }

    pub fn branch(&self) -> Option<&str> {
        match self {
            Self::Branch(branch) => Some(branch),
            Self::Detached(_) => None,
        }
    }
}

impl std::fmt::Display for HeadRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Branch(branch) => f.write_str(branch),
            Self::Detached(commit) => f.write_str(&short(commit.0)),
        }
    }
}

/// An index, as a tree and the paths at which it differs from that.
pub struct Index {
    pub tree: gix::ObjectId,
    pub differences: Stages,
}

impl Index {
    pub fn new(objects: &dyn Objects, commit: Option<BlobId>, differences: Stages) -> Self {
        let commit = commit.map(|commit| commit.0);
        Self {
            tree: commit::tree_or_empty(objects.repo(), commit),
            differences,
        }
    }

    pub fn at(&self, objects: &dyn Objects, path: &RepoPath) -> Result<Vec<Stage>> {
        match self.differences.get(path) {
            Some(stages) => Ok(stages.clone()),
            None => Ok(staged::stages_of(tree::entry_at(objects, self.tree, path)?)),
        }
    }
}
