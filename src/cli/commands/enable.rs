//! `enable` and `disable`.

use anyhow::{Result, bail};
use clap::builder::PossibleValuesParser;

use crate::cli::completion;
use crate::cli::context::Context;
use crate::cli::output::Out;
use crate::model::text::count;
use crate::service::setup::agents;
use crate::service::setup::disable::{Clones, DisableReport, DisableRequest, disable};
use crate::service::setup::enable::{
    AgentSetup, ClonesSetup, EnableReport, EnableRequest, HookOptions, enable, enable_new_clone,
};
use crate::service::setup::sharing::{EncryptionSetup, SyncSetup};

/// Accepts the name of an agent.
pub fn agent_name_parser() -> PossibleValuesParser {
    PossibleValuesParser::new(agents::names())
}

#[derive(clap::Args)]
struct HookFlags {
    /// Use your user settings, which apply in every repository
    #[arg(long)]
    global: bool,
    /// Leave out the MCP server
    #[arg(long)]
    no_mcp: bool,
    /// Show which of the agents' files would change, and change nothing
    #[arg(short = 'n', long, conflicts_with_all = ["remote", "clones", "encrypt", "sync"])]
    dry_run: bool,
}

impl HookFlags {
    fn options(&self) -> HookOptions {
        HookOptions {
            global: self.global,
            no_mcp: self.no_mcp,
            dry_run: self.dry_run,
        }
    }
}

/// Install hooks for coding agents, or set up sharing
///
/// Installs hooks, the MCP server and the checkpoint skill for each agent, by default those found on this machine. With
/// --global they go into your user settings, and apply in every repository; 'git config checkpoint.enabled false' opts
/// one out. Without --global they go into this worktree's settings. The rest of each settings file is kept. A file that
/// git tracks is changed only with --tracked.
///
/// With --encrypt, this repository's sessions are encrypted before they are pushed. It creates a key if you have none,
/// and prints the public key for teammates to add to checkpoint.recipient. With --sync, each finished turn is pushed in
/// the background, and 'resume' fetches first. With --remote or --clones, plain git fetches checkpoints too.
///
/// These four options install no hooks, unless you add --global or --agent. 'git checkpoint disable' reverses them.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint enable --global
  git checkpoint enable --encrypt --sync origin
  git checkpoint enable --agent claude-code --remote origin
  git checkpoint enable --clones 'https://example.com/team/**'")]
pub struct Enable {
    #[command(flatten)]
    hooks: HookFlags,
    /// Also edit settings files that git tracks, so that you can commit the hooks
    #[arg(long, conflicts_with = "global")]
    tracked: bool,
    /// Install this agent's hooks; may be repeated
    #[arg(long = "agent", value_name = "AGENT", value_parser = agent_name_parser())]
    agents: Vec<String>,
    /// Encrypt the sessions that this repository pushes
    #[arg(long)]
    encrypt: bool,
    /// Push each finished turn to this remote, in the background
    #[arg(long, value_name = "REMOTE", add = completion::remotes())]
    sync: Option<String>,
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
/// Removes the hooks, MCP server and skill from this worktree's settings, removes the checkpoint refspecs from the
/// remotes, and stops background pushes. It also removes what 'enable --clones' set up. Use the options to remove only
/// some of these. With --global, it removes exactly what 'enable --global' added to your user settings.
///
/// Checkpoints and keys are kept. Encryption stays on unless you give --encrypt.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint disable --global
  git checkpoint disable --agent codex")]
pub struct Disable {
    #[command(flatten)]
    hooks: HookFlags,
    /// Only this agent's hooks; may be repeated
    #[arg(long = "agent", value_name = "AGENT", value_parser = agent_name_parser())]
    agents: Vec<String>,
    /// Only encryption; a session that was pushed or fetched encrypted still needs 'push --plaintext'
    #[arg(long)]
    encrypt: bool,
    /// Only the background pushes
    #[arg(long)]
    sync: bool,
    /// Only this remote's refspecs
    #[arg(long, add = completion::remotes())]
    remote: Option<String>,
    /// Only what 'enable --clones' set up, for one pattern or for all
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
            encrypt: self.encrypt,
            sync: self.sync,
            hooks: self.hooks.options(),
            tracked: self.tracked,
        };
        let report = enable(|| cx.repository_for_many(), request)?;
        cx.report(cx.plain_output(), &report, describe_enabled)?;
        if let Some(refusal) = report.refusal() {
            bail!(refusal);
        }
        Ok(())
    }
}

