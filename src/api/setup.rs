//! The options and the result of `enable` and `disable`.

use std::path::PathBuf;

use crate::service::setup::disable::{Clones, DisableReport, DisableRequest};
use crate::service::setup::enable::{AgentSetup, EnableReport, EnableRequest};

/// What [`Checkpoints::enable`](crate::Checkpoints::enable) is to set up, or
/// [`disable`](crate::Checkpoints::disable) is to take away.
#[derive(Default)]
#[must_use]
pub struct Integrations(pub(super) EnableRequest);

impl Integrations {
    /// With nothing added, the call does what its command does with no arguments.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the hooks and the MCP server of an agent, such as `claude-code`. They run the `git-checkpoint` program,
    /// which must be installed.
    pub fn agent(mut self, name: impl Into<String>) -> Self {
        self.0.agents.push(name.into());
        self
    }

    /// The refspecs with which plain `git fetch` brings this remote's checkpoints.
    pub fn remote(mut self, name: impl Into<String>) -> Self {
        self.0.remote = Some(name.into());
        self
    }

    /// The setting with which plain `git clone` brings checkpoints from the URLs that match `pattern`. It is in the
    /// user's global git configuration.
    pub fn clones(mut self, pattern: impl Into<String>) -> Self {
        self.0.clones = Some(pattern.into());
        self
    }

    /// Encryption of all that this repository pushes. `enable` makes a key if the user has none.
    pub fn encrypt(mut self) -> Self {
        self.0.encrypt = true;
        self
    }

    /// The push of each finished turn to this remote, which the hooks of the `git-checkpoint` program start.
    pub fn sync(mut self, remote: impl Into<String>) -> Self {
        self.0.sync = Some(remote.into());
        self
    }

    /// Puts the hooks in the user's own settings, where they apply to every repository.
    pub fn global(mut self) -> Self {
        self.0.hooks.global = true;
        self
    }

    /// Leaves the MCP server out.
    pub fn no_mcp(mut self) -> Self {
        self.0.hooks.no_mcp = true;
        self
    }

    /// Adds our entries even to settings files that git tracks.
    pub fn tracked(mut self) -> Self {
        self.0.tracked = true;
        self
    }

    pub(super) fn disable_request(self) -> DisableRequest {
        DisableRequest {
            agents: self.0.agents,
            remote: self.0.remote,
            clones: self.0.clones.map(Clones::Pattern),
            encrypt: self.0.encrypt,
            sync: self.0.sync.is_some(),
            hooks: self.0.hooks,
        }
    }
}

/// What `enable` or `disable` changed. What was as requested already is not listed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SetupChanges {
    /// The agents' settings files. A project's are named from the root of the working tree.
    pub files: Vec<PathBuf>,
    /// The remotes whose refspecs changed.
    pub remotes: Vec<String>,
    /// The keys of the global git configuration.
    pub global_keys: Vec<String>,
    /// The user's public key, if encryption was asked for.
    pub recipient: Option<String>,
}

impl SetupChanges {
    pub(super) fn enabled(report: EnableReport) -> Self {
        Self {
            files: changed_files(&report.agents),
            remotes: report.remotes,
            global_keys: report.global_keys,
            recipient: report.encryption.map(|setup| setup.recipient),
        }
    }

    pub(super) fn disabled(report: DisableReport) -> Self {
        Self {
            files: changed_files(&report.agents),
            remotes: report.remotes,
            global_keys: report.global_keys,
            recipient: None,
        }
    }
}

fn changed_files(agents: &[AgentSetup]) -> Vec<PathBuf> {
    let files = agents.iter().flat_map(|agent| &agent.changed);
    files.map(PathBuf::from).collect()
}
