//! Getting a remote's sessions into its tracking refs. Local sessions are never touched.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use gix::ObjectId;

use super::encrypted::copies::{self, Copies, Unread};
use super::{divergence, refspecs, shallow};
use crate::git::Repo;
use crate::git::refs::{self, RefValue};
use crate::git::transport::{self, Endpoint};
use crate::model::{Checkpoint, Error, ErrorKind, Name, Uid};
use crate::store::encrypted::{self, MARKS};
use crate::store::{Address, TRACKING, tracking_prefix};

/// This many of the longest fit on a command line of Windows.
const MAX_REFSPECS: usize = 100;

/// Fetches the named sessions, each of which the remote must have, or all if `sessions` is empty.
pub fn fetch_refs(repo: &Repo, remote: &str, sessions: &[Name]) -> Result<Unread> {
    fetch_from(repo, &Endpoint::for_fetch(remote), sessions)
}

/// As `fetch_refs`, from any URL of the remote.
pub(super) fn fetch_from(repo: &Repo, endpoint: &Endpoint, sessions: &[Name]) -> Result<Unread> {
    let remote = &endpoint.remote;
    drop_broken_refs(repo, remote)?;
    let has_ciphertext = || anyhow::Ok(!copies::downloaded(repo, remote)?.is_empty());
    // For a remote with no encrypted session, one connection is enough.
    if sessions.is_empty() && !has_ciphertext()? {
        transport::fetch(repo, endpoint, &refspecs::for_first_fetch(remote))?;
        adopt_fetched_marks(repo, remote)?;
        if !has_ciphertext()? {
            shallow::refill_or_warn(repo, endpoint);
            return Ok(Unread::default());
        }
    }

    let remote_refs = transport::remote_refs(repo, endpoint)?;
    adopt_marks(repo, remote_refs.keys(), MARKS)?;
    if has_ciphertext()? || !copies::listed_in(&remote_refs).is_empty() {
        return fetch_with_encrypted(repo, endpoint, &remote_refs, sessions);
    }
    for refspecs in refspecs_of_sessions(remote, &remote_refs, sessions)?.chunks(MAX_REFSPECS) {
        transport::fetch(repo, endpoint, refspecs)?;
    }
    shallow::refill_or_warn(repo, endpoint);
    Ok(Unread::default())
}

/// All the encrypted sessions are fetched, since only their content has their names.
fn fetch_with_encrypted(
    repo: &Repo,
    endpoint: &Endpoint,
    remote_refs: &BTreeMap<String, ObjectId>,
    sessions: &[Name],
) -> Result<Unread> {
    let remote = &endpoint.remote;
    let mut copies = Copies::download(repo, endpoint, &copies::listed_in(remote_refs))?;
    copies.add_plain(remote_refs, sessions)?;
    copies.set_refs()?;
    if sessions.is_empty() {
        copies.prune()?;
    }
    shallow::refill_or_warn(repo, endpoint);
    refspecs::add_encrypted_if_enabled(repo, remote)?;

    let unread = copies.unread();
    for name in sessions {
        let is_plain = remote_refs.contains_key(&Address::local(name).session_ref());
        if !is_plain && copies.named(name).is_none() {
            bail!(unread.explain(no_such_session(remote, name)));
        }
    }
    Ok(unread)
}

/// Decrypts what plain git has fetched from `remote`, and puts back the copies that `git fetch --prune` has removed.
pub fn decrypt_downloaded(repo: &Repo, remote: &str) -> Result<Unread> {
    let endpoint = Endpoint::for_fetch(remote);
    let downloaded = copies::downloaded(repo, remote)?;
    if downloaded.is_empty() {
        return Ok(Unread::default());
    }
    let copies = Copies::decrypt(repo, &endpoint, &downloaded)?;
    copies.set_refs()?;
    Ok(copies.unread())
}

/// Another clone has its sessions decrypted. Its marks say which must not go on from here as plain text.
pub fn adopt_fetched_marks(repo: &Repo, remote: &str) -> Result<()> {
    let prefix = refspecs::fetched_marks_prefix(remote);
    adopt_marks(repo, refs::below(repo, &prefix)?.keys(), &prefix)?;
    refs::delete_below(repo, &prefix)
}

fn adopt_marks<'a>(
    repo: &Repo,
    names: impl Iterator<Item = &'a String>,
    prefix: &str,
) -> Result<()> {
    let session_ids = names.filter_map(|name| Uid::parse(name.strip_prefix(prefix)?));
    encrypted::mark(repo, &Vec::from_iter(session_ids))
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
    remote: &str,
    remote_refs: &BTreeMap<String, ObjectId>,
    sessions: &[Name],
) -> Result<Vec<String>> {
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
