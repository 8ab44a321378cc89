//! `enable` and `disable`.

use anyhow::Result;
use clap::builder::PossibleValuesParser;

use crate::cli::completion;
use crate::cli::context::Context;
use crate::cli::output::Out;
use crate::service::setup::agents;
use crate::service::setup::disable::{Clones, DisableReport, DisableRequest, disable};
use crate::service::setup::enable::{
    AgentSetup, ClonesSetup, EnableReport, EnableRequest, enable, enable_new_clone,
};

/// Accepts the name of an agent.
pub fn agent_name_parser() -> PossibleValuesParser {
    PossibleValuesParser::new(agents::names())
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
    #[arg(long = "agent", value_name = "AGENT", value_parser = agent_name_parser())]
    agents: Vec<String>,
    /// Make plain 'git fetch' and 'git pull' bring this remote's checkpoints
    #[arg(long, add = completion::remotes())]
    remote: Option<String>,
    /// Make plain 'git clone' of matching URLs bring checkpoints, through a hook in git's template directory
    #[arg(long, value_name = "URL-PATTERN")]
    clones: Option<String>,
    /// For the hook that --clones installs
    #[arg(long, hide = true, exclusive = true)]
    new_clone: bool,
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
    #[arg(long = "agent", value_name = "AGENT", value_parser = agent_name_parser())]
    agents: Vec<String>,
    /// Only this remote's refspecs
    #[arg(long, add = completion::remotes())]
    remote: Option<String>,
    /// Only the global setting for clones: that of one pattern, or of all
    #[arg(long, value_name = "URL-PATTERN", num_args = 0..=1, default_missing_value = "")]
    clones: Option<String>,
}

impl Enable {
    pub fn run(self, cx: &Context) -> Result<()> {
        if self.new_clone {
            return enable_new_clone(&cx.repository_for_many()?);
        }
        let request = EnableRequest {
            agents: self.agents,
            remote: self.remote,
            clones: self.clones,
        };
        let report = enable(|| cx.repository_for_many(), request)?;
        cx.report(cx.plain_output(), &report, describe_enabled)
    }
}

fn describe_enabled(out: &mut Out, report: &EnableReport) -> Result<()> {
    for AgentSetup {
        agent,
        changed,
        trust,
    } in &report.agents
    {
        if changed.is_empty() {
            out.line(format!("{agent} is enabled already"))?;
        } else {
            out.line(format!("Enabled {agent} in {}", changed.join(" and ")))?;
        }
        if let Some(step) = trust {
            out.line(format!("  When it next starts, {step}."))?;
        }
    }
    if let Some(remote) = &report.remote {
        let when = if report.remotes.contains(remote) {
            "now"
        } else {
            "already"
        };
        out.line(format!(
            "'git fetch {remote}' and 'git pull' {when} bring checkpoints"
        ))?;
    }
    if let Some(clones) = &report.clones {
        describe_clones(out, clones, &report.global_keys)?;
    }
    Ok(())
}

fn describe_clones(out: &mut Out, clones: &ClonesSetup, changed_keys: &[String]) -> Result<()> {
    let when = if changed_keys.is_empty() {
        "already"
    } else {
        "now"
    };
    out.line(format!(
        "'git clone' of {} {when} brings checkpoints, through {}",
        clones.pattern,
        clones.hook.display()
    ))?;
    for key in changed_keys {
        out.line(format!("Changed {key} in your global git configuration"))?;
    }
    if clones.replaced_includes {
        out.line(
            "In each clone that relied on the old include, run: git checkpoint enable --remote origin",
        )?;
    }
    Ok(())
}

impl Disable {
    pub fn run(self, cx: &Context) -> Result<()> {
        let clones = match self.clones {
            Some(pattern) if pattern.is_empty() => Some(Clones::All),
            Some(pattern) => Some(Clones::Pattern(pattern)),
            None => None,
        };
        let request = DisableRequest {
            agents: self.agents,
            remote: self.remote,
            clones,
        };
        let report = disable(|| cx.repository_for_many(), request)?;
        cx.report(cx.plain_output(), &report, describe_disabled)
    }
}

fn describe_disabled(out: &mut Out, report: &DisableReport) -> Result<()> {
    if report.agents.is_empty() && report.remotes.is_empty() && report.global_keys.is_empty() {
        return out.line("Nothing was enabled");
    }
    for AgentSetup { agent, changed, .. } in &report.agents {
        out.line(format!("Disabled {agent} in {}", changed.join(" and ")))?;
    }
    for remote in &report.remotes {
        out.line(format!("'git fetch {remote}' no longer brings checkpoints"))?;
    }
    for key in &report.global_keys {
        out.line(format!("Removed {key} from your global git configuration"))?;
    }
    Ok(())
}
