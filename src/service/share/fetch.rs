//! `fetch`: updating our copies of a remote's sessions, and saying what has changed.

use std::collections::BTreeMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use crate::git::Repo;
use crate::model::{Checkpoint, Name};
use crate::service::Repository;
use crate::service::maintain::search_index;
use crate::store;
use crate::sync::fetch::{fetch_refs, follow_rename, tracking_prefix};
use crate::sync::remote;

#[derive(Clone, Default)]
pub struct FetchRequest {
    /// By default `checkpoint.remote`, else the remote that `git fetch` would use.
    pub remote: Option<String>,
    /// Every session if it is empty.
    pub sessions: Vec<String>,
}

/// What a fetch found at the remote.
#[derive(Serialize, JsonSchema)]
pub struct FetchReport {
    pub remote: String,
    /// The remote's sessions, newest first, and then those that it no longer has.
    pub sessions: Vec<FetchedSession>,
}

#[derive(Serialize, JsonSchema)]
pub struct FetchedSession {
    pub session: Name,
    pub state: FetchState,
    /// Its newest checkpoint. For a deleted session, the newest that our copy had.
    pub newest: Checkpoint,
}

/// What has happened to a session at the remote since the last fetch or push.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FetchState {
    New,
    /// It has more checkpoints.
    Advanced,
    /// It has been rewritten, or replaced by another of the same name.
    Rewritten,
    Deleted,
    Unchanged,
}

serde_plain::derive_display_from_serialize!(FetchState);

pub fn fetch(repository: &Repository, request: FetchRequest) -> Result<FetchReport> {
    let repo = repository.repo();
    search_index::clean_after(repo, update_copies(repo, &request))
}

fn update_copies(repo: &Repo, request: &FetchRequest) -> Result<FetchReport> {
    let remote = remote::choose(repo, request.remote.as_deref())?;
    let mut names = Vec::new();
    for name in &request.sessions {
        names.push(Name::session(name)?);
    }

    let prefix = format!("{}sessions/", tracking_prefix(&remote));
    let old_tips = readable_tips(repo, &prefix)?;
    fetch_refs(repo, &remote, &names)?;
    let new_tips = store::tips(repo, &prefix)?;
    follow_rename(repo, &new_tips)?;

    let mut sessions = compare(old_tips, new_tips);
    if !names.is_empty() {
        sessions.retain(|fetched| names.contains(&fetched.session));
    }
    Ok(FetchReport { remote, sessions })
}

/// Unlike `store::tips`, it does not warn of a damaged copy, since the fetch is about to replace it.
fn readable_tips(repo: &Repo, prefix: &str) -> Result<BTreeMap<Name, Checkpoint>> {
    let mut tips = BTreeMap::new();
    for tip in store::read_tips(repo, prefix)? {
        if let Ok(checkpoint) = tip.checkpoint {
            tips.insert(tip.address.name, checkpoint);
        }
    }
    Ok(tips)
}

fn compare(
    mut old_tips: BTreeMap<Name, Checkpoint>,
    new_tips: Vec<Checkpoint>,
) -> Vec<FetchedSession> {
    let mut sessions = Vec::new();
    for new_tip in new_tips {
        let state = match old_tips.remove(&new_tip.session) {
            Some(old_tip) => state_between(&old_tip, &new_tip),
            None => FetchState::New,
        };
        sessions.push(FetchedSession {
            session: new_tip.session.clone(),
            state,
            newest: new_tip,
        });
    }
    for (session, old_tip) in old_tips {
        sessions.push(FetchedSession {
            session,
            state: FetchState::Deleted,
            newest: old_tip,
        });
    }
    sessions
}

fn state_between(old_tip: &Checkpoint, new_tip: &Checkpoint) -> FetchState {
    if old_tip.commit == new_tip.commit {
        return FetchState::Unchanged;
    }
    let is_same_history =
        old_tip.session_id == new_tip.session_id && old_tip.epoch == new_tip.epoch;
    if is_same_history && old_tip.number < new_tip.number {
        FetchState::Advanced
    } else {
        FetchState::Rewritten
    }
}
