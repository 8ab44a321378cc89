//! Where an agent's session is working. All the worktrees of the repository that it was started in share this record.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::agent::Agent;
use crate::git::{Repo, wait};
use crate::platform::disk;

/// Each path is the root of a working tree.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Whereabouts {
    /// Where its first hook ran.
    pub first: PathBuf,
    pub current: PathBuf,
    /// Where its latest turn has worked, starting with where that was prompted. Other repositories are among them.
    pub turn: Vec<PathBuf>,
}

impl Whereabouts {
    pub fn at(root: &Path) -> Self {
        Self {
            first: root.to_owned(),
            current: root.to_owned(),
            turn: vec![root.to_owned()],
        }
    }

    pub fn load(repo: &Repo, agent: &dyn Agent, native_id: &str) -> Option<Self> {
        let json = fs::read(repo.paths().whereabouts(agent.name(), native_id)).ok()?;
        serde_json::from_slice(&json).ok()
    }

    /// Changes the record, and returns it as it was. A session that has none is at the root of `repo`.
    pub fn change(
        repo: &Repo,
        agent: &dyn Agent,
        native_id: &str,
        edit: impl Fn(&mut Self),
    ) -> Result<Self> {
        let edited = |old: &Self| {
            let mut new = old.clone();
            edit(&mut new);
            new
        };
        // As a rule nothing changes, and then no lock is needed.
        if let Some(old) = Self::load(repo, agent, native_id)
            && edited(&old) == old
        {
            return Ok(old);
        }
        let paths = repo.paths();
        let _lock = wait::for_lock(&*repo.observer, &paths.agents_lock(), "the agents' records")?;
        let old = Self::load(repo, agent, native_id).unwrap_or_else(|| Self::at(repo.root()));
        // A path that is not Unicode cannot be written, and such a session is not followed.
        if let Ok(json) = serde_json::to_vec(&edited(&old)) {
            disk::replace_cache(&paths.whereabouts(agent.name(), native_id), &json);
        }
        Ok(old)
    }
}

/// The session whose tool is about to call our MCP server. Most agents do not tell the server that themselves.
#[derive(Serialize, Deserialize)]
pub struct ServerCaller {
    pub agent: String,
    pub native_id: String,
}

impl ServerCaller {
    pub fn load(repo: &Repo) -> Option<Self> {
        let json = fs::read(repo.paths().server_caller()).ok()?;
        serde_json::from_slice(&json).ok()
    }

    pub fn save(&self, repo: &Repo) -> Result<()> {
        disk::replace_cache(&repo.paths().server_caller(), &serde_json::to_vec(self)?);
        Ok(())
    }

    /// Removes the record, if it is that of this session.
    pub fn clear(repo: &Repo, native_id: &str) -> Result<()> {
        if Self::load(repo).is_some_and(|caller| caller.native_id == native_id) {
            disk::remove(&repo.paths().server_caller())?;
        }
        Ok(())
    }
}
