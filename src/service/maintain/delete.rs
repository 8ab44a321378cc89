//! `delete`: removing a session here or at a remote, or one checkpoint.

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::removal::{Removal, checkpoints_of};
use crate::engine::{self, Access, Workspace};
use crate::git::Repo;
use crate::git::refs::{self, RefValue};
use crate::model::{Checkpoint, Error, ErrorKind, Name};
use crate::service::Repository;
use crate::store::rewrite::{Bases, Rewrite, rewrite};
use crate::store::{Address, Session};
use crate::sync;

#[derive(Clone, Default)]
pub struct DeleteRequest {
    /// A session's name deletes all of it. Any other selector deletes that one checkpoint.
    pub target: String,
    /// Delete the session at this remote, and keep it here.
    pub remote: Option<String>,
    pub dry_run: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct DeleteReport {
    #[serde(flatten)]
    pub removal: Removal,
    pub dry_run: bool,
}

pub fn delete(repository: &Repository, request: DeleteRequest) -> Result<DeleteReport> {
    let removal = match &request.remote {
        Some(remote) => delete_at_remote(repository.repo(), remote, &request)?,
        None => delete_here(&repository.workspace, &request)?,
    };
    Ok(DeleteReport {
        removal,
        dry_run: request.dry_run,
    })
}

fn delete_here(workspace: &Workspace, request: &DeleteRequest) -> Result<Removal> {
    let repo = workspace.repo();
    if let Ok(name) = Name::session(&request.target)
        && has_refs_of_ours(repo, &Address::local(&name))?
    {
        let removal = Removal::of_session(repo, &Address::local(&name))?;
        if !request.dry_run {
            engine::begin(workspace)?.delete_session(&name)?;
        }
        return Ok(removal);
    }
    let checkpoint = workspace.resolve(Some(&request.target))?;
    match &checkpoint.remote {
        Some(remote) => delete_copy(repo, remote, &checkpoint, request),
        None => delete_checkpoint(workspace, &checkpoint, request),
    }
}

/// A session that is too damaged to read can still be deleted, and so can notes that have lost their session.
fn has_refs_of_ours(repo: &Repo, address: &Address) -> Result<bool> {
    let has_session_ref = refs::value(repo, &address.session_ref())? != RefValue::Absent;
    if has_session_ref {
        let is_of_another_tool = matches!(address.tip(repo), Ok(None));
        return Ok(!is_of_another_tool);
    }
    Ok(refs::value(repo, &address.notes_ref())? != RefValue::Absent)
}

/// Deletes our copy of a remote's session. It can only go whole.
fn delete_copy(
    repo: &Repo,
    remote: &str,
    checkpoint: &Checkpoint,
    request: &DeleteRequest,
) -> Result<Removal> {
    let address = Address::of(checkpoint);
    if request.target != address.to_string() {
        let message = format!("{} is a copy of what {remote} has", checkpoint.id());
        bail!(Error::new(ErrorKind::Unsupported, message).hint(format!(
            "'git checkpoint delete {} --remote {remote}' deletes the session there",
            checkpoint.session
        )));
    }
    let removal = Removal::of_session(repo, &address)?;
    if !request.dry_run {
        address.drop_copy(repo)?;
    }
    Ok(removal)
}

fn delete_checkpoint(
    workspace: &Workspace,
    target: &Checkpoint,
    request: &DeleteRequest,
) -> Result<Removal> {
    let repo = workspace.repo();
    let removal = |kept| Removal::new(repo, &Address::of(target), vec![target.id()], kept);
    if request.dry_run {
        let all = checkpoints_of(repo, &Session::read(repo, &target.session)?)?;
        return removal(all_but(&all, target).len());
    }
    let transaction = engine::begin(workspace)?;
    let mut session = transaction.open_session(&target.session)?;
    let all = checkpoints_of(repo, &session)?;
    let survivors = all_but(&all, target);
    let changes = Rewrite {
        all: &all,
        survivors: &survivors,
        bases: Bases::Keep,
        amend: None,
    };
    rewrite(transaction.objects(), &mut session, changes)?;
    removal(survivors.len())
}

fn all_but<'a>(all: &'a [Checkpoint], target: &Checkpoint) -> Vec<&'a Checkpoint> {
    all.iter().filter(|other| other.uid != target.uid).collect()
}

fn delete_at_remote(repo: &Repo, remote: &str, request: &DeleteRequest) -> Result<Removal> {
    let remote = sync::remote::choose(repo, Some(remote))?;
    let target = request.target.as_str();
    let name = Name::session(target.strip_prefix(&format!("{remote}/")).unwrap_or(target))?;
    sync::fetch::fetch_refs(repo, &remote, std::slice::from_ref(&name))?;

    let copy = Address::at(&remote, &name);
    if matches!(copy.tip(repo), Ok(None)) {
        let ref_name = Address::local(&name).session_ref();
        let message = format!("{ref_name} at {remote} belongs to another tool");
        bail!(Error::new(ErrorKind::Unsupported, message).hint("remove it with that tool"));
    }
    let mut removal = Removal::of_session(repo, &copy)?;
    // The session stays here, so the copies at other remotes are no leftovers.
    removal.still_at.clear();
    if !request.dry_run {
        sync::delete::at_remote(repo, &remote, &name)?;
    }
    Ok(removal)
}
