//! `revert`.

use std::ffi::OsString;

use anyhow::{Result, bail};

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::output::Out;
use crate::cli::reminders::{self, Restart};
use crate::cli::{completion, render};
use crate::model::text::listing;
use crate::service::restore::revert::{self, RevertReport, RevertRequest};

/// Take out the change that some checkpoints made
///
/// Merges the reverse of those changes into the working tree, following renames, and keeps all that came later. The
/// end of an agent's turn stands for the whole turn; with --session and no ID, it takes out all that the session did.
/// On a conflict it changes nothing. 'git checkpoint undo' reverses it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint revert 7
  git checkpoint revert 3..7 -- src/
  git checkpoint revert --session codex-1a2b3c4d")]
pub struct Revert {
    /// Checkpoints, or ranges; A..B is those after A, up to B
    #[arg(value_name = "ID", allow_negative_numbers = true, add = completion::checkpoints())]
    ids: Vec<String>,
    /// Write conflict markers instead of refusing
    #[arg(long)]
    merge: bool,
    /// Show what would change, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Go ahead during a merge or rebase
    #[arg(short, long)]
    force: bool,
    /// Only these paths
    #[arg(last = true, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<OsString>,
}

impl Revert {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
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
        cx.report(out, &report, describe)?;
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

fn describe(out: &mut Out, report: &RevertReport) -> Result<()> {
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
    let headline = format!("{verb} {}", listing(&report.reverted, 5));
    render::restored(out, &report.restored, headline, Some("undo"))?;
    let conflicts: Vec<String> = report.conflicts.iter().map(|path| out.path(path)).collect();
    render::section(out, "Conflicts to resolve:", conflicts)
}
