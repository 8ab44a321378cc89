//! Deleting a session at a remote.

use std::collections::BTreeMap;
use std::slice;

use anyhow::{Result, bail};
use gix::ObjectId;

use super::encrypted::copies::{self, Copies};
use super::fetch::{fetch_from, no_such_session};
use super::queue;
use super::send::{PrePushHook, Sender};
use crate::git::transport::Endpoint;
use crate::git::transport::push::RefPush;
use crate::git::{Repo, refs, transport};
use crate::model::error::kind_of;
use crate::model::{Error, ErrorKind, Name};
use crate::store::encrypted::{ENCRYPTED, OpaqueName};
use crate::store::{Address, ciphertext_prefix};

/// The refs of a remote's session as they were seen. The remote refuses to delete one that has moved since.
pub struct Deletion {
    remote: String,
    name: Name,
    copies: Vec<CopyAtUrl>,
}

/// The session at one push URL.
struct CopyAtUrl {
    endpoint: Endpoint,
    refs: Vec<RefPush>,
}

impl Deletion {
    /// Fetches the session from each push URL that has it, so that the caller can describe it. One that is too
    /// damaged for that can still go.
    pub fn prepare(repo: &Repo, remote: &str, name: &Name) -> Result<Self> {
        let mut copies = Vec::new();
        for endpoint in Endpoint::for_push(repo, remote)? {
            let listed = transport::remote_refs(repo, &endpoint)?;
            if let Some(refs) = encrypted_refs(repo, &endpoint, &listed, name)? {
                copies.push(CopyAtUrl { endpoint, refs });
                continue;
            }
            if !listed.contains_key(&Address::local(name).session_ref()) {
                continue;
            }
            let mut refs = match fetch_from(repo, &endpoint, slice::from_ref(name)) {
                Ok(_) => fetched_refs(repo, remote, name)?,
                Err(error) if kind_of(&error) == ErrorKind::Damaged => {
                    listed_refs(&listed, remote, name)?
                }
                Err(error) => return Err(error),
            };
            // Our copy of the notes may have come from another URL.
            refs.retain(|deleted| listed.contains_key(&deleted.name));
            copies.push(CopyAtUrl { endpoint, refs });
        }
        if copies.is_empty() {
            bail!(no_such_session(remote, name));
        }
        Ok(Self {
            remote: remote.to_owned(),
            name: name.clone(),
            copies,
        })
    }

    /// Deletes the refs at the remote, and then our tracking copies of them.
    pub fn carry_out(self, repo: &Repo, hook: PrePushHook) -> Result<()> {
        for copy in &self.copies {
            Sender::new(repo, &copy.endpoint, hook).send(&copy.refs)?;
        }
        for deleted in self.copies.iter().flat_map(|copy| &copy.refs) {
            if let Some(opaque_name) = deleted.name.strip_prefix(ENCRYPTED) {
                refs::delete(
                    repo,
                    &format!("{}{opaque_name}", ciphertext_prefix(&self.remote)),
                )?;
            }
        }
        let copy = Address::at(&self.remote, &self.name)
            .tip(repo)
            .unwrap_or_default();
        queue::remember_at(repo, &self.remote, copy.as_slice())?;
        copies::plain_namesake(&self.remote, &self.name).drop_copy(repo)?;
        Address::at(&self.remote, &self.name).drop_copy(repo)
    }
}

/// The refs to delete if `name` is an encrypted session: its own, and those of a copy of it in plain text.
///
/// One that is refused as damaged goes by the name of the local session, or by its opaque name.
fn encrypted_refs(
    repo: &Repo,
    endpoint: &Endpoint,
    listed: &BTreeMap<String, ObjectId>,
    name: &Name,
) -> Result<Option<Vec<RefPush>>> {
    let ciphertexts = copies::listed_in(listed);
    if ciphertexts.is_empty() {
        return Ok(None);
    }
    let mut copies = Copies::download(repo, endpoint, &ciphertexts)?;
    let local = Address::local(name);
    let mut own_name = OpaqueName::parse(name.as_str());
    if let Ok(Some(tip)) = local.tip(repo) {
        own_name = Some(OpaqueName::of(&tip));
    }
    let own_name = own_name.filter(|own| ciphertexts.contains_key(own));
    let Some(opaque) = copies.named(name).or(own_name) else {
        if !listed.contains_key(&local.session_ref()) {
            bail!(
                copies
                    .unread()
                    .explain(no_such_session(&endpoint.remote, name))
            );
        }
        return Ok(None);
    };
    copies.add_plain(listed, slice::from_ref(name))?;
    copies.set_refs()?;

    let mut deletions = vec![deletion(opaque.remote_ref(), ciphertexts[&opaque])];
    if let Some(&plain) = listed.get(&local.session_ref())
        && let Ok(Some(tip)) = local.load(repo, plain)
        && OpaqueName::of(&tip) == opaque
    {
        deletions.extend(listed_refs(listed, &endpoint.remote, name)?);
    }
    Ok(Some(deletions))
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
fn listed_refs(
    listed: &BTreeMap<String, ObjectId>,
    remote: &str,
    name: &Name,
) -> Result<Vec<RefPush>> {
    let session = Address::local(name);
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
