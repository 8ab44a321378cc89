//! Getting a remote's sessions into its tracking refs. Local sessions are never touched.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde::Serialize;

use crate::engine::Workspace;
use crate::git::Repo;
use crate::model::{Checkpoint, Name, refuse};
use crate::store;
use crate::store::Address;
use crate::sync::refspecs;

#[derive(Serialize)]
pub struct Fetched {
    pub remote: String,
    pub sessions: Vec<FetchedSession>,
}

#[derive(Serialize)]
pub struct FetchedSession {
    pub session: Name,
    /// `new`, `advanced`, `rewritten`, `deleted` or `unchanged`.
    pub state: &'static str,
    pub newest: Checkpoint,
}

/// All sessions if `sessions` is empty.
pub fn fetch_refs(repo: &Repo, remote: &str, sessions: &[Name]) -> Result<()> {
    // An empty tracking ref would make git refuse, and the fetch is about to replace it.
    for (name, value) in repo.refs_below(&format!("{}{remote}/", store::TRACKING))? {
        if value == crate::git::refs::RefValue::Broken {
            crate::git::refs::delete(repo, &name)?;
        }
    }
    if sessions.is_empty() {
        return crate::git::transport::fetch(repo, remote, &refspecs::refspecs(remote));
    }
    let (theirs, mut refspecs) = (
        crate::git::transport::remote_refs(repo, remote)?,
        Vec::new(),
    );
    for name in sessions {
        let (here, there) = (Address::local(name), Address::at(remote, name));
        if !theirs.contains_key(&here.session_ref()) {
            bail!(
                refuse(format!("{remote} has no session '{name}'")).hint(format!(
                    "'git checkpoint fetch {remote}' gets all that it has"
                ))
            );
        }
        refspecs.extend(
            theirs
                .contains_key(&here.notes_ref())
                .then(|| format!("+{}:{}", here.notes_ref(), there.notes_ref())),
        );
        refspecs.push(format!("+{}:{}", here.session_ref(), there.session_ref()));
    }
    crate::git::transport::fetch(repo, remote, &refspecs)
}

pub fn fetch(workspace: &Workspace, remote: Option<&str>, sessions: &[String]) -> Result<Fetched> {
    let repo = &workspace.repo;
    let remote = refspecs::choose_remote(repo, remote)?;
    let names = sessions
        .iter()
        .map(|name| Name::session(name))
        .collect::<Result<Vec<_>, _>>()?;
    let prefix = format!("{}{remote}/sessions/", store::TRACKING);
    let readable = |tip: store::Tip| Some((tip.address.name, tip.checkpoint.ok()?));
    let mut before: BTreeMap<Name, Checkpoint> = store::read_tips(repo, &prefix)?
        .into_iter()
        .filter_map(readable)
        .collect();
    fetch_refs(repo, &remote, &names)?;
    let after = store::tips(repo, &prefix)?;
    follow_rename(repo, &remote, &after)?;
    let mut arrivals = Vec::new();
    for newest in after {
        let state = match before.remove(&newest.session) {
            None => "new",
            Some(old) if old.commit == newest.commit => "unchanged",
            Some(old)
                if (old.epoch, old.session_id) == (newest.epoch, newest.session_id)
                    && old.number < newest.number =>
            {
                "advanced"
            }
            Some(_) => "rewritten",
        };
        arrivals.push(FetchedSession {
            session: newest.session.clone(),
            state,
            newest,
        });
    }
    arrivals.extend(before.into_values().map(|newest| FetchedSession {
        session: newest.session.clone(),
        state: "deleted",
        newest,
    }));
    arrivals.retain(|arrival| names.is_empty() || names.contains(&arrival.session));
    Ok(Fetched {
        remote,
        sessions: arrivals,
    })
}

/// `git remote rename` leaves our refspecs and refs under the old name. What the new name has too can go.
fn follow_rename(repo: &Repo, remote: &str, fetched: &[Checkpoint]) -> Result<()> {
    refspecs::correct_refspecs(repo, remote)?;
    let remotes = repo.remotes();
    let addresses = repo
        .refs_below(store::TRACKING)?
        .into_keys()
        .filter_map(|name| Address::of_ref(&name));
    for address in addresses.filter(|address| {
        address
            .remote
            .as_ref()
            .is_some_and(|old| !remotes.contains(old))
    }) {
        let (Ok(Some(old)), Some(new)) = (
            address.tip(repo),
            fetched.iter().find(|new| new.session == address.name),
        ) else {
            continue;
        };
        if crate::sync::divergence::between(repo, &old, new)
            .is_ok_and(|standing| standing.ahead == 0)
        {
            address.drop_copy(repo)?;
        }
    }
    Ok(())
}
