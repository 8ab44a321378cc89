//! Which session a request to the MCP server belongs to.

use std::env;

use anyhow::Result;
use serde_json::Value;

use crate::agents::binding::Binding;
use crate::agents::{AGENTS, Agent};
use crate::service::repository::Repository;

struct Caller {
    agent: &'static dyn Agent,
    native_id: String,
}

/// Switches `repository` to the caller's session, unless the user has requested one.
pub fn use_session(repository: &mut Repository, meta: &Value) -> Result<()> {
    if repository.workspace.requested.is_none() {
        repository.workspace.requested = session(repository, meta)?;
    }
    Ok(())
}

/// The session of the agent that sent a request with this `_meta`.
///
/// `None` if the agent does not identify itself, or has ended the session that it names: a server can outlive the
/// session that started it.
pub fn session(repository: &Repository, meta: &Value) -> Result<Option<String>> {
    // The request comes first, since one agent that is run by another inherits that one's environment.
    let Some(caller) = caller_in_request(meta).or_else(caller_in_environment) else {
        return Ok(None);
    };
    let repo = repository.repo();
    let binding = Binding::find_or_assign(repo, caller.agent, &caller.native_id)?;
    binding.save(repo, caller.agent, &caller.native_id)?;
    if binding.ended {
        return Ok(None);
    }
    Ok(Some(binding.session.to_string()))
}

fn caller_in_request(meta: &Value) -> Option<Caller> {
    for &agent in AGENTS {
        if let Some(native_id) = agent.session_id_in_request(meta) {
            return Some(Caller { agent, native_id });
        }
    }
    None
}

fn caller_in_environment() -> Option<Caller> {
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
