//! `enable`: installing the agents' hooks, and making plain git carry checkpoints.

use std::borrow::Borrow;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::agents::{names, resolve_all};
use super::caller::rooted_at_home;
use super::sharing::{self, EncryptionSetup, SyncSetup};
use crate::agents::install::inspect::{self, Installation};
use crate::agents::install::wanted::{self, Asked};
use crate::agents::install::{self, AgentChanges, Job, Operation, Owner, Skip};
use crate::agents::{AGENTS, Agent, Level, Role};
use crate::git::Repo;
use crate::model::{Error, ErrorKind};
use crate::platform;
use crate::service::import;
use crate::service::repository::Repository;
use crate::settings;
use crate::sync::{self, clones, refspecs};

/// A request that names nothing enables the agents that are on this machine.
#[derive(Default)]
pub struct EnableRequest {
    /// The agents whose hooks to install.
    pub agents: Vec<String>,
    /// The remote whose checkpoints plain `git fetch` is to bring.
    pub remote: Option<String>,
    /// A pattern of the URLs for which plain `git clone` is to bring checkpoints.
    pub clones: Option<String>,
    /// Push only ciphertext from this repository, and make a key if the user has none.
    pub encrypt: bool,
    /// The remote that each finished turn is to be pushed to.
    pub sync: Option<String>,
    pub hooks: HookOptions,
    /// Add our entries even to settings files that git tracks.
    pub tracked: bool,
}

/// What `enable` and `disable` both take.
#[derive(Clone, Copy, Default)]
pub struct HookOptions {
    /// Change the user's own settings, and not the project's.
    pub global: bool,
    /// Leave the MCP server as it is.
    pub no_mcp: bool,
    pub dry_run: bool,
}

impl HookOptions {
    pub(super) fn job(self, owner: Owner, operation: Operation) -> Job {
        let mut roles = Role::ALL.to_vec();
        if self.no_mcp {
            roles.retain(|role| *role != Role::Server);
        }
        Job {
            owner,
            operation,
            roles,
            edits_tracked: false,
            dry_run: self.dry_run,
        }
    }
}

#[derive(Default, Serialize, JsonSchema)]
pub struct EnableReport {
    pub dry_run: bool,
    pub agents: Vec<AgentSetup>,
    /// The remotes whose refspecs changed.
    pub remotes: Vec<String>,
    /// The keys of the global git configuration that changed.
    pub global_keys: Vec<String>,
    /// How many past sessions `import` would add. It is absent if there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub importable: Option<usize>,
    #[serde(flatten)]
    pub encryption: Option<EncryptionSetup>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sync: Option<SyncSetup>,
    /// The requested remote, whether or not it changed.
    #[serde(skip)]
    pub remote: Option<String>,
    /// The requested setting for clones, whether or not it changed.
    #[serde(skip)]
    pub clones: Option<ClonesSetup>,
}

/// What was done to one agent's settings.
#[derive(Serialize, JsonSchema)]
pub struct AgentSetup {
    pub agent: &'static str,
    /// The settings files that changed. A project's are named from the root of the working tree.
    pub changed: Vec<String>,
    /// The files that were left without our entries.
    pub skipped: Vec<SkippedFile>,
    /// False if its hooks were among those, and no others apply here.
    pub enabled: bool,
    /// What the agent asks the user before it runs the hooks.
    pub trust: Option<&'static str>,
    /// The setting that stops the agent from running any hook, and its file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub switched_off: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct SkippedFile {
    pub path: String,
    pub reason: String,
}

impl EnableReport {
    /// The error to give if an agent has been left without hooks.
    pub fn refusal(&self) -> Option<Error> {
        let without_hooks = self.agents.iter().filter(|setup| !setup.enabled);
        let names: Vec<&str> = without_hooks.map(|setup| setup.agent).collect();
        if names.is_empty() {
            return None;
        }
        let message = format!(
            "the turns of {} will not be saved: the hooks would go into a file that git tracks",
            names.join(", ")
        );
        Some(
            Error::new(ErrorKind::Conflict, message)
                .hint("--global puts them in your own settings, and changes no file here")
                .hint("--tracked edits that file, so that your next commit shares the hooks"),
        )
    }
}

pub struct ClonesSetup {
    pub pattern: String,
    /// The hook that git copies into each new repository.
    pub hook: PathBuf,
    /// Whether the setting of the first release was replaced, on which existing clones may have relied.
    pub replaced_includes: bool,
}

