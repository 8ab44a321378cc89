//! Finding the worktree that an agent works in.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use crate::agents::{self, Agent};
use crate::engine::Workspace;
use crate::git::{Repo, worktrees};
use crate::model::Observer;
use crate::{platform, settings};

pub struct Location {
    pub workspace: Workspace,
    /// The agent was started in this repository. No other gets its conversation, which may be about other work.
    pub is_own: bool,
}

/// `None` if the agent is in no repository that is to be checkpointed.
///
/// The payload's `cwd` follows a `cd` in the agent's shell, even into another repository. So if the agent was started
/// in a repository and says so, `cwd` counts only if it is in a worktree of that one.
pub fn locate(
    agent: Option<&dyn Agent>,
    payload: &Value,
    observer: Arc<dyn Observer>,
) -> Result<Option<Location>> {
    let named = agent.map_or(payload["cwd"].as_str(), |agent| agent.directory_in(payload));
    let cwd = named.map(PathBuf::from).filter(|path| path.is_dir());
    let project = agent.and_then(project_directory);
    let Some(start) = project.or(cwd.clone()).or_else(|| env::current_dir().ok()) else {
        return Ok(None);
    };
    let own_root = worktrees::root_above(&start);
    let cwd_root = cwd.and_then(|cwd| worktrees::root_above(&cwd));
    let mut own = None;
    if let Some(root) = &own_root {
        own = open(root, observer.clone())?;
    }
    let mut entered = None;
    if cwd_root != own_root
        && let Some(root) = &cwd_root
    {
        entered = open(root, observer).unwrap_or(None);
    }
    let Some(own) = own else {
        return Ok(entered.map(|workspace| Location {
            workspace,
            is_own: false,
        }));
    };
    let in_same_repository = entered.filter(|other| other.repo.common_dir == own.repo.common_dir);
    Ok(Some(Location {
        workspace: in_same_repository.unwrap_or(own),
        is_own: true,
    }))
}

/// The directory that the agent was started in.
fn project_directory(agent: &dyn Agent) -> Option<PathBuf> {
    platform::directory_in(agent.project_variable()?).filter(|path| path.is_dir())
}

/// The working tree at `root`, unless hooks are to leave it alone.
pub fn open(root: &Path, observer: Arc<dyn Observer>) -> Result<Option<Workspace>> {
    if platform::is_home(root) {
        return Ok(None);
    }
    let repo = Repo::open(root, observer)?;
    if !repo.has_workdir() || platform::is_home(repo.root()) || !settings::ENABLED.get(&repo)? {
        return Ok(None);
    }
    Ok(Some(
        Workspace::new(repo, None).with_git_state(agents::settings_paths()),
    ))
}
