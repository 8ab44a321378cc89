//! The state of the agents' hooks, for `status` and `doctor`.

use schemars::JsonSchema;
use serde::Serialize;
use time::{Duration, OffsetDateTime};

pub use crate::agents::health::HookRun;
use crate::agents::install::inspect::{self, Installation};
use crate::agents::install::wanted::{self, Wish};
use crate::agents::{AGENTS, Agent, Coverage, Level, health, missed};
use crate::git::Repo;
use crate::{platform, settings};

/// The state of one agent's hooks.
#[derive(Serialize, JsonSchema)]
pub struct HookHealth {
    pub agent: &'static str,
    /// Whether all of its hooks are in this project's settings, or in the user's.
    pub installed: bool,
    /// Whether the user's own settings have them.
    pub global: bool,
    /// They lack the hook before each tool, so edits during a turn count as the agent's. `enable` adds it.
    pub outdated: bool,
    pub last_success: Option<HookRun>,
    pub last_failure: Option<HookRun>,
    /// Why its turns here are not being saved, if they are not.
    pub problem: Option<HookProblem>,
    /// No hook has succeeded since the last failure.
    #[serde(skip)]
    pub is_failing: bool,
}

/// Something that keeps an agent's turns from being saved.
#[derive(Clone, Serialize, JsonSchema)]
pub struct HookProblem {
    pub cause: String,
    /// What mends it.
    pub hint: String,
    /// If false, it is only worth knowing: the agent has not been enabled here, or is not on this machine.
    #[serde(skip)]
    pub is_fault: bool,
}

impl HookHealth {
    /// The command that installs the hooks again where they are now.
    pub fn enable_command(&self) -> String {
        enable_command(self.agent, self.global)
    }
}

/// The agents whose hooks apply here, have run here, or should.
pub fn health(repo: &Repo) -> Vec<HookHealth> {
    let is_on = repo.has_workdir() && settings::ENABLED.get(repo).unwrap_or(true);
    let mut reports = Vec::new();
    for &agent in AGENTS {
        let check = Check {
            repo,
            agent,
            found: Installation::of(repo, agent),
            wish: wanted::of(repo, agent),
        };
        let mut report = HookHealth {
            agent: agent.name(),
            installed: check.found.is_complete(),
            global: check.found.is_global,
            outdated: check.found.coverage == Coverage::AllButBeforeTools,
            last_success: health::last_success(repo, agent),
            last_failure: health::last_failure(repo, agent),
            problem: None,
            is_failing: health::failing(repo, agent).is_some(),
        };
        if is_on {
            report.problem = check.problem();
        }
        let has_run = report.last_success.is_some() || report.last_failure.is_some();
        if report.installed || has_run || report.problem.is_some() {
            reports.push(report);
        }
    }
    reports
}

/// What the user must hear when `agent` is about to go on here. `None` if its turns will be saved.
pub(in crate::service) fn warning_before_start(repo: &Repo, agent: &dyn Agent) -> Option<String> {
    if !settings::ENABLED.get(repo).unwrap_or(true) {
        return Some(
            "checkpoint.enabled is false here, so the next turns will not be saved".to_owned(),
        );
    }
    if Installation::of(repo, agent).is_complete() {
        return None;
    }
    // `status` goes on saying it. That it cannot is no reason not to say it now.
    let _ = wanted::record_resumed(repo, agent);
    Some(format!(
        "{} has no hooks here, so it will get no briefing and its turns will not be saved; first run '{}'",
        agent.name(),
        enable_command(agent.name(), true)
    ))
}

fn enable_command(agent: &str, is_global: bool) -> String {
    let level = if is_global { " --global" } else { "" };
    format!("git checkpoint enable{level} --agent {agent}")
}

struct Check<'a> {
    repo: &'a Repo,
    agent: &'a dyn Agent,
    found: Installation,
    wish: Option<Wish>,
}

