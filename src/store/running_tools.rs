//! The agents' tools that have started in this worktree, and whose work is not saved yet.
//!
//! Each tool has a file of its own, so that hooks need no lock for it: one that gives up on a lock still leaves its
//! record. Nothing here is flushed. If a record is lost, the hook after the tool still gives the step to the agent.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use time::{Duration, OffsetDateTime};

use super::state::State;
use crate::git::Repo;
use crate::model::checkpoint::now;
use crate::model::note::AgentSession;
use crate::model::{Name, RepoPath};
use crate::platform::disk::{self, Durability};

const TOOL_EXTENSION: &str = "tool";
const OVERLAP_EXTENSION: &str = "overlap";
/// No hook says that an agent was killed, so after this long its tool is no longer taken to be at work.
const LONGEST_RUN: Duration = Duration::HOUR;

#[derive(Clone, Serialize, Deserialize)]
pub struct RunningTool {
    /// It names the record's file. Calls that an agent does not tell apart have the same text before the last `-`.
    pub key: String,
    pub name: String,
    pub owner: AgentSession,
    pub subagent: Option<String>,
    /// In microseconds since 1970.
    pub started_at: i64,
    /// The files that it can write. `None` if it may write anything.
    pub writes_only: Option<Vec<RepoPath>>,
    /// The hook after it has run, and could not save what it changed.
    pub has_ended: bool,
}

impl RunningTool {
    pub fn started(&self) -> OffsetDateTime {
        OffsetDateTime::UNIX_EPOCH.saturating_add(Duration::microseconds(self.started_at))
    }

    pub fn may_write(&self) -> bool {
        self.writes_only
            .as_ref()
            .is_none_or(|files| !files.is_empty())
    }

    /// It may also have been denied or interrupted, since no hook tells of that.
    pub fn may_be_running(&self) -> bool {
        !self.has_ended && self.is_recent()
    }

    pub fn is_recent(&self) -> bool {
        now() - self.started() < LONGEST_RUN
    }

    fn path(&self, repo: &Repo) -> PathBuf {
        let directory = repo.paths().running_tools_of(&self.owner.session);
        directory.join(format!("{}.{TOOL_EXTENSION}", self.key))
    }
}

/// Every tool of the session that has a record, oldest first.
pub fn recorded(repo: &Repo, session: &Name) -> Vec<RunningTool> {
    let directory = repo.paths().running_tools_of(session);
    let mut tools: Vec<RunningTool> = read_all(&directory, TOOL_EXTENSION);
    tools.sort_by_key(|tool| tool.started_at);
    tools
}

/// The tools of the session that unsaved changes may come from, oldest first.
///
/// A restore has saved the work of those that started before it. What changes after Esc and `undo` is the user's.
pub fn unfinished(repo: &Repo, session: &Name) -> Vec<RunningTool> {
    let mut tools = recorded(repo, session);
    keep_unsaved(repo, &mut tools);
    tools
}

/// The tools of every session that have a record.
pub fn in_worktree(repo: &Repo) -> Vec<RunningTool> {
    let directories = entries_of(&repo.paths().running_tools());
    directories
        .iter()
        .flat_map(|directory| read_all(directory, TOOL_EXTENSION))
        .collect()
}

/// The other sessions whose tools may be writing now.
pub fn others_at_work(repo: &Repo, session: &Name) -> Vec<AgentSession> {
    let mut tools = in_worktree(repo);
    tools
        .retain(|tool| tool.owner.session != *session && tool.may_be_running() && tool.may_write());
    keep_unsaved(repo, &mut tools);
    let mut others: Vec<AgentSession> = tools.into_iter().map(|tool| tool.owner).collect();
    others.dedup();
    others
}

fn keep_unsaved(repo: &Repo, tools: &mut Vec<RunningTool>) {
    if !tools.is_empty() {
        let restored_at = State::load(repo).unwrap_or_default().restored_at;
        tools.retain(|tool| tool.may_write() && tool.started_at > restored_at);
    }
}

/// Records that a tool starts, and that it overlaps the tools that other sessions are running.
pub fn start(repo: &Repo, tool: &RunningTool) -> Result<()> {
    // The record comes first, so that of two tools that start at once, at least one sees the other.
    save(repo, tool)?;
    if !tool.may_write() {
        return Ok(());
    }
    for other in others_at_work(repo, &tool.owner.session) {
        write(&overlap_path(repo, &tool.owner, &other), &other)?;
        write(&overlap_path(repo, &other, &tool.owner), &tool.owner)?;
    }
    Ok(())
}

pub fn save(repo: &Repo, tool: &RunningTool) -> Result<()> {
    write(&tool.path(repo), tool)
}

/// Removes the records of `tools`, which are the session's. Its overlaps go with the last that may write.
pub fn remove(repo: &Repo, session: &Name, tools: &[RunningTool]) -> Result<()> {
    if tools.is_empty() {
        return Ok(());
    }
    for tool in tools {
        disk::remove(&tool.path(repo))?;
    }
    if recorded(repo, session).iter().any(RunningTool::may_write) {
        return Ok(());
    }
    let directory = repo.paths().running_tools_of(session);
    for path in files_in(&directory, OVERLAP_EXTENSION) {
        disk::remove(&path)?;
    }
    Ok(())
}

/// Removes the session's directory if it is empty. Call it only when no tool of the session can be starting.
pub fn tidy(repo: &Repo, session: &Name) {
    let directory = repo.paths().running_tools_of(session);
    if directory.exists() && entries_of(&directory).is_empty() {
        // An empty directory does no harm.
        let _ = disk::remove_directory(&directory);
    }
}

/// The other sessions that have run a tool at the same time as one of this session's present tools.
pub fn overlaps(repo: &Repo, session: &Name) -> Vec<AgentSession> {
    read_all(&repo.paths().running_tools_of(session), OVERLAP_EXTENSION)
}

/// Whether the agent calls a hook before its tools. Its settings do not tell: it may not trust that hook yet.
pub fn are_announced(repo: &Repo, agent: &str) -> bool {
    repo.paths().announces_tools(agent).exists()
}

pub fn mark_announced(repo: &Repo, agent: &str) -> Result<()> {
    if are_announced(repo, agent) {
        return Ok(());
    }
    disk::append(&repo.paths().announces_tools(agent), b"")
}

pub fn mark_unannounced(repo: &Repo, agent: &str) -> Result<()> {
    disk::remove(&repo.paths().announces_tools(agent))
}

fn overlap_path(repo: &Repo, of: &AgentSession, with: &AgentSession) -> PathBuf {
    let directory = repo.paths().running_tools_of(&of.session);
    directory.join(format!("s-{}.{OVERLAP_EXTENSION}", with.session))
}

fn write(path: &Path, record: &impl Serialize) -> Result<()> {
    disk::make_directories(path.parent().unwrap_or(path))?;
    let json = serde_json::to_vec(record)?;
    disk::replace(path, disk::ORDINARY, &json, Durability::Unflushed)
}

/// A record that cannot be read is passed over.
fn read_all<T: DeserializeOwned>(directory: &Path, extension: &str) -> Vec<T> {
    let read = |path: &PathBuf| serde_json::from_slice(&fs::read(path).ok()?).ok();
    files_in(directory, extension)
        .iter()
        .filter_map(read)
        .collect()
}

fn files_in(directory: &Path, extension: &str) -> Vec<PathBuf> {
    let mut paths = entries_of(directory);
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    paths
}

fn entries_of(directory: &Path) -> Vec<PathBuf> {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).collect()
}
