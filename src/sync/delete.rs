//! Deleting a session at a remote.

use anyhow::Result;

use super::send::send_refs;
use crate::git::transport::RefPush;
use crate::git::{Repo, refs};
use crate::model::Name;
use crate::store::Address;

/// Deletes both refs of the session at `remote`, and then our tracking copies of them.
///
/// Fetch the session first. The copies are the lease, so the remote refuses if the session has moved since.
pub fn at_remote(repo: &Repo, remote: &str, name: &Name) -> Result<()> {
    let session = Address::local(name);
    let copy = Address::at(remote, name);
    let mut deletions = Vec::new();
    if let Some(deletion) = deletion(repo, session.session_ref(), &copy.session_ref())? {
        deletions.push(deletion);
    }
    if let Some(deletion) = deletion(repo, session.notes_ref(), &copy.notes_ref())? {
        deletions.push(deletion);
    }
    send_refs(repo, remote, &deletions)?;
    copy.drop_copy(repo)
}

/// `None` if we have no copy of the ref, which means that the remote did not have it.
fn deletion(repo: &Repo, remote_ref: String, tracking_ref: &str) -> Result<Option<RefPush>> {
    let Some(lease) = refs::read(repo, tracking_ref)? else {
        return Ok(None);
    };
    Ok(Some(RefPush {
        name: remote_ref,
        new: None,
        lease: Some(lease),
    }))
}
