//! Finding the worktree that an agent works in.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use crate::agents::Agent;
use crate::git::Repo;
use crate::model::observer::Silent;
use crate::platform;

/// The payload's `cwd` follows a `cd` in the agent's shell, even into another repository. So if the agent says where it
/// was started, `cwd` counts only if it is in a worktree of that same repository.
pub fn locate(agent: Option<&dyn Agent>, payload: &Value) -> Result<Repo> {
    let cwd = payload["cwd"].as_str().map(Path::new);
    let cwd = cwd.filter(|path| path.is_dir());
    let Some(project) = agent.and_then(project_directory) else {
        return match cwd {
            Some(cwd) => open(cwd),
            None => open(&env::current_dir()?),
        };
    };
    let project_repo = open(&project)?;
    if let Some(cwd) = cwd
        && cwd != project
        && let Ok(cwd_repo) = open(cwd)
        && cwd_repo.common_dir == project_repo.common_dir
    {
        return Ok(cwd_repo);
    }
    Ok(project_repo)
}

/// The directory that the agent was started in.
fn project_directory(agent: &dyn Agent) -> Option<PathBuf> {
    platform::directory_in(agent.project_variable()?).filter(|path| path.is_dir())
}

fn open(directory: &Path) -> Result<Repo> {
    Repo::open(directory, Arc::new(Silent))
}
