//! `delete`.

use std::io;

use anyhow::{Context as _, Result, bail};

use crate::cli::context::Context;
use crate::cli::exit::Cancelled;
use crate::cli::output::Out;
use crate::cli::{completion, input, render};
use crate::model::text::{count, listing};
use crate::service::maintain::delete::{DeleteReport, DeleteSeveralReport, Naming, Plan};
use crate::service::maintain::removal::Removal;

const EXPLANATIONS: &str = "'why' and 'blame' cannot explain a line by a session that is deleted.";

/// Delete sessions or checkpoints
///
/// Given a session's name, deletes the whole session. Given any other selector, deletes that one checkpoint, and the
/// others keep their numbers. The working tree does not change. This cannot be undone, and 'why' and 'blame' can no
/// longer explain the lines that those sessions wrote.
///
/// On a terminal it asks first. A title or a prefix of a session's name is accepted only when it asks.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint delete fix-login@4
  git checkpoint delete fix-login try-cache
  git checkpoint delete --merged --dry-run
  git checkpoint delete fix-login --remote origin")]
pub struct Delete {
    /// Sessions, or checkpoints
    #[arg(value_name = "SESSION|ID", required_unless_present = "merged", allow_negative_numbers = true, add = completion::checkpoints())]
    targets: Vec<String>,
    /// Delete the sessions whose changes are all in HEAD's history, unless they are current or running
    #[arg(long, conflicts_with_all = ["targets", "remote"])]
    merged: bool,
    /// Do not ask for confirmation
    #[arg(short, long)]
    yes: bool,
    /// Delete the session at this remote, and keep it here
    #[arg(long, add = completion::remotes())]
    remote: Option<String>,
    /// With --remote, do not run the pre-push hook
    #[arg(long, requires = "remote")]
    no_verify: bool,
    /// Show what would be deleted, and delete nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
}

impl Delete {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let naming = if self.would_ask() {
            Naming::Short
        } else {
            Naming::Whole
        };
        let plan = if self.merged {
            Plan::merged(&repository)?
        } else {
            Plan::named(&repository, &self.targets, self.remote.as_deref(), naming)?
        };
        let mut removals = if self.dry_run || plan.removals.is_empty() {
            plan.removals
        } else {
            if self.would_ask() {
                self.confirm(cx, &plan.removals)?;
            }
            plan.carry_out(&repository, self.no_verify)?
        };

        let mut out = cx.output(&repository);
        let dry_run = self.dry_run;
        if !cx.global.json {
            self.describe(&mut out, &removals)?;
        } else if self.targets.len() == 1 {
            let removal = removals.pop().context("nothing was deleted")?;
            out.json(&DeleteReport { removal, dry_run })?;
        } else {
            let sessions = removals;
            out.json(&DeleteSeveralReport { sessions, dry_run })?;
        }
        out.finish()
    }

    fn would_ask(&self) -> bool {
        input::is_interactive() && !self.yes
    }

    fn drops_explanations(&self, removals: &[Removal]) -> bool {
        self.remote.is_none() && removals.iter().any(|removal| removal.kept == 0)
    }

    fn confirm(&self, cx: &Context, removals: &[Removal]) -> Result<()> {
        match &self.remote {
            Some(remote) => cx
                .terminal
                .say(&format!("This deletes at {remote}, for good:")),
            None => cx.terminal.say("This deletes, for good:"),
        }
        for removal in removals {
            let what = if removal.kept == 0 {
                let checkpoints = count(removal.removed.len(), "checkpoint");
                format!("the session {}, with {checkpoints}", removal.session)
            } else {
                format!("the checkpoint {}", listing(&removal.removed, 1))
            };
            cx.terminal.say(&format!("  {what}"));
        }
        if self.drops_explanations(removals) {
            cx.terminal.say(EXPLANATIONS);
        }
        cx.terminal.say("Go ahead? [y/N]");
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
            cx.terminal.say("Nothing was deleted.");
            bail!(Cancelled);
        }
        Ok(())
    }

    fn describe(&self, out: &mut Out, removals: &[Removal]) -> Result<()> {
        if removals.is_empty() {
            return out.line("No session is merged, other than any that is current or running.");
        }
        for removal in removals {
            render::removal(out, removal, self.dry_run)?;
        }
        let has_said_so = self.would_ask() && !self.dry_run;
        if self.drops_explanations(removals) && !has_said_so {
            out.line(EXPLANATIONS)?;
        }
        if !self.dry_run && self.remote.is_none() {
            out.line(render::FREE_SPACE)?;
        }
        Ok(())
    }
}
