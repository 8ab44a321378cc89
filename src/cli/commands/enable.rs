use anyhow::{Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;

use crate::agents::install::{self, Installed};
use crate::agents::{self, AGENTS, Agent};
use crate::cli::completion;
use crate::cli::context::Context;
use crate::model::{Observer, refuse};
use crate::platform;
use crate::sync::refspecs;

/// Accepts the name of an agent.
pub fn agent_name_parser() -> PossibleValuesParser {
    PossibleValuesParser::new(crate::service::setup::agents::names())
}

pub fn agent_parser() -> impl TypedValueParser<Value = &'static dyn Agent> {
    PossibleValuesParser::new(crate::service::setup::agents::names())
        .try_map(|name| agents::named(&name).ok_or("no such agent"))
}

/// Install hooks for coding agents, or make plain git carry checkpoints
///
/// Installs the hooks and the MCP server in this project's settings for each agent, by default those found on this
/// machine, and keeps all else in those files. With --remote or --clones, sets up git instead. Running it again
/// changes nothing, and 'git checkpoint disable' reverses it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint enable
  git checkpoint enable --agent claude-code --remote origin
  git checkpoint enable --clones 'https://example.com/team/**'")]
pub struct Enable {
    /// Install this agent's hooks; may be repeated
    #[arg(long = "agent", value_name = "AGENT", value_parser = agent_parser())]
    agents: Vec<&'static dyn Agent>,
    /// Make plain 'git fetch' and 'git pull' bring this remote's checkpoints
    #[arg(long, add = completion::remotes())]
    remote: Option<String>,
    /// Make plain 'git clone' of matching URLs bring checkpoints, through your global git configuration
    #[arg(long, value_name = "URL-PATTERN")]
    clones: Option<String>,
}

/// Remove what enable installed
///
/// Removes our hooks and MCP server from the agents' settings, and our refspecs from the remotes. Checkpoints stay.
/// The global setting for clones is removed too, unless you name what to disable.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint disable
  git checkpoint disable --agent codex")]
pub struct Disable {
    /// Only this agent's hooks; may be repeated
    #[arg(long = "agent", value_name = "AGENT", value_parser = agent_parser())]
    agents: Vec<&'static dyn Agent>,
    /// Only this remote's refspecs
    #[arg(long, add = completion::remotes())]
    remote: Option<String>,
    /// Only the global setting for clones: that of one pattern, or of all
    #[arg(long, value_name = "URL-PATTERN", num_args = 0..=1, default_missing_value = "")]
    clones: Option<String>,
}

#[derive(Default, Serialize)]
struct Report {
    agents: Vec<Installed>,
    /// The remotes whose refspecs changed.
    remotes: Vec<String>,
    /// The keys of the global configuration that changed.
    global_keys: Vec<String>,
    #[serde(skip)]
    lines: Vec<String>,
}

impl Report {
    fn print(&self, cx: &Context) -> Result<()> {
        cx.report(cx.out(None), self, |out, report| {
            report.lines.iter().try_for_each(|line| out.line(line))
        })
    }
}

impl Enable {
    pub fn run(mut self, cx: &Context) -> Result<()> {
        let mut report = Report::default();
        if self.agents.is_empty() && self.remote.is_none() && self.clones.is_none() {
            cx.repo()?.workdir()?;
            self.agents = install::found();
            if self.agents.is_empty() {
                bail!(
                    refuse("no supported agent was found on this machine")
                        .hint(format!(
                            "name one with --agent: {}",
                            crate::service::setup::agents::names().join(", ")
                        ))
                        .hint("for any other program, use 'git checkpoint run -- COMMAND'")
                );
            }
        }
        if !self.agents.is_empty() || self.remote.is_some() {
            self.in_repository(cx, &mut report)?;
        }
        if let Some(pattern) = &self.clones {
            let ((file, added), key) = (
                refspecs::enable_clones(pattern)?,
                refspecs::clones_key(pattern),
            );
            report.lines.push(format!(
                "{} your global git configuration:",
                if added { "Added to" } else { "Already in" }
            ));
            report.lines.push(format!("  {key} = {}", file.display()));
            report.lines.push(
                "That file adds two fetch refspecs to the remote 'origin', and assumes that name:"
                    .to_owned(),
            );
            report
                .lines
                .extend(refspecs::refspecs("origin").map(|refspec| format!("  {refspec}")));
            report.global_keys.extend(added.then_some(key));
        }
        report.print(cx)
    }

    fn in_repository(&self, cx: &Context, report: &mut Report) -> Result<()> {
        let repo = cx.repo()?;
        let remote = self
            .remote
            .as_deref()
            .map(|remote| refspecs::choose_remote(&repo, Some(remote)))
            .transpose()?;
        if !self.agents.is_empty() {
            report.agents = install::set(&repo, &self.agents, true)?;
            if !platform::is_installed("git-checkpoint") {
                cx.terminal
                    .notice("git-checkpoint is not on PATH, and the hooks do nothing until it is");
            }
        }
        for Installed {
            agent,
            changed,
            trust,
        } in &report.agents
        {
            report.lines.push(if changed.is_empty() {
                format!("{agent} is enabled already")
            } else {
                format!("Enabled {agent} in {}", changed.join(" and "))
            });
            report
                .lines
                .extend(trust.map(|step| format!("  When it next starts, {step}.")));
        }
        if let Some(remote) = remote {
            let added = refspecs::enable_remote(&repo, &remote)?;
            report.lines.push(format!(
                "'git fetch {remote}' and 'git pull' {} bring checkpoints",
                if added { "now" } else { "already" }
            ));
            report.remotes.extend(added.then_some(remote));
        }
        Ok(())
    }
}

impl Disable {
    pub fn run(self, cx: &Context) -> Result<()> {
        let (mut report, everything) = (
            Report::default(),
            self.agents.is_empty() && self.remote.is_none() && self.clones.is_none(),
        );
        if everything || !self.agents.is_empty() || self.remote.is_some() {
            let repo = cx.repo()?;
            if !self.agents.is_empty() || (everything && repo.has_workdir()) {
                report.agents =
                    install::set(&repo, if everything { AGENTS } else { &self.agents }, false)?;
                report.agents.retain(|agent| !agent.changed.is_empty());
            }
            if everything || self.remote.is_some() {
                report.remotes = refspecs::disable_remotes(&repo, self.remote.as_deref())?;
            }
        }
        if everything || self.clones.is_some() {
            report.global_keys = refspecs::disable_clones(
                self.clones.as_deref().filter(|pattern| !pattern.is_empty()),
            )?;
        }
        report.lines.extend(
            report
                .agents
                .iter()
                .map(|one| format!("Disabled {} in {}", one.agent, one.changed.join(" and "))),
        );
        report.lines.extend(
            report
                .remotes
                .iter()
                .map(|remote| format!("'git fetch {remote}' no longer brings checkpoints")),
        );
        report.lines.extend(
            report
                .global_keys
                .iter()
                .map(|key| format!("Removed {key} from your global git configuration")),
        );
        if report.lines.is_empty() {
            report.lines.push("Nothing was enabled".to_owned());
        }
        report.print(cx)
    }
}
