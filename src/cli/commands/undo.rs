use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::spans;
use crate::cli::render;
use crate::engine::Workspace;
use crate::engine::travel::RestoreReport;
use crate::service::restore::undo;
use crate::service::restore::undo::Options;

#[derive(clap::Args)]
struct Flags {
    /// Go by tool call, not by whole turns
    #[arg(long)]
    steps: bool,
    /// Cross a change of HEAD or another session's edits, or go ahead during a merge
    #[arg(short, long)]
    force: bool,
    /// Show what would change, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
}

/// Go back to the previous state of the files
///
/// Goes past unsaved edits to the newest checkpoint, and further back each time that it is repeated. An agent's turn
/// is one step. It changes only files, except that undoing a restore reverses all that the restore did. Unsaved
/// edits are saved first.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint undo
  git checkpoint undo --steps")]
pub struct Undo {
    #[command(flatten)]
    flags: Flags,
}

/// Reverse the last undo
///
/// Retraces the undos, up to the unsaved edits that the first of them saved. Unsaved edits are saved first.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint redo")]
pub struct Redo {
    #[command(flatten)]
    flags: Flags,
}

impl Undo {
    pub fn run(self, cx: &Context) -> Result<()> {
        self.flags.run(cx, undo::undo, "back", "redo")
    }
}

impl Redo {
    pub fn run(self, cx: &Context) -> Result<()> {
        let reverse = if self.flags.steps {
            "undo --steps"
        } else {
            "undo"
        };
        self.flags.run(cx, undo::redo, "forward", reverse)
    }
}

impl Flags {
    fn run(
        self,
        cx: &Context,
        go: fn(&Workspace, Options) -> Result<RestoreReport>,
        direction: &str,
        reverse: &str,
    ) -> Result<()> {
        let workspace = cx.workspace()?;
        let report = go(
            &workspace,
            Options {
                steps: self.steps,
                force: self.force,
                dry_run: self.dry_run,
            },
        )?;
        let target = report
            .target
            .as_ref()
            .map(|target| spans![render::id(target), ": ", &target.summary])
            .unwrap_or_default();
        let headline = spans![
            if self.dry_run { "Would go" } else { "Went" },
            format!(" {direction} to "),
            target
        ];
        cx.report(cx.out(Some(&workspace.repo)), &report, |out, report| {
            render::restored(out, report, &headline, Some(reverse))
        })?;
        render::outcome(&report)
    }
}
