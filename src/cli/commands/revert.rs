//! `revert`.

use std::ffi::OsString;

use anyhow::{Result, bail};

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::output::Out;
use crate::cli::reminders::{self, Restart};
use crate::cli::{completion, render};
use crate::model::text::{listing, one_line};
use crate::service::restore::revert::{self, RevertReport, RevertRequest};

const SUMMARY_WIDTH: usize = 72;

/// Remove one turn's changes, and keep the rest
///
/// Reverses the changes of some turns or checkpoints in the working tree, following renames. It keeps later changes,
/// your own edits during a turn, and what a pull or a switch brought in.
///
/// With no ID, it reverts the agent's last turn that changed files; run it again for the turn before. With --session
/// and no ID, it reverts all that the session did. The ID of a turn's end means the whole turn. If there is a conflict,
/// nothing changes. 'git checkpoint undo' reverses it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint revert
  git checkpoint revert 7
  git checkpoint revert 3..7 -- src/
  git checkpoint revert --session codex-1a2b3c4d")]
pub struct Revert {
    /// Checkpoints, or ranges; A..B is those after A, up to B. By default the agent's last turn
    #[arg(value_name = "ID", allow_negative_numbers = true, add = completion::checkpoints())]
    ids: Vec<String>,
    /// Write conflict markers instead of refusing
    #[arg(long)]
    merge: bool,
    /// Show what would change, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Run even during a merge or rebase
    #[arg(short, long)]
    force: bool,
    /// Only these paths
    #[arg(last = true, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<OsString>,
}

impl Revert {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let named = if self.ids.is_empty() {
            cx.global.session.clone()
        } else {
            self.ids.clone()
        };
        let request = RevertRequest {
            ids: self.ids,
            // To take out a whole session is too much to ask through the environment.
            whole_session: !cx.global.session.is_empty(),
            paths: self.paths,
            merge: self.merge,
            dry_run: self.dry_run,
            force: self.force,
        };
        let report = revert::revert(&repository, request)?;
        let out = cx.output(&repository);
        let refusal = report.refusal(|path| out.path(path));
        cx.report(out, &report, |out, report| describe(out, report, &named))?;
        reminders::about_agents(cx, &repository, &report.restored, Restart::NotPrinted)?;
        if let Some(refusal) = refusal {
            bail!(refusal);
        }
        if !report.conflicts.is_empty() {
            bail!(Exit(1));
        }
        render::outcome(&report.restored)
    }
}

/// `named` is what the user asked for, which may have no step to take out.
fn describe(out: &mut Out, report: &RevertReport, named: &[String]) -> Result<()> {
    if !report.applied {
        return Ok(());
    }
    let changes_nothing = report.restored.changes.is_empty();
    let verb = if changes_nothing && !report.restored.left.is_empty() {
        "Nothing could be reverted of"
    } else if changes_nothing {
        "Nothing is left to revert of"
    } else if report.restored.dry_run {
        "Would revert"
    } else {
        "Reverted"
    };
    let names = if report.reverted.is_empty() {
        named
    } else {
        &report.reverted
    };
    let mut headline = format!("{verb} {}", listing(names, 5));
    if let Some(summary) = &report.turn_summary {
        headline = format!("{headline}: {}", one_line(summary, SUMMARY_WIDTH));
    }
    render::restored(out, &report.restored, headline, Some("undo"))?;
    let conflicts: Vec<String> = report.conflicts.iter().map(|path| out.path(path)).collect();
    render::section(out, "Conflicts to resolve:", conflicts)
}
