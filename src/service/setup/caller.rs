//! Which worktree and session a request to the MCP server belongs to.

use std::env;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use serde_json::Value;

use crate::agents::binding::Binding;
use crate::agents::whereabouts::{ServerCaller, Whereabouts};
use crate::agents::{self, AGENTS, Agent};
use crate::git::{Repo, worktrees};
use crate::model::{Error, ErrorKind, Observer};
use crate::platform;
use crate::service::repository::Repository;

struct Caller {
    agent: &'static dyn Agent,
    native_id: String,
}

/// The worktree that the sender of a request with this `_meta` is in now, with its session.
///
/// `directory` is where the server was started. As in the hooks, a `GIT_DIR` that the agent has inherited counts for
/// nothing. A session that is `requested` holds until the agent moves to another worktree.
pub fn open(
    directory: &Path,
    requested: Option<String>,
    meta: &Value,
    observer: Arc<dyn Observer>,
) -> Result<Repository> {
    let started_in = Repo::open(directory, observer.clone())?;
    if platform::is_home(started_in.root()) {
        bail!(rooted_at_home());
    }
    // The request comes first, since one agent that is run by another inherits that one's environment.
    let callers = [in_request(meta), in_environment(), announced(&started_in)];
    for caller in callers.into_iter().flatten() {
        let moved_to = caller.other_worktree(&started_in, observer.clone())?;
        if moved_to.is_none() && requested.is_some() {
            break;
        }
        let repo = moved_to.as_ref().unwrap_or(&started_in);
        let binding = Binding::find_or_assign(repo, caller.agent, &caller.native_id)?;
        binding.save(repo, caller.agent, &caller.native_id)?;
        // A server can outlive the session that started it.
        if !binding.ended {
            let session = Some(binding.session.to_string());
            return Ok(Repository::new(moved_to.unwrap_or(started_in), session));
        }
    }
    Ok(Repository::new(started_in, requested))
}

pub(super) fn rooted_at_home() -> Error {
    let message =
        "this repository is rooted at your home directory, where agents' turns are not saved";
    Error::new(ErrorKind::Unsupported, message)
        .hint("work in a repository of the project's own; 'git init' makes one")
}

impl Caller {
    /// The worktree in which its hooks last saw it, unless that is `repo` or is gone.
    fn other_worktree(&self, repo: &Repo, observer: Arc<dyn Observer>) -> Result<Option<Repo>> {
        let Some(Whereabouts { current, .. }) =
            Whereabouts::load(repo, self.agent, &self.native_id)
        else {
            return Ok(None);
        };
        if current == repo.root() || worktrees::root_above(&current).as_ref() != Some(&current) {
            return Ok(None);
        }
        let other = Repo::open(&current, observer)?;
        // The record may have been copied here with the whole repository.
        Ok(Some(other).filter(|other| other.common_dir == repo.common_dir))
    }
}

fn in_request(meta: &Value) -> Option<Caller> {
    for &agent in AGENTS {
        if let Some(native_id) = agent.session_id_in_request(meta) {
            return Some(Caller { agent, native_id });
        }
    }
    None
}

fn in_environment() -> Option<Caller> {
    for &agent in AGENTS {
        if let Some(variable) = agent.session_id_variable()
            && let Ok(native_id) = env::var(variable)
            && !native_id.is_empty()
        {
            return Some(Caller { agent, native_id });
        }
    }
    None
}

/// The agent whose hook has last seen it call one of our tools, if it was started where this server was.
fn announced(repo: &Repo) -> Option<Caller> {
    let ServerCaller { agent, native_id } = ServerCaller::load(repo)?;
    let agent = agents::named(&agent)?;
    let whereabouts = Whereabouts::load(repo, agent, &native_id)?;
    (whereabouts.first == repo.root()).then_some(Caller { agent, native_id })
}
