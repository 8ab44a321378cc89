//! The state of the agents' hooks, for `status` and `doctor`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

pub use crate::agents::health::HookRun;
use crate::agents::{AGENTS, Agent, health, install};
use crate::git::Repo;
use crate::platform;

/// The state of one agent's hooks.
#[derive(Serialize, JsonSchema)]
pub struct HookHealth {
    pub agent: &'static str,
    /// Whether all of its hooks are in this project's settings.
    pub installed: bool,
    /// They lack the hook before each tool, so edits during a turn count as the agent's. `enable` adds it.
    pub outdated: bool,
    pub last_success: Option<HookRun>,
    pub last_failure: Option<HookRun>,
    /// The file in which failures are logged.
    #[serde(skip)]
    pub log: PathBuf,
}

impl HookHealth {
    /// The last failure, if no hook has succeeded since.
    pub fn failing(&self) -> Option<&HookRun> {
        let failure = self.last_failure.as_ref()?;
        if let Some(success) = &self.last_success
            && success.time() >= failure.time()
        {
            return None;
        }
        Some(failure)
    }
}

/// Something that keeps an agent's hooks from working.
pub struct HookProblem {
    pub problem: String,
    pub hint: String,
    /// If false, it is only worth knowing.
    pub fault: bool,
}

/// The agents whose hooks are installed here, or have run here.
pub fn health(repo: &Repo) -> Vec<HookHealth> {
    let mut reports = Vec::new();
    for &agent in AGENTS {
        let installed = install::has_all_hooks(repo, agent).unwrap_or(false);
        let report = HookHealth {
            agent: agent.name(),
            installed,
            outdated: installed && !install::has_hook_before_tools(repo, agent),
            last_success: health::last_success(repo, agent),
            last_failure: health::last_failure(repo, agent),
            log: repo.paths().hook_log(),
        };
        if report.installed || report.last_success.is_some() || report.last_failure.is_some() {
            reports.push(report);
        }
    }
    reports
}

pub fn problems(repo: &Repo) -> Vec<HookProblem> {
    let mut problems = Vec::new();
    for hooks in health(repo) {
        let agent = hooks.agent;
        if let Some(failure) = hooks.failing() {
            let error = failure.error.as_deref().unwrap_or_default();
            problems.push(HookProblem {
                problem: format!("the last hook of {agent} failed: {error}"),
                hint: format!("see {}", hooks.log.display()),
                fault: hooks.installed,
            });
        }
        if hooks.outdated {
            problems.push(HookProblem {
                problem: format!("{agent} has no hook before each tool, so your edits during a turn count as its own"),
                hint: format!("run 'git checkpoint enable --agent {agent}' again"),
                fault: false,
            });
        }
        if hooks.installed && !platform::is_installed("git-checkpoint") {
            problems.push(HookProblem {
                problem: format!("the hooks of {agent} cannot find git-checkpoint"),
                hint: "put it on PATH".to_owned(),
                fault: true,
            });
        }
    }
    for &agent in AGENTS {
        if let Some(problem) = settings_problem(repo, agent) {
            problems.push(problem);
        }
    }
    problems
}

/// Checks the settings of an agent that has been enabled here.
fn settings_problem(repo: &Repo, agent: &dyn Agent) -> Option<HookProblem> {
    if !install::has_any_hook(repo, agent) {
        return None;
    }
    let name = agent.name();
    match install::has_all_hooks(repo, agent) {
        Ok(true) => None,
        Ok(false) => Some(HookProblem {
            problem: format!("some hooks of {name} are missing"),
            hint: format!("run 'git checkpoint enable --agent {name}'"),
            fault: true,
        }),
        Err(error) => Some(HookProblem {
            problem: format!("{error:#}"),
            hint: "mend that file".to_owned(),
            fault: true,
        }),
    }
}
