//! `disable`: removing what `enable` installed. Checkpoints stay.

use std::borrow::Borrow;
use std::cmp::Reverse;
use std::collections::HashSet;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::agents::resolve_all;
use super::caller::rooted_at_home;
use super::enable::{AgentSetup, HookOptions};
use super::sharing;
use crate::agents::AGENTS;
use crate::agents::install::wanted::{self, Asked};
use crate::agents::install::{self, AgentChanges, Operation, Owner, inspect, put_back};
use crate::platform;
use crate::service::repository::Repository;
use crate::sync::{clones, refspecs};

/// A request that names nothing disables all of this repository, and the global setting for clones.
#[derive(Default)]
pub struct DisableRequest {
    /// The agents whose hooks to remove.
    pub agents: Vec<String>,
    /// The remote whose refspecs to remove.
    pub remote: Option<String>,
    pub clones: Option<Clones>,
    /// Push plain text again. Only this turns encryption off.
    pub encrypt: bool,
    /// Stop pushing in the background.
    pub sync: bool,
    pub hooks: HookOptions,
}

/// Which of the global settings for clones to remove.
pub enum Clones {
    All,
    /// The one for this URL pattern.
    Pattern(String),
}

#[derive(Default, Serialize, JsonSchema)]
pub struct DisableReport {
    pub dry_run: bool,
    /// The agents whose settings changed.
    pub agents: Vec<AgentSetup>,
    /// The remotes whose refspecs changed.
    pub remotes: Vec<String>,
    /// The keys that were removed from the global git configuration.
    pub global_keys: Vec<String>,
    /// The keys of the repository's configuration that were switched off.
    pub settings: Vec<&'static str>,
    /// The agents that were to be disabled in this project, and whose hooks in the user's settings still apply.
    pub still_global: Vec<&'static str>,
}

/// `open` is called only if the request needs a repository, which the user's own settings do not.
pub fn disable<R: Borrow<Repository>>(
    open: impl FnOnce() -> Result<R>,
    request: DisableRequest,
) -> Result<DisableReport> {
    resolve_all(&request.agents)?;
    let options = request.hooks;
    let mut report = DisableReport {
        dry_run: options.dry_run,
        ..DisableReport::default()
    };
    let is_for_remotes = request.remote.is_some() || request.encrypt || request.sync;
    let names_nothing = request.agents.is_empty() && request.clones.is_none() && !is_for_remotes;
    let is_everything = names_nothing && !options.global && !options.dry_run;
    let in_project = !options.global && (names_nothing || !request.agents.is_empty());
    if is_everything {
        // The includes of the first release go first, since they can keep the repository from being opened.
        report.global_keys = clones::remove_includes(None)?;
    }
    if options.global {
        remove_hooks(Owner::User, &request, &mut report)?;
    }
    if in_project || is_for_remotes {
        let repository = open()?;
        let repo = repository.borrow().repo();
        if in_project && (repo.has_workdir() || !names_nothing) {
            repo.workdir()?;
            remove_hooks(Owner::Project(repo), &request, &mut report)?;
        }
        if is_everything || request.sync {
            report.settings.extend(sharing::disable_sync(repo)?);
        }
        if request.encrypt {
            report.settings.extend(sharing::disable_encryption(repo)?);
        }
        if is_everything || request.remote.is_some() {
            report.remotes = refspecs::disable_remotes(repo, request.remote.as_deref())?;
        }
    }
    let removed = match &request.clones {
        Some(Clones::Pattern(pattern)) => clones::disable(Some(pattern))?,
        Some(Clones::All) => clones::disable(None)?,
        None if is_everything => clones::disable(None)?,
        None => Vec::new(),
    };
    report.global_keys.splice(..0, removed);
    Ok(report)
}

fn remove_hooks(owner: Owner, request: &DisableRequest, report: &mut DisableReport) -> Result<()> {
    let mut agents = resolve_all(&request.agents)?;
    let mut asked = Asked::Named;
    if agents.is_empty() {
        agents = AGENTS.to_vec();
        asked = Asked::All;
    }
    let job = request.hooks.job(owner, Operation::Remove);
    if let Owner::Project(repo) = owner {
        // At the root of the home directory, the project's settings are the user's own.
        if platform::is_home(repo.root()) && agents.iter().any(|agent| inspect::is_global(*agent)) {
            bail!(
                rooted_at_home().hint(
                    "'git checkpoint disable --global' removes the hooks in your own settings"
                )
            );
        }
        let global = agents.iter().filter(|agent| inspect::is_global(**agent));
        report.still_global = global.map(|agent| agent.name()).collect();
    }
    let all = install::apply(&job, &agents)?;
    for changes in without_bystanders(all) {
        report.agents.push(AgentSetup {
            switched_off: None,
            agent: changes.agent.name(),
            changed: changes.paths,
            skipped: Vec::new(),
            enabled: false,
            trust: None,
        });
    }
    if job.dry_run {
        return Ok(());
    }
    if let Owner::Project(repo) = owner {
        put_back::remember(repo);
    }
    wanted::record_disabled(owner, &agents, asked)
}

/// Several agents read one skill file, so its removal does not show that each of them was enabled.
fn without_bystanders(mut all: Vec<AgentChanges>) -> Vec<AgentChanges> {
    // Those with the most files come first, and they have hooks of their own.
    let mut by_size: Vec<&AgentChanges> = all.iter().collect();
    by_size.sort_by_key(|changes| Reverse(changes.paths.len()));
    let mut named = HashSet::new();
    let mut enabled = HashSet::new();
    for changes in by_size {
        for path in &changes.paths {
            if named.insert(path) {
                enabled.insert(changes.agent.name());
            }
        }
    }
    all.retain(|changes| enabled.contains(changes.agent.name()));
    all
}
