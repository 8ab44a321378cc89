//! `delete`: removing sessions here or at a remote, or single checkpoints.

use std::collections::HashSet;

use anyhow::{Context, Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::dropping::{self, Dropping, drop_checkpoints};
use super::links::{Cache, Outer};
use super::merged::merged_sessions;
use super::removal::{Removal, checkpoints_of};
use super::{search_index, size};
use crate::engine::{self, Access, Workspace, lfs};
use crate::git::Repo;
use crate::git::refs::{self, RefValue};
use crate::model::error::kind_of;
use crate::model::text::{listing, one_line};
use crate::model::{Checkpoint, Error, ErrorKind, History, Name};
use crate::service::Repository;
use crate::store::rewrite::Bases;
use crate::store::{Address, Session, abbreviation};
use crate::sync;
use crate::sync::delete::Deletion;
use crate::sync::send::PrePushHook;
use crate::timeline::retention::Trigger;

/// How much of the user's text an error repeats.
const QUOTED_LENGTH: usize = 80;
const MAX_LISTED: usize = 10;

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

/// What `delete` has done, when it was given several sessions or `--merged`.
#[derive(Serialize, JsonSchema)]
pub struct DeleteSeveralReport {
    pub sessions: Vec<Removal>,
    pub dry_run: bool,
}

/// How a session may be named.
#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    /// Only by its whole name. A script that deletes `job-1` twice must not delete `job-10` the second time.
    Whole,
    /// By its title or a unique prefix too. It is for when a person will confirm the plan.
    Short,
}

/// All that is to go. Every name has been looked up, so one that is wrong stops the command before any change.
pub struct Plan {
    targets: Vec<Target>,
    /// What each target would remove.
    pub removals: Vec<Removal>,
}

enum Target {
    Session(Name),
    /// The session with this newest checkpoint, provided that it has not gone on since.
    Merged(Checkpoint),
    /// Our copy of a remote's session.
    Copy(Address),
    Checkpoint(Checkpoint),
    AtRemote(Deletion),
}

impl Target {
    /// Returns what has gone. That is `planned`, unless it is one checkpoint, of which others may have gone first.
    fn remove(self, workspace: &Workspace, planned: Removal, hook: PrePushHook) -> Result<Removal> {
        match self {
            Self::Session(name) => dropping::delete_session(&mut engine::begin(workspace)?, &name)?,
            Self::Merged(tip) => delete_merged(workspace, &tip)?,
            Self::Copy(address) => delete_copy(workspace, &address)?,
            Self::Checkpoint(checkpoint) => return delete_checkpoint(workspace, &checkpoint),
            Self::AtRemote(deletion) => deletion.carry_out(workspace.repo(), hook)?,
        }
        Ok(planned)
    }
}

pub fn delete(repository: &Repository, request: DeleteRequest) -> Result<DeleteReport> {
    let targets = [request.target];
    let plan = Plan::named(
        repository,
        &targets,
        request.remote.as_deref(),
        Naming::Whole,
    )?;
    let mut removals = if request.dry_run {
        plan.removals
    } else {
        plan.carry_out(repository, request.no_verify)?
    };
    Ok(DeleteReport {
        removal: removals.pop().context("nothing was deleted")?,
        dry_run: request.dry_run,
    })
}

impl Plan {
    /// Each of `texts` is a session or a checkpoint. With `remote`, each is a session there.
    pub fn named(
        repository: &Repository,
        texts: &[String],
        remote: Option<&str>,
        naming: Naming,
    ) -> Result<Self> {
        let workspace = &repository.workspace;
        let mut plan = Self::empty();
        for text in texts {
            match remote {
                Some(remote) => plan.add_at_remote(workspace.repo(), remote, text, naming)?,
                None => plan.add_here(workspace, text, naming)?,
            }
        }
        Ok(plan)
    }

    /// The sessions whose changes are all in HEAD's history, except those that are current or running.
    pub fn merged(repository: &Repository) -> Result<Self> {
        let repo = repository.repo();
        let mut plan = Self::empty();
        for tip in merged_sessions(&repository.workspace)? {
            let removal = removal_of_session(repo, &tip.session)?;
            plan.add(Target::Merged(tip), removal);
        }
        Ok(plan)
    }

    fn empty() -> Self {
        Self {
            targets: Vec::new(),
            removals: Vec::new(),
        }
    }

    /// What has been named twice goes once.
    fn add(&mut self, target: Target, removal: Removal) {
        let is_same =
            |other: &Removal| other.session == removal.session && other.removed == removal.removed;
        if !self.removals.iter().any(is_same) {
            self.targets.push(target);
            self.removals.push(removal);
        }
    }

    fn add_here(&mut self, workspace: &Workspace, text: &str, naming: Naming) -> Result<()> {
        let repo = workspace.repo();
        if let Ok(name) = Name::session(text)
            && has_refs_of_ours(repo, &Address::local(&name))?
        {
            let removal = removal_of_session(repo, &name)?;
            self.add(Target::Session(name), removal);
            return Ok(());
        }
        let checkpoint = match workspace.resolve_exactly(text) {
            Err(error) if kind_of(&error) == ErrorKind::NotFound => {
                let whole = workspace.spell_out(text)?.ok_or(error)?;
                check_naming(naming, text, &whole)?;
                return self.add_here(workspace, &whole, Naming::Whole);
            }
            result => result?,
        };
        if let Some(remote) = &checkpoint.remote {
            let address = whole_copy(remote, &checkpoint, text)?;
            let removal = Removal::of_session(repo, &address)?;
            self.add(Target::Copy(address), removal);
            return Ok(());
        }
        warn_if_named_from_outside(repo, std::slice::from_ref(&checkpoint));
        let all = checkpoints_of(repo, &Session::read(repo, &checkpoint.session)?)?;
        let removal = removal_of_one(repo, &all, &checkpoint)?;
        self.add(Target::Checkpoint(checkpoint), removal);
        Ok(())
    }

