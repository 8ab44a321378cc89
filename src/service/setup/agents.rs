//! The agents' names. Requests name an agent by string.

use anyhow::{Result, bail};

use crate::agents::{self, AGENTS, Agent};
use crate::model::{Error, ErrorKind};

/// The name of every supported agent.
pub fn names() -> Vec<&'static str> {
    AGENTS.iter().map(|agent| agent.name()).collect()
}

/// Whether `name` is that of an agent, or of its program.
pub fn is_known(name: &str) -> bool {
    agents::named(name).is_some()
}

/// The agent that a request names.
pub(in crate::service) fn resolve(name: &str) -> Result<&'static dyn Agent> {
    let Some(agent) = agents::named(name) else {
        bail!(
            Error::new(ErrorKind::Usage, format!("there is no agent '{name}'"))
                .hint(format!("name one of: {}", names().join(", ")))
        );
    };
    Ok(agent)
}

pub(in crate::service) fn resolve_all(names: &[String]) -> Result<Vec<&'static dyn Agent>> {
    names.iter().map(|name| resolve(name)).collect()
}
