//! What became of each agent's hooks. They never fail aloud, so this is where a dead one is seen.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{AGENTS, Agent, install};
use crate::git::Repo;
use crate::model::checkpoint::{now, rfc3339};
use crate::model::text::one_line;
use crate::platform::disk;

/// The log starts again past this size; the one before is kept.
const LOG_SIZE: u64 = 64 << 10;

#[derive(Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub at: String,
    pub event: String,
    pub error: Option<String>,
}

#[derive(Serialize)]
pub struct Health {
    pub agent: &'static str,
    pub installed: bool,
    pub last_success: Option<Outcome>,
    pub last_failure: Option<Outcome>,
}

impl Health {
    /// The failure, if nothing has succeeded since.
    pub fn failing(&self) -> Option<&Outcome> {
        let time = |outcome: &Outcome| crate::git::date::parse(&outcome.at).ok();
        self.last_failure.as_ref().filter(|failure| {
            self.last_success
                .as_ref()
                .is_none_or(|success| time(success) < time(failure))
        })
    }
}

pub fn log_path(repo: &Repo) -> PathBuf {
    repo.state_dir().join("hooks.log")
}

fn outcome_path(repo: &Repo, agent: &dyn Agent, failed: bool) -> PathBuf {
    repo.state_dir().join(format!(
        "hook-{}.{}",
        agent.name(),
        if failed { "failed" } else { "ok" }
    ))
}

pub fn record(
    repo: &Repo,
    agent: Option<&dyn Agent>,
    event: &str,
    error: Option<String>,
) -> Result<()> {
    let outcome = Outcome {
        at: rfc3339(now()),
        event: event.to_owned(),
        error: error.map(|error| one_line(&error, 600)),
    };
    disk::make_directories(&repo.state_dir())?;
    if let Some(error) = &outcome.error {
        let log = log_path(repo);
        if log.metadata().is_ok_and(|log| log.len() > LOG_SIZE) {
            disk::rename(&log, &log.with_extension("log.old"))?;
        }
        disk::append(
            &log,
            format!(
                "{} {} {event}: {error}\n",
                outcome.at,
                agent.map_or("unknown", Agent::name)
            )
            .as_bytes(),
        )?;
    }
    let Some(path) = agent.map(|agent| outcome_path(repo, agent, outcome.error.is_some())) else {
        return Ok(());
    };
    disk::replace_via(
        &disk::sibling(&path),
        &path,
        disk::ORDINARY,
        &serde_json::to_vec(&outcome)?,
        disk::Durability::Unflushed,
    )
}

/// The agents whose hooks are installed here, or have run.
pub fn report(repo: &Repo) -> Vec<Health> {
    let health = |agent: &'static dyn Agent| {
        let read = |failed| {
            serde_json::from_slice(&std::fs::read(outcome_path(repo, agent, failed)).ok()?).ok()
        };
        let installed = install::is_installed(repo, agent).unwrap_or(false);
        Health {
            agent: agent.name(),
            installed,
            last_success: read(false),
            last_failure: read(true),
        }
    };
    AGENTS
        .into_iter()
        .map(health)
        .filter(|one| one.installed || one.last_success.is_some() || one.last_failure.is_some())
        .collect()
}
