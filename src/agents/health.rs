//! How each agent's hooks last ended. A hook always exits with 0, so `status` and `doctor` go by this.

use std::fs;
use std::path::Path;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use time::OffsetDateTime;

use super::agent::Agent;
use crate::git::{Repo, date};
use crate::model::checkpoint::{now, rfc3339};
use crate::platform::disk;
use crate::secrets::Redactor;

/// Past this many bytes the log is rotated. One older log is kept.
const MAX_LOG_SIZE: u64 = 64 << 10;
const MAX_ERROR_LENGTH: usize = 600;

/// One run of a hook.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct HookRun {
    /// When it ended, in RFC 3339.
    pub at: String,
    /// The agent's name for the event.
    pub event: String,
    /// Why it failed, if it did.
    pub error: Option<String>,
    /// What may mend it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

/// Why a hook has failed. It is not redacted yet.
pub struct Failure {
    pub error: String,
    pub hint: Option<String>,
}

impl HookRun {
    /// `None` if the record is damaged.
    pub fn time(&self) -> Option<OffsetDateTime> {
        date::parse(&self.at).ok()
    }
}

pub fn last_success(repo: &Repo, agent: &dyn Agent) -> Option<HookRun> {
    read_run(&repo.paths().last_hook_success(agent.name()))
}

pub fn last_failure(repo: &Repo, agent: &dyn Agent) -> Option<HookRun> {
    read_run(&repo.paths().last_hook_failure(agent.name()))
}

fn read_run(path: &Path) -> Option<HookRun> {
    let json = fs::read(path).ok()?;
    serde_json::from_slice(&json).ok()
}

/// The last failure, if no hook has succeeded since.
pub fn failing(repo: &Repo, agent: &dyn Agent) -> Option<HookRun> {
    let failure = last_failure(repo, agent)?;
    let success = last_success(repo, agent);
    if success.is_some_and(|success| success.time() >= failure.time()) {
        return None;
    }
    Some(failure)
}

/// When any hook of the agent last ended in this worktree.
pub fn last_run(repo: &Repo, agent: &dyn Agent) -> Option<OffsetDateTime> {
    let runs = [last_success(repo, agent), last_failure(repo, agent)];
    runs.iter().flatten().filter_map(HookRun::time).max()
}

/// An error may quote the payload. It may also be that the user's own patterns are invalid, or cannot be read.
pub fn redacted(repo: Option<&Repo>, error: &str) -> String {
    let configured = repo.and_then(|repo| Redactor::always(repo).ok());
    let redactor = configured.unwrap_or_else(Redactor::built_in);
    redactor.text(error).one_line(MAX_ERROR_LENGTH).into_inner()
}

/// Records that a hook has ended. `agent` is `None` if the hook was called with an unknown name.
pub fn record(
    repo: &Repo,
    agent: Option<&dyn Agent>,
    event: &str,
    failure: Option<&Failure>,
) -> Result<()> {
    let hint = failure.and_then(|failure| failure.hint.as_deref());
    let run = HookRun {
        at: rfc3339(now()),
        event: event.to_owned(),
        error: failure.map(|failure| redacted(Some(repo), &failure.error)),
        hint: hint.map(|hint| redacted(Some(repo), hint)),
    };
    let paths = repo.paths();
    disk::make_directories(&paths.directory())?;
    if let Some(error) = &run.error {
        let name = agent.map_or("unknown", Agent::name);
        let line = format!("{} {name} {event}: {error}\n", run.at);
        append_to_log(repo, &line)?;
    }
    let Some(agent) = agent else {
        return Ok(());
    };
    let path = if run.error.is_some() {
        paths.last_hook_failure(agent.name())
    } else {
        paths.last_hook_success(agent.name())
    };
    let json = serde_json::to_vec(&run)?;
    disk::replace(&path, disk::ORDINARY, &json, disk::Durability::Unflushed)
}

fn append_to_log(repo: &Repo, line: &str) -> Result<()> {
    let log = &repo.paths().hook_log();
    if log.metadata().is_ok_and(|file| file.len() > MAX_LOG_SIZE) {
        disk::rename(log, &repo.paths().older_hook_log())?;
    }
    disk::append(log, line.as_bytes())
}
