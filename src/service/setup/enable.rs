//! `enable`: installing the agents' hooks, and making plain git carry checkpoints.

use std::borrow::Borrow;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::agents::{names, resolve_all};
use crate::agents::install::{self, Operation};
use crate::agents::{AGENTS, Agent};
use crate::git::Repo;
use crate::model::{Error, ErrorKind};
use crate::platform;
use crate::service::repository::Repository;
use crate::settings;
use crate::sync::{self, clones, refspecs};

/// A request that names nothing enables the agents that are on this machine.
#[derive(Default)]
pub struct EnableRequest {
    /// The agents whose hooks to install.
    pub agents: Vec<String>,
    /// The remote whose checkpoints plain `git fetch` is to bring.
    pub remote: Option<String>,
    /// A pattern of the URLs for which plain `git clone` is to bring checkpoints.
    pub clones: Option<String>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct EnableReport {
    pub agents: Vec<AgentSetup>,
    /// The remotes whose refspecs changed.
    pub remotes: Vec<String>,
    /// The keys of the global git configuration that changed.
    pub global_keys: Vec<String>,
    /// The requested remote, whether or not it changed.
    #[serde(skip)]
    pub remote: Option<String>,
    /// The requested setting for clones, whether or not it changed.
    #[serde(skip)]
    pub clones: Option<ClonesSetup>,
}

/// What was done to one agent's settings.
#[derive(Serialize, JsonSchema)]
pub struct AgentSetup {
    pub agent: &'static str,
    /// The settings files that changed.
    pub changed: Vec<&'static str>,
    /// What the agent asks the user before it runs the hooks.
    pub trust: Option<&'static str>,
}

pub struct ClonesSetup {
    pub pattern: String,
    /// The hook that git copies into each new repository.
    pub hook: PathBuf,
    /// Whether the setting of the first release was replaced, on which existing clones may have relied.
    pub replaced_includes: bool,
}

/// `open` is called only if the request needs a repository, which the setting for clones does not.
pub fn enable<R: Borrow<Repository>>(
    open: impl FnOnce() -> Result<R>,
    request: EnableRequest,
) -> Result<EnableReport> {
    let mut report = EnableReport::default();
    let only_clones =
        request.clones.is_some() && request.agents.is_empty() && request.remote.is_none();
    if !only_clones {
        let repository = open()?;
        enable_in_repository(repository.borrow().repo(), &request, &mut report)?;
    }
    if let Some(pattern) = &request.clones {
        enable_clones(pattern, &mut report)?;
    }
    Ok(report)
}

fn enable_in_repository(
    repo: &Repo,
    request: &EnableRequest,
    report: &mut EnableReport,
) -> Result<()> {
    let mut agents = resolve_all(&request.agents)?;
    if let Some(remote) = &request.remote {
        // An unknown remote is refused before any file is written.
        let remote = sync::remote::choose(repo, Some(remote))?;
        refspecs::check_has_own_refspec(repo, &remote)?;
        report.remote = Some(remote);
    } else if agents.is_empty() {
        // A missing working tree is the more useful error.
        repo.workdir()?;
        agents = agents_on_this_machine()?;
    }
    if !agents.is_empty() {
        report.agents = install_hooks(repo, &agents)?;
    }
    if let Some(remote) = &report.remote
        && refspecs::enable_remote(repo, remote)?
    {
        report.remotes.push(remote.clone());
    }
    Ok(())
}

fn agents_on_this_machine() -> Result<Vec<&'static dyn Agent>> {
    let mut agents = AGENTS.to_vec();
    agents.retain(|agent| install::is_on_this_machine(*agent));
    if agents.is_empty() {
        let message = "no supported agent was found on this machine";
        bail!(
            Error::new(ErrorKind::NotFound, message)
                .hint(format!("name one with --agent: {}", names().join(", ")))
                .hint("for any other program, use 'git checkpoint run -- COMMAND'")
        );
    }
    Ok(agents)
}

fn install_hooks(repo: &Repo, agents: &[&'static dyn Agent]) -> Result<Vec<AgentSetup>> {
    let changes = install::apply(repo, agents, Operation::Install)?;
    if !platform::is_installed("git-checkpoint") {
        repo.observer
            .notice("git-checkpoint is not on PATH, and the hooks do nothing until it is");
    }
    let setups = changes.into_iter().map(|change| AgentSetup {
        agent: change.agent.name(),
        changed: change.paths,
        trust: change.agent.trust_step(),
    });
    Ok(setups.collect())
}

fn enable_clones(pattern: &str, report: &mut EnableReport) -> Result<()> {
    let enabled = clones::enable(pattern)?;
    report.global_keys = enabled.changed_keys;
    report.clones = Some(ClonesSetup {
        pattern: pattern.to_owned(),
        hook: enabled.hook,
        replaced_includes: enabled.replaced_includes,
    });
    Ok(())
}

/// What the hook of `enable --clones` does in a new repository: enable each remote that matches, and fetch from it.
pub fn enable_new_clone(repository: &Repository) -> Result<()> {
    let repo = repository.repo();
    for remote in clones::matching_remotes(repo, &settings::CLONES.get(repo)?) {
        let may_enable = refspecs::check_has_own_refspec(repo, &remote).is_ok();
        if may_enable && refspecs::enable_remote(repo, &remote)? {
            sync::fetch::fetch_refs(repo, &remote, &[])
                .context("the new clone has no checkpoints yet")?;
        }
    }
    Ok(())
}