fn describe_enabled(out: &mut Out, report: &EnableReport) -> Result<()> {
    let verb = if report.dry_run {
        "Would enable"
    } else {
        "Enabled"
    };
    for setup in &report.agents {
        let agent = setup.agent;
        if !setup.enabled {
            out.line(format!("{agent} is not enabled"))?;
        } else if setup.changed.is_empty() {
            out.line(format!("{agent} is enabled already"))?;
        } else {
            out.line(format!("{verb} {agent} in {}", setup.changed.join(", ")))?;
        }
        for file in &setup.skipped {
            out.line(format!("  Left {} alone: {}.", file.path, file.reason))?;
        }
        if let Some(setting) = &setup.switched_off {
            out.line(format!(
                "  Its turns will not be saved until you remove {setting}."
            ))?;
        }
        if let Some(step) = setup.trust {
            out.line(format!("  When it next starts, {step}."))?;
        }
    }
    if let Some(importable) = report.importable {
        out.line(format!(
            "Found {} of this repository, which the agents may delete. To import: git checkpoint import",
            count(importable, "past session")
        ))?;
    }
    if let Some(encryption) = &report.encryption {
        describe_encryption(out, encryption)?;
    }
    if let Some(sync) = &report.sync {
        describe_sync(out, sync)?;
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

fn describe_encryption(out: &mut Out, setup: &EncryptionSetup) -> Result<()> {
    out.line("Sessions are now encrypted before they leave this repository")?;
    let verb = if setup.created_key { "Made" } else { "Using" };
    out.line(format!("{verb} your key: {}", setup.key_file))?;
    out.line("  Back it up: without it, nobody can recover what you push.")?;
    out.line("  Copy it to the same place on your other machines.")?;
    out.line(format!("Your recipient: {}", setup.recipient))?;
    out.line("  A teammate lets you read their sessions with:")?;
    out.line(format!(
        "  git config --add checkpoint.recipient {}",
        setup.recipient
    ))
}

fn describe_sync(out: &mut Out, setup: &SyncSetup) -> Result<()> {
    let remote = &setup.remote;
    out.line(format!(
        "Each finished turn is now pushed to {remote}, and 'git checkpoint resume' fetches first"
    ))?;
    if !setup.encrypted {
        out.line(format!(
            "  Everyone who can read {remote} can read them. To prevent that: git checkpoint enable --encrypt"
        ))?;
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
            encrypt: self.encrypt,
            sync: self.sync,
            hooks: self.hooks.options(),
        };
        let report = disable(|| cx.repository_for_many(), request)?;
        cx.report(cx.plain_output(), &report, describe_disabled)
    }
}

fn describe_disabled(out: &mut Out, report: &DisableReport) -> Result<()> {
    let has_changed_git =
        !report.remotes.is_empty() || !report.global_keys.is_empty() || !report.settings.is_empty();
    if report.agents.is_empty() && !has_changed_git {
        let place = if report.still_global.is_empty() {
            ""
        } else {
            " in this project"
        };
        out.line(format!("Nothing was enabled{place}"))?;
    }
    let verb = if report.dry_run {
        "Would disable"
    } else {
        "Disabled"
    };
    for AgentSetup { agent, changed, .. } in &report.agents {
        out.line(format!("{verb} {agent} in {}", changed.join(", ")))?;
    }
    for remote in &report.remotes {
        out.line(format!("'git fetch {remote}' no longer brings checkpoints"))?;
    }
    for key in &report.settings {
        out.line(format!("Switched off {key} in this repository"))?;
    }
    for key in &report.global_keys {
        out.line(format!("Removed {key} from your global git configuration"))?;
    }
    if !report.still_global.is_empty() {
        out.line(format!(
            "Your own settings still have hooks for {}.",
            report.still_global.join(", ")
        ))?;
        out.line("  To stop them here: git config checkpoint.enabled false")?;
        out.line("  To stop them everywhere: git checkpoint disable --global")?;
    }
    Ok(())
}
