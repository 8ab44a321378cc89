use std::ffi::OsString;

use anyhow::{Result, bail};

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::{completion, render};
use crate::model::refuse;
use crate::model::text::listing;
use crate::service::restore::revert;
use crate::service::restore::revert::Options;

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
        let Self {
            ids,
            merge,
            dry_run,
            force,
            paths,
        } = self;
        let mut workspace = cx.workspace()?;
        // To take out a whole session is too much to ask through the environment.
        workspace
            .requested
            .take_if(|_| ids.is_empty() && cx.global.session.is_empty());
        let report = revert::revert(
            &workspace,
            &Options {
                ids,
                paths,
                merge,
                dry_run,
                force,
            },
        )?;
        let out = cx.out(Some(&workspace.repo));
        let conflicts: Vec<String> = report.conflicts.iter().map(|path| out.path(path)).collect();
        cx.report(out, &report, |out, report| {
            let verb = match (report.applied, report.travelled.changes.is_empty()) {
                (false, _) => return Ok(()),
                (_, true) => "Nothing is left to revert of",
                _ if dry_run => "Would revert",
                _ => "Reverted",
            };
            render::restored(
                out,
                &report.travelled,
                &format!("{verb} {}", listing(&report.reverted, 5)),
                Some("undo"),
            )?;
            render::section(out, "Conflicts to resolve:", conflicts.clone())
        })?;
        if !report.applied {
            bail!(
                refuse(format!("later changes conflict with this revert in: {}", listing(conflicts, 50))).hint(
                    "nothing was changed; --merge writes conflict markers, and '-- PATH' reverts only some files"
                )
            );
        }
        if conflicts.is_empty() {
            render::outcome(&report.travelled)
        } else {
            Err(Exit(1).into())
        }
    }
}
