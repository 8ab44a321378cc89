//! Getting a remote's sessions into its tracking refs. Local sessions are never touched.

use anyhow::{Result, bail};

use super::{divergence, refspecs, shallow};
use crate::git::Repo;
use crate::git::refs::{self, RefValue};
use crate::git::transport::{self, Endpoint};
use crate::model::{Checkpoint, Error, ErrorKind, Name};
use crate::store::{Address, TRACKING};

/// This many of the longest fit on a command line of Windows.
const MAX_REFSPECS: usize = 100;

/// What all tracking refs of `remote` start with.
pub fn tracking_prefix(remote: &str) -> String {
    format!("{TRACKING}{remote}/")
}

/// Fetches the named sessions, each of which the remote must have, or all if `sessions` is empty.
pub fn fetch_refs(repo: &Repo, remote: &str, sessions: &[Name]) -> Result<()> {
    fetch_from(repo, &Endpoint::for_fetch(remote), sessions)
}

/// As `fetch_refs`, from any URL of the remote.
pub(super) fn fetch_from(repo: &Repo, endpoint: &Endpoint, sessions: &[Name]) -> Result<()> {
    let remote = &endpoint.remote;
    drop_broken_refs(repo, remote)?;
    if sessions.is_empty() {
        transport::fetch(repo, endpoint, &refspecs::of_remote(remote))?;
    } else {
        for refspecs in refspecs_of_sessions(repo, endpoint, sessions)?.chunks(MAX_REFSPECS) {
            transport::fetch(repo, endpoint, refspecs)?;
        }
    }
    if let Err(error) = shallow::refill(repo, endpoint) {
        repo.observer.notice(&format!(
            "a shallow fetch has cut off earlier checkpoints, and 'git fetch --unshallow' may be needed to get them back: {error:#}"
        ));
    }
    Ok(())
}

/// A broken tracking ref would make git refuse, and the fetch is about to replace it.
fn drop_broken_refs(repo: &Repo, remote: &str) -> Result<()> {
    for (name, value) in refs::below(repo, &tracking_prefix(remote))? {
        if value == RefValue::Broken {
            refs::delete(repo, &name)?;
        }
    }
    Ok(())
}

fn refspecs_of_sessions(
    repo: &Repo,
    endpoint: &Endpoint,
    sessions: &[Name],
) -> Result<Vec<String>> {
    let remote = &endpoint.remote;
    let remote_refs = transport::remote_refs(repo, endpoint)?;
    let mut refspecs = Vec::new();
    for name in sessions {
        let source = Address::local(name);
        let copy = Address::at(remote, name);
        if !remote_refs.contains_key(&source.session_ref()) {
            bail!(no_such_session(remote, name));
        }
        if remote_refs.contains_key(&source.notes_ref()) {
            refspecs.push(format!("+{}:{}", source.notes_ref(), copy.notes_ref()));
        }
        refspecs.push(format!("+{}:{}", source.session_ref(), copy.session_ref()));
    }
    Ok(refspecs)
}

pub(super) fn no_such_session(remote: &str, name: &Name) -> Error {
    let message = format!("{remote} has no session '{name}'");
    let hint = format!("'git checkpoint fetch {remote}' gets all that it has");
    Error::new(ErrorKind::NotFound, message).hint(hint)
}

/// Tidies up after `git remote rename`, which leaves our refspecs and tracking refs under the old name.
///
/// `fetched` are the newest checkpoints of the sessions just fetched. A copy from a remote that no longer exists is
/// dropped only if one of them has all of its checkpoints.
pub fn follow_rename(repo: &Repo, fetched: &[Checkpoint]) -> Result<()> {
    refspecs::follow_renames(repo)?;
    let remotes = repo.remotes();
    for ref_name in refs::below(repo, TRACKING)?.into_keys() {
        if let Some(copy) = Address::of_ref(&ref_name)
            && let Some(its_remote) = &copy.remote
            && !remotes.contains(its_remote)
            && is_superseded(repo, &copy, fetched)
        {
            copy.drop_copy(repo)?;
        }
    }
    Ok(())
}

/// It is false for a copy that cannot be read or compared, so that such a copy stays.
fn is_superseded(repo: &Repo, copy: &Address, fetched: &[Checkpoint]) -> bool {
    let Ok(Some(old_tip)) = copy.tip(repo) else {
        return false;
    };
    let Some(new_tip) = fetched.iter().find(|tip| tip.session == copy.name) else {
        return false;
    };
    divergence::between(repo, &old_tip, new_tip).is_ok_and(|divergence| divergence.ahead == 0)
}
