//! Deleting a session at a remote.

use std::slice;

use anyhow::{Result, bail};
use gix::ObjectId;

use super::fetch::fetch_refs;
use super::send::{PrePushHook, Sender};
use crate::git::transport::push::RefPush;
use crate::git::{Repo, refs, transport};
use crate::model::error::kind_of;
use crate::model::{Error, ErrorKind, Name};
use crate::store::Address;

/// The refs of a remote's session as they were seen. The remote refuses to delete one that has moved since.
pub struct Deletion {
    remote: String,
    name: Name,
    refs: Vec<RefPush>,
}

impl Deletion {
    /// Fetches the session, so that the caller can describe it. One that is too damaged for that can still go.
    pub fn prepare(repo: &Repo, remote: &str, name: &Name) -> Result<Self> {
        let refs = match fetch_refs(repo, remote, slice::from_ref(name)) {
            Ok(()) => fetched_refs(repo, remote, name)?,
            Err(error) if kind_of(&error) == ErrorKind::Damaged => listed_refs(repo, remote, name)?,
            Err(error) => return Err(error),
        };
        Ok(Self {
            remote: remote.to_owned(),
            name: name.clone(),
            refs,
        })
    }

    /// Deletes the refs at the remote, and then our tracking copies of them.
    pub fn carry_out(self, repo: &Repo, hook: PrePushHook) -> Result<()> {
        Sender::new(repo, &self.remote, hook).send(&self.refs)?;
        Address::at(&self.remote, &self.name).drop_copy(repo)
    }
}

fn fetched_refs(repo: &Repo, remote: &str, name: &Name) -> Result<Vec<RefPush>> {
    let session = Address::local(name);
    let copy = Address::at(remote, name);
    if matches!(copy.tip(repo), Ok(None)) {
        bail!(of_another_tool(remote, &session));
    }
    let mut deletions = Vec::new();
    if let Some(old) = refs::read(repo, &copy.session_ref())? {
        deletions.push(deletion(session.session_ref(), old));
    }
    if let Some(old) = refs::read(repo, &copy.notes_ref())? {
        deletions.push(deletion(session.notes_ref(), old));
    }
    Ok(deletions)
}

/// With no commit to read, only its notes ref shows that a session is ours.
fn listed_refs(repo: &Repo, remote: &str, name: &Name) -> Result<Vec<RefPush>> {
    let session = Address::local(name);
    let listed = transport::remote_refs(repo, remote)?;
    let mut deletions = Vec::new();
    for ref_name in [session.session_ref(), session.notes_ref()] {
        let Some(old) = listed.get(&ref_name) else {
            bail!(of_another_tool(remote, &session));
        };
        deletions.push(deletion(ref_name, *old));
    }
    Ok(deletions)
}

fn deletion(name: String, old: ObjectId) -> RefPush {
    RefPush {
        name,
        new: None,
        old: Some(old),
        is_forced: true,
    }
}

fn of_another_tool(remote: &str, session: &Address) -> Error {
    let ref_name = session.session_ref();
    let message = format!("{ref_name} at {remote} belongs to another tool");
    Error::new(ErrorKind::Unsupported, message).hint("remove it with that tool")
}