/// `open` may fail if the request needs no repository, as the user's own settings do not.
pub fn enable<R: Borrow<Repository>>(
    open: impl FnOnce() -> Result<R>,
    request: EnableRequest,
) -> Result<EnableReport> {
    let mut report = EnableReport {
        dry_run: request.hooks.dry_run,
        ..EnableReport::default()
    };
    let is_global = request.hooks.global;
    let is_for_remotes = request.remote.is_some() || request.encrypt || request.sync.is_some();
    let is_for_git = is_for_remotes || request.clones.is_some();
    let wants_hooks = is_global || !request.agents.is_empty() || !is_for_git;
    if is_for_remotes || (wants_hooks && !is_global) {
        let repository = open()?;
        let repo = repository.borrow().repo();
        // An unknown remote is refused before any file is written.
        if let Some(remote) = &request.remote {
            let remote = sync::remote::choose(repo, Some(remote))?;
            refspecs::check_has_own_refspec(repo, &remote)?;
            report.remote = Some(remote);
        }
        let sync_remote = request.sync.as_deref();
        let sync_remote = sync_remote.map(|name| sync::remote::choose_for_push(repo, Some(name)));
        let sync_remote = sync_remote.transpose()?;
        // Encryption comes first, so that no turn goes as plain text in between.
        if request.encrypt {
            report.encryption = Some(sharing::enable_encryption(repo)?);
        }
        let repo = &repo.reopen()?;
        if let Some(remote) = sync_remote {
            report.sync = Some(sharing::enable_sync(repo, remote)?);
        }
        if wants_hooks && !is_global {
            report.agents = enable_in_project(repo, &request)?;
        }
        if let Some(remote) = &report.remote
            && refspecs::enable_remote(repo, remote)?
        {
            report.remotes.push(remote.clone());
        }
        if wants_hooks {
            report.importable = importable(repo);
        }
    } else if is_global && let Ok(repository) = open() {
        report.importable = importable(repository.borrow().repo());
    }
    if is_global {
        report.agents = install_hooks(Owner::User, &request)?;
    }
    if let Some(pattern) = &request.clones {
        enable_clones(pattern, &mut report)?;
    }
    Ok(report)
}

/// This only informs, so a failure does not stop the command.
fn importable(repo: &Repo) -> Option<usize> {
    import::count_new(repo).ok().filter(|count| *count > 0)
}

fn enable_in_project(repo: &Repo, request: &EnableRequest) -> Result<Vec<AgentSetup>> {
    if platform::is_home(repo.workdir()?) {
        bail!(rooted_at_home());
    }
    if !settings::ENABLED.get(repo)? {
        repo.observer.notice(
            "checkpoint.enabled is false here, and the hooks do nothing until you unset it",
        );
    }
    install_hooks(Owner::Project(repo), request)
}

fn agents_on_this_machine() -> Result<Vec<&'static dyn Agent>> {
    let mut agents = AGENTS.to_vec();
    agents.retain(|agent| inspect::is_on_this_machine(*agent));
    if agents.is_empty() {
        let message = "no supported agent was found on this machine";
        bail!(
            Error::new(ErrorKind::NotFound, message)
                .hint(format!("name one with --agent: {}", names().join(", ")))
                .hint("for any other program, use 'git checkpoint run -- COMMAND'")
        );
    }
    Ok(agents)
}

fn install_hooks(owner: Owner, request: &EnableRequest) -> Result<Vec<AgentSetup>> {
    let mut agents = resolve_all(&request.agents)?;
    let mut asked = Asked::Named;
    if agents.is_empty() {
        agents = agents_on_this_machine()?;
        asked = Asked::All;
    }
    let mut job = request.hooks.job(owner, Operation::Install);
    job.edits_tracked = request.tracked;
    let changes = install::apply(&job, &agents)?;
    if !job.dry_run {
        wanted::record_enabled(owner, &agents, asked)?;
    }
    Ok(changes
        .into_iter()
        .map(|changes| setup_of(owner, changes))
        .collect())
}

fn setup_of(owner: Owner, changes: AgentChanges) -> AgentSetup {
    let agent = changes.agent;
    let mut setup = AgentSetup {
        agent: agent.name(),
        changed: changes.paths,
        skipped: Vec::new(),
        enabled: true,
        trust: agent.trust_step(owner.level()),
        switched_off: inspect::switched_off(agent, owner.level())
            .or_else(|| inspect::switched_off(agent, Level::User)),
    };
    for skipped in changes.skipped {
        let entries = match skipped.role {
            Role::Hooks => "hooks",
            Role::Server => "MCP server",
            Role::Skill => "skill",
        };
        let cause = match skipped.cause {
            Skip::Tracked => "git tracks it, and --tracked was not given",
            Skip::NotOurs => "another skill has that name",
        };
        setup.skipped.push(SkippedFile {
            path: skipped.path,
            reason: format!("no {entries}, since {cause}"),
        });
        if let Owner::Project(repo) = owner
            && skipped.role == Role::Hooks
        {
            setup.enabled = Installation::of(repo, agent).is_complete();
            setup.trust = None;
        }
    }
    setup
}

fn enable_clones(pattern: &str, report: &mut EnableReport) -> Result<()> {
    let enabled = clones::enable(pattern)?;
    report.global_keys = enabled.changed_keys;
    report.clones = Some(ClonesSetup {
        pattern: pattern.to_owned(),
        hook: enabled.hook,
        replaced_includes: enabled.replaced_includes,
    });
    Ok(())
}

/// What the hook of `enable --clones` does in a new repository: enable each remote that matches, and fetch from it.
pub fn enable_new_clone(repository: &Repository) -> Result<()> {
    let repo = repository.repo();
    for remote in clones::matching_remotes(repo, &settings::CLONES.get(repo)?) {
        let may_enable = refspecs::check_has_own_refspec(repo, &remote).is_ok();
        if may_enable && refspecs::enable_remote(repo, &remote)? {
            sync::fetch::fetch_refs(repo, &remote, &[])
                .context("the new clone has no checkpoints yet")?;
        }
    }
    Ok(())
}