impl Check<'_> {
    fn problem(&self) -> Option<HookProblem> {
        if platform::is_home(self.repo.root()) {
            return self.in_home_directory();
        }
        self.in_settings()
            .or_else(|| self.in_last_run())
            .or_else(|| self.in_transcripts())
    }

    fn in_home_directory(&self) -> Option<HookProblem> {
        self.found.is_complete().then(|| HookProblem {
            cause: "hooks do nothing in a repository that is rooted at your home directory"
                .to_owned(),
            hint: "work in a repository of the project's own; 'git init' makes one".to_owned(),
            is_fault: false,
        })
    }

    fn run_enable(&self) -> String {
        format!(
            "run '{}'",
            enable_command(self.agent.name(), self.found.is_global)
        )
    }

    fn in_settings(&self) -> Option<HookProblem> {
        let found = &self.found;
        if let Some(cause) = &found.unreadable {
            return Some(fault(cause, "mend that file"));
        }
        match found.coverage {
            Coverage::Nothing => return self.without_hooks(),
            Coverage::Partial => {
                return Some(fault("some of its hooks are missing", self.run_enable()));
            }
            Coverage::AllButBeforeTools | Coverage::All => {}
        }
        if let Some(setting) = &found.switched_off {
            return Some(fault(
                format!("all hooks are switched off by {setting}"),
                "remove that setting",
            ));
        }
        if !found.finds_program() {
            return Some(fault(
                "its hooks cannot find git-checkpoint",
                self.run_enable(),
            ));
        }
        None
    }

    fn without_hooks(&self) -> Option<HookProblem> {
        let name = self.agent.name();
        let globally = enable_command(name, true);
        let mut problem = fault("it has no hooks here", format!("run '{globally}'"));
        match self.wish? {
            Wish::Disabled => return None,
            Wish::Enabled { .. } => {
                problem.cause =
                    "it was enabled in this repository, but this worktree has no hooks for it"
                        .to_owned();
                let locally = enable_command(name, false);
                problem.hint = format!("run '{globally}', or for this worktree alone '{locally}'");
            }
            Wish::EnabledGlobally { .. } => {
                problem.cause = "its hooks are gone from your settings".to_owned()
            }
            Wish::InstalledLater { .. } if !inspect::is_on_this_machine(self.agent) => return None,
            Wish::InstalledLater { .. } => problem.is_fault = self.missed_turn().is_some(),
            Wish::Resumed { .. } => {
                problem.is_fault =
                    platform::is_installed(self.agent.program()) || self.missed_turn().is_some();
            }
        }
        Some(problem)
    }

    fn in_last_run(&self) -> Option<HookProblem> {
        let failure = health::failing(self.repo, self.agent)?;
        if self.wish == Some(Wish::Disabled) && !self.found.is_complete() {
            return None;
        }
        let log = format!(
            "the failures are in {}",
            self.repo.paths().hook_log().display()
        );
        Some(HookProblem {
            cause: format!(
                "its last hook failed: {}",
                failure.error.unwrap_or_default()
            ),
            hint: match failure.hint {
                Some(hint) => format!("{hint}; {log}"),
                None => log,
            },
            is_fault: self.found.is_complete(),
        })
    }

    fn in_transcripts(&self) -> Option<HookProblem> {
        if !self.found.is_complete() {
            return None;
        }
        self.missed_turn()?;
        let level = if self.found.is_global {
            Level::User
        } else {
            Level::Project(self.repo.root())
        };
        let mut hint = format!(
            "run '{}', and start it again",
            enable_command(self.agent.name(), true)
        );
        if let Some(step) = self.agent.trust_step(level) {
            hint.push_str(&format!(": {step}"));
        }
        Some(fault(
            "it has had a turn here since its last hook ran",
            hint,
        ))
    }

    /// When the agent had a turn that no hook saw, if it has since its last hook and since it was enabled.
    fn missed_turn(&self) -> Option<OffsetDateTime> {
        let asked = self.wish.and_then(Wish::since).map(Duration::microseconds);
        let asked = asked.map(|since| OffsetDateTime::UNIX_EPOCH.saturating_add(since));
        // Hooks that came some other way, as with a commit, are as old as their file.
        let since = asked
            .or(self.found.modified)
            .max(health::last_run(self.repo, self.agent))?;
        missed::latest(self.repo, self.agent, since)
    }
}

fn fault(cause: impl Into<String>, hint: impl Into<String>) -> HookProblem {
    HookProblem {
        cause: cause.into(),
        hint: hint.into(),
        is_fault: true,
    }
}
