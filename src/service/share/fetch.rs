//! `fetch`: updating our copies of a remote's sessions, and saying what has changed.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use crate::git::Repo;
use crate::model::text::{count, listing};
use crate::model::{Checkpoint, Name};
use crate::service::Repository;
use crate::service::maintain::search_index;
use crate::store::{self, tracking_prefix};
use crate::sync::encrypted::copies::Unread;
use crate::sync::encrypted::keys;
use crate::sync::fetch::{decrypt_downloaded, fetch_refs, follow_rename};
use crate::sync::{queue, remote};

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
    /// How many encrypted sessions none of the user's keys opens.
    pub unreadable: usize,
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
    let _lock = queue::exclude_background_push(repo)?;
    search_index::clean_after(repo, update_copies(repo, &request))
}

/// Decrypts what plain `git fetch` has brought. A command that looks at fetched sessions calls it first, and goes on
/// whatever happens.
pub(in crate::service) fn decrypt_fetched(repo: &Repo) {
    queue::unless_transferring(repo, || decrypt_from_each_remote(repo));
}

fn decrypt_from_each_remote(repo: &Repo) {
    for remote in repo.remotes() {
        match decrypt_downloaded(repo, &remote) {
            Ok(unread) => warn_of(repo, &remote, &unread),
            Err(error) => repo.observer.notice(&format!(
                "the encrypted sessions of {remote} were not read: {error:#}"
            )),
        }
    }
}

pub(in crate::service) fn describe_lost_key(remote: &str, unread: &Unread) -> String {
    format!(
        "none of the keys that you have now opens {} at {remote}; resume each if it is not here, and 'git checkpoint push --all' encrypts them to those",
        listing(&unread.for_lost_key, 5)
    )
}

pub(super) fn warn_of(repo: &Repo, remote: &str, unread: &Unread) {
    for refusal in &unread.refused {
        repo.observer.notice(&refusal.to_string());
    }
    if !unread.for_lost_key.is_empty() {
        repo.observer.notice(&describe_lost_key(remote, unread));
    }
    if unread.without_key > 0 {
        repo.observer.notice(&format!(
            "{} at {remote} could not be read with your keys; {}",
            count(unread.without_key, "encrypted session"),
            keys::how_to_add_a_key()
        ));
    }
}

fn update_copies(repo: &Repo, request: &FetchRequest) -> Result<FetchReport> {
    let remote = remote::choose(repo, request.remote.as_deref())?;
    let mut names = Vec::new();
    for name in &request.sessions {
        names.push(Name::session(name)?);
    }

    let prefix = format!("{}sessions/", tracking_prefix(&remote));
    let old_tips = readable_tips(repo, &prefix)?;
    let mut unread = fetch_refs(repo, &remote, &names)?;
    let refusal = unread.refused.pop();
    warn_of(repo, &remote, &unread);
    if let Some(refusal) = refusal {
        bail!(refusal);
    }
    let new_tips = store::tips(repo, &prefix)?;
    follow_rename(repo, &new_tips)?;

    let mut sessions = compare(old_tips, new_tips);
    let deleted = sessions
        .iter()
        .filter(|fetched| fetched.state == FetchState::Deleted);
    queue::remember_at(
        repo,
        &remote,
        &Vec::from_iter(deleted.map(|fetched| fetched.newest.clone())),
    )?;
    if !names.is_empty() {
        sessions.retain(|fetched| names.contains(&fetched.session));
    }
    Ok(FetchReport {
        remote,
        sessions,
        unreadable: unread.without_key,
    })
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
