//! What `prune`, `delete` and `forget` say about each session that they change.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use crate::git::{Repo, refs};
use crate::model::{Checkpoint, History, RepoPath};
use crate::store::{self, Address, Notes, Session};

#[derive(Serialize, JsonSchema)]
pub struct Removal {
    pub session: String,
    /// The checkpoints that go.
    pub removed: Vec<String>,
    /// How many checkpoints stay.
    pub kept: usize,
    /// How many of the project's commits are detached from the session.
    pub bases_dropped: usize,
    /// The remotes whose copy of the session still has what was removed.
    pub still_at: Vec<String>,
    /// Nested repositories, whose own checkpoints of the session stay.
    pub nested: Vec<RepoPath>,
}

impl Removal {
    pub(super) fn new(
        repo: &Repo,
        address: &Address,
        removed: Vec<String>,
        kept: usize,
    ) -> Result<Self> {
        Ok(Self {
            session: address.to_string(),
            removed,
            kept,
            bases_dropped: 0,
            still_at: other_remotes(repo, address)?,
            nested: nested_repositories(repo, address),
        })
    }

    /// The removal of a whole session, which may be damaged.
    pub(super) fn of_session(repo: &Repo, address: &Address) -> Result<Self> {
        let mut ids = Vec::new();
        if let Ok(Some(tip)) = address.tip(repo) {
            ids.extend(repo.walk(&tip).flatten().map(|checkpoint| checkpoint.id()));
        }
        ids.reverse();
        Self::new(repo, address, ids, 0)
    }
}

/// All the checkpoints of `session`, oldest first.
pub(super) fn checkpoints_of(repo: &Repo, session: &Session) -> Result<Vec<Checkpoint>> {
    match &session.tip {
        Some(tip) => repo.oldest_first(tip),
        None => Ok(Vec::new()),
    }
}

fn other_remotes(repo: &Repo, address: &Address) -> Result<Vec<String>> {
    let mut remotes = Vec::new();
    for ref_name in refs::below(repo, store::TRACKING)?.keys() {
        if let Some(copy) = Address::of_ref(ref_name)
            && copy.name == address.name
            && copy != *address
        {
            remotes.extend(copy.remote);
        }
    }
    Ok(remotes)
}

fn nested_repositories(repo: &Repo, address: &Address) -> Vec<RepoPath> {
    if address.remote.is_some() {
        return Vec::new();
    }
    let Ok(Some(tip)) = address.tip(repo) else {
        return Vec::new();
    };
    let note = Notes::of(repo, &tip).unwrap_or_default();
    note.nested.into_iter().map(|link| link.path).collect()
}
