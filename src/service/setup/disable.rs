//! `disable`: removing what `enable` installed. Checkpoints stay.

use std::borrow::Borrow;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::agents::resolve_all;
use super::enable::AgentSetup;
use crate::agents::install::{self, Operation};
use crate::agents::{AGENTS, Agent};
use crate::git::Repo;
use crate::service::repository::Repository;
use crate::sync::{clones, refspecs};

/// A request that names nothing disables everything, the global setting for clones included.
#[derive(Default)]
pub struct DisableRequest {
    /// The agents whose hooks to remove.
    pub agents: Vec<String>,
    /// The remote whose refspecs to remove.
    pub remote: Option<String>,
    pub clones: Option<Clones>,
}

/// Which of the global settings for clones to remove.
pub enum Clones {
    All,
    /// The one for this URL pattern.
    Pattern(String),
}

#[derive(Default, Serialize, JsonSchema)]
pub struct DisableReport {
    /// The agents whose settings changed.
    pub agents: Vec<AgentSetup>,
    /// The remotes whose refspecs changed.
    pub remotes: Vec<String>,
    /// The keys that were removed from the global git configuration.
    pub global_keys: Vec<String>,
}

/// `open` is called only if the request needs a repository, which the setting for clones does not.
pub fn disable<R: Borrow<Repository>>(
    open: impl FnOnce() -> Result<R>,
    request: DisableRequest,
) -> Result<DisableReport> {
    let agents = resolve_all(&request.agents)?;
    let mut report = DisableReport::default();
    if !agents.is_empty() || request.remote.is_some() {
        let repository = open()?;
        let repo = repository.borrow().repo();
        if !agents.is_empty() {
            report.agents = remove_hooks(repo, &agents)?;
        }
        if let Some(remote) = &request.remote {
            report.remotes = refspecs::disable_remotes(repo, Some(remote))?;
        }
    } else if request.clones.is_none() {
        // The includes of the first release go first, since they can keep the repository from being opened.
        let includes = clones::remove_includes(None)?;
        report = disable_everything(open()?.borrow().repo())?;
        report.global_keys.extend(includes);
        return Ok(report);
    }
    report.global_keys = match &request.clones {
        Some(Clones::All) => clones::disable(None)?,
        Some(Clones::Pattern(pattern)) => clones::disable(Some(pattern))?,
        None => Vec::new(),
    };
    Ok(report)
}

fn disable_everything(repo: &Repo) -> Result<DisableReport> {
    let mut report = DisableReport::default();
    if repo.has_workdir() {
        report.agents = remove_hooks(repo, AGENTS)?;
    }
    report.remotes = refspecs::disable_remotes(repo, None)?;
    report.global_keys = clones::disable(None)?;
    Ok(report)
}

fn remove_hooks(repo: &Repo, agents: &[&'static dyn Agent]) -> Result<Vec<AgentSetup>> {
    let mut setups = Vec::new();
    for change in install::apply(repo, agents, Operation::Remove)? {
        if !change.paths.is_empty() {
            setups.push(AgentSetup {
                agent: change.agent.name(),
                changed: change.paths,
                trust: None,
            });
        }
    }
    Ok(setups)
}
