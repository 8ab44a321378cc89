//! What `prune`, `delete` and `forget` say about each session that they change.

use std::collections::BTreeSet;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::links;
use crate::git::{Repo, refs};
use crate::model::{Checkpoint, History, RepoPath};
use crate::store::{self, Address, Session};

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
    /// Nested repositories that are no longer there, so that their own checkpoints of the session stay.
    pub nested: Vec<RepoPath>,
}

impl Removal {
    /// Call it while the checkpoints that are `going` can still be read.
    pub(super) fn new(
        repo: &Repo,
        address: &Address,
        going: &[&Checkpoint],
        kept: usize,
    ) -> Result<Self> {
        Ok(Self {
            session: address.to_string(),
            removed: going.iter().map(|checkpoint| checkpoint.id()).collect(),
            kept,
            bases_dropped: 0,
            still_at: other_remotes(repo, address)?,
            nested: out_of_reach(repo, going),
        })
    }

    /// The removal of a whole session, which may be damaged.
    pub(super) fn of_session(repo: &Repo, address: &Address) -> Result<Self> {
        let mut readable = Vec::new();
        if let Ok(Some(tip)) = address.tip(repo) {
            readable.extend(repo.walk(&tip).flatten());
        }
        readable.reverse();
        Self::new(repo, address, &Vec::from_iter(&readable), 0)
    }
}

/// All the checkpoints of `session`, oldest first.
pub(super) fn checkpoints_of(repo: &Repo, session: &Session) -> Result<Vec<Checkpoint>> {
    match &session.tip {
        Some(tip) => repo.oldest_first(tip),
        None => Ok(Vec::new()),
    }
}

/// The remotes, other than that of `address`, whose copy of the session is here.
pub(super) fn other_remotes(repo: &Repo, address: &Address) -> Result<Vec<String>> {
    let mut remotes = Vec::new();
    for ref_name in refs::names_below(repo, store::TRACKING)? {
        if let Some(copy) = Address::of_ref(&ref_name)
            && copy.name == address.name
            && copy != *address
        {
            remotes.extend(copy.remote);
        }
    }
    Ok(remotes)
}

/// The nested repositories that `going` name, and that cannot be opened.
fn out_of_reach(repo: &Repo, going: &[&Checkpoint]) -> Vec<RepoPath> {
    let local = going
        .iter()
        .filter(|checkpoint| checkpoint.remote.is_none());
    let links = links::of(repo, local.copied());
    let mut paths: BTreeSet<RepoPath> = links.into_iter().map(|link| link.path).collect();
    paths.retain(|path| links::open(repo, path).is_none());
    paths.into_iter().collect()
}