    fn add_at_remote(
        &mut self,
        repo: &Repo,
        remote: &str,
        text: &str,
        naming: Naming,
    ) -> Result<()> {
        let remote = sync::remote::choose(repo, Some(remote))?;
        let typed = text.strip_prefix(&format!("{remote}/")).unwrap_or(text);
        let name = Name::session(typed)?;
        // The remote is asked first, since it may have a session of just that name that was never fetched.
        let deletion = match Deletion::prepare(repo, &remote, &name) {
            Err(error) if kind_of(&error) == ErrorKind::NotFound => {
                let whole = abbreviation::full_name(repo, &format!("{remote}/{typed}"))?;
                let whole = whole.ok_or(error)?;
                check_naming(naming, text, &whole)?;
                return self.add_at_remote(repo, &remote, &whole, Naming::Whole);
            }
            result => result?,
        };
        let mut removal = Removal::of_session(repo, &Address::at(&remote, &name))?;
        // The session stays here, so the copies at other remotes are no leftovers.
        removal.still_at.clear();
        self.add(Target::AtRemote(deletion), removal);
        Ok(())
    }

    /// With `no_verify`, the pre-push hook does not run.
    pub fn carry_out(self, repository: &Repository, no_verify: bool) -> Result<Vec<Removal>> {
        let repo = repository.repo();
        let removals = self.remove_each(&repository.workspace, no_verify);
        let removals = search_index::clean_after(repo, removals)?;
        lfs::release(repo);
        Ok(removals)
    }

    fn remove_each(self, workspace: &Workspace, no_verify: bool) -> Result<Vec<Removal>> {
        let repo = workspace.repo();
        let mut done: Vec<Removal> = Vec::new();
        for (target, planned) in self.targets.into_iter().zip(self.removals) {
            let is_gone =
                |earlier: &Removal| earlier.session == planned.session && earlier.kept == 0;
            if done.iter().any(is_gone) {
                continue;
            }
            let removed = target.remove(workspace, planned, PrePushHook::unless(no_verify));
            if removed.is_err() && !done.is_empty() {
                let sessions = listing(done.iter().map(|removal| &removal.session), MAX_LISTED);
                repo.observer
                    .notice(&format!("deleting stopped after {sessions}"));
            }
            done.push(removed?);
        }
        Ok(done)
    }
}

fn check_naming(naming: Naming, typed: &str, whole: &str) -> Result<()> {
    if naming == Naming::Short {
        return Ok(());
    }
    let typed = one_line(typed, QUOTED_LENGTH);
    let message = format!("nothing has the whole name '{typed}'");
    let hint = format!("a title or a prefix deletes only after asking; did you mean '{whole}'?");
    bail!(Error::new(ErrorKind::NotFound, message).hint(hint))
}

fn removal_of_session(repo: &Repo, name: &Name) -> Result<Removal> {
    let address = Address::local(name);
    if let Ok(Some(tip)) = address.tip(repo) {
        warn_if_named_from_outside(repo, &Vec::from_iter(repo.walk(&tip).flatten()));
    }
    Removal::of_session(repo, &address)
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

/// Our copy of a remote's session can only go whole, so `text` must have named all of it.
fn whole_copy(remote: &str, checkpoint: &Checkpoint, text: &str) -> Result<Address> {
    let address = Address::of(checkpoint);
    if text != address.to_string() {
        let message = format!("{} is a copy of what {remote} has", checkpoint.id());
        bail!(Error::new(ErrorKind::Unsupported, message).hint(format!(
            "'git checkpoint delete {} --remote {remote}' deletes the session there",
            checkpoint.session
        )));
    }
    Ok(address)
}

fn delete_copy(workspace: &Workspace, address: &Address) -> Result<()> {
    let repo = workspace.repo();
    let links = dropping::links_of_session(repo, address);
    address.drop_copy(repo)?;
    size::measure_again_later(repo);
    if !links.is_empty() {
        dropping::release_nested(&engine::begin(workspace)?, &links, Trigger::Command);
    }
    Ok(())
}

/// The user may have taken a while to answer, and an agent may have gone on in the session meanwhile.
fn delete_merged(workspace: &Workspace, tip: &Checkpoint) -> Result<()> {
    let mut transaction = engine::begin(workspace)?;
    let newest = Address::of(tip).tip(workspace.repo())?;
    if newest.is_none_or(|newest| newest.commit != tip.commit) {
        let message = format!("the session {} has just changed", tip.session);
        bail!(Error::new(ErrorKind::Busy, message).hint("run the command again"));
    }
    dropping::delete_session(&mut transaction, &tip.session)
}

fn delete_checkpoint(workspace: &Workspace, target: &Checkpoint) -> Result<Removal> {
    let repo = workspace.repo();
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
