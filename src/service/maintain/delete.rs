//! `delete`: removing a session here or at a remote, or one checkpoint.

use std::collections::HashSet;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::dropping::{self, Dropping, drop_checkpoints};
use super::links::{Cache, Outer};
use super::removal::{Removal, checkpoints_of};
use super::{search_index, size};
use crate::engine::{self, Access, Workspace, lfs};
use crate::git::Repo;
use crate::git::refs::{self, RefValue};
use crate::model::{Checkpoint, Error, ErrorKind, History, Name};
use crate::service::Repository;
use crate::store::rewrite::Bases;
use crate::store::{Address, Session};
use crate::sync;
use crate::sync::delete::Deletion;
use crate::sync::send::PrePushHook;
use crate::timeline::retention::Trigger;

#[derive(Clone, Default)]
pub struct DeleteRequest {
    /// A session's name deletes all of it. Any other selector deletes that one checkpoint.
    pub target: String,
    /// Delete the session at this remote, and keep it here.
    pub remote: Option<String>,
    /// Do not run the pre-push hook.
    pub no_verify: bool,
    pub dry_run: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct DeleteReport {
    #[serde(flatten)]
    pub removal: Removal,
    pub dry_run: bool,
}

pub fn delete(repository: &Repository, request: DeleteRequest) -> Result<DeleteReport> {
    let mut removal = match &request.remote {
        Some(remote) => delete_at_remote(repository.repo(), remote, &request),
        None => delete_here(&repository.workspace, &request),
    };
    if !request.dry_run {
        removal = search_index::clean_after(repository.repo(), removal);
    }
    let removal = removal?;
    if !request.dry_run {
        lfs::release(repository.repo());
    }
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
        if let Ok(Some(tip)) = Address::local(&name).tip(repo) {
            warn_if_named_from_outside(repo, &Vec::from_iter(repo.walk(&tip).flatten()));
        }
        if !request.dry_run {
            dropping::delete_session(&mut engine::begin(workspace)?, &name)?;
        }
        return Ok(removal);
    }
    let checkpoint = workspace.resolve(Some(&request.target))?;
    match &checkpoint.remote {
        Some(remote) => delete_copy(workspace, remote, &checkpoint, request),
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
    workspace: &Workspace,
    remote: &str,
    checkpoint: &Checkpoint,
    request: &DeleteRequest,
) -> Result<Removal> {
    let repo = workspace.repo();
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
        let links = dropping::links_of_session(repo, &address);
        address.drop_copy(repo)?;
        size::measure_again_later(repo);
        if !links.is_empty() {
            dropping::release_nested(&engine::begin(workspace)?, &links, Trigger::Command);
        }
    }
    Ok(removal)
}

fn delete_checkpoint(
    workspace: &Workspace,
    target: &Checkpoint,
    request: &DeleteRequest,
) -> Result<Removal> {
    let repo = workspace.repo();
    warn_if_named_from_outside(repo, std::slice::from_ref(target));
    if request.dry_run {
        let all = checkpoints_of(repo, &Session::read(repo, &target.session)?)?;
        return removal_of_one(repo, &all, target);
    }
    let transaction = engine::begin(workspace)?;
    let mut session = transaction.open_session(&target.session)?;
    let all = checkpoints_of(repo, &session)?;
    let removal = removal_of_one(repo, &all, target)?;
    let dropping = Dropping {
        all: &all,
        going: &HashSet::from([target.uid]),
        bases: Bases::Keep,
        trigger: Trigger::Command,
    };
    let links = drop_checkpoints(&transaction, &mut session, dropping)?;
    dropping::release_nested(&transaction, &links, Trigger::Command);
    Ok(removal)
}

fn removal_of_one(repo: &Repo, all: &[Checkpoint], target: &Checkpoint) -> Result<Removal> {
    let kept = all.iter().filter(|other| other.uid != target.uid).count();
    Removal::new(repo, &Address::of(target), &[target], kept)
}

/// The user has named what goes, so it goes even if an outer repository needs it.
fn warn_if_named_from_outside(repo: &Repo, going: &[Checkpoint]) {
    let named = Outer::new(Cache::Leave).named_among(repo, going);
    let named = named.unwrap_or_default();
    if let Some(needed) = going.iter().find(|going| named.contains(&going.uid)) {
        repo.observer.notice(&format!(
            "a checkpoint of the outer repository names {}, and cannot restore the files here without it",
            needed.id()
        ));
    }
}

fn delete_at_remote(repo: &Repo, remote: &str, request: &DeleteRequest) -> Result<Removal> {
    let remote = sync::remote::choose(repo, Some(remote))?;
    let target = request.target.as_str();
    let name = Name::session(target.strip_prefix(&format!("{remote}/")).unwrap_or(target))?;
    let deletion = Deletion::prepare(repo, &remote, &name)?;

    let mut removal = Removal::of_session(repo, &Address::at(&remote, &name))?;
    // The session stays here, so the copies at other remotes are no leftovers.
    removal.still_at.clear();
    if !request.dry_run {
        deletion.carry_out(repo, PrePushHook::unless(request.no_verify))?;
    }
    Ok(removal)
}
