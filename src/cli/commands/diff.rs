//! `diff`.

use std::ffi::OsString;

use anyhow::Result;

use crate::cli::completion;
use crate::cli::context::Context;
use crate::cli::render::PatchPrinter;
use crate::service::inspect::diff::{self, DiffRequest, PatchStyle};

/// Show what a checkpoint changed, or compare two
///
/// With one checkpoint, shows its own change; for the end of an agent's turn, that is the whole turn's. That leaves
/// out what git brought in by a pull or a switch, and your edits during a turn. With two, it shows all that differs.
/// The output is a patch that 'git apply' takes.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint diff
  git checkpoint diff 2 5 --stat
  git checkpoint diff 2 --worktree -- src/")]
pub struct Diff {
    /// The checkpoint; by default the newest
    #[arg(allow_negative_numbers = true, add = completion::checkpoints())]
    id: Option<String>,
    /// The checkpoint to compare it with
    #[arg(allow_negative_numbers = true, add = completion::checkpoints())]
    other: Option<String>,
    /// Compare it with the working tree
    #[arg(long, conflicts_with = "other")]
    worktree: bool,
    /// Show how much each file changed
    #[arg(long, conflicts_with = "name_status")]
    stat: bool,
    /// Show only the name and status of each file
    #[arg(long)]
    name_status: bool,
    /// End each name with NUL, and do not quote it
    #[arg(short = 'z', requires = "name_status")]
    nul: bool,
    /// Only these paths
    #[arg(last = true, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<OsString>,
}

impl Diff {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let mut unpaged = cx.output(&repository);
        let is_for_a_person = unpaged.is_terminal && !cx.global.json;
        let style = match self.summary_style() {
            Some(style) => style,
            None if is_for_a_person => PatchStyle::Readable,
            None => PatchStyle::Appliable,
        };
        let request = DiffRequest {
            id: self.id,
            other: self.other,
            worktree: self.worktree,
            paths: self.paths,
            style,
            max_patch_size: None,
        };
        if cx.global.json {
            unpaged.json(&diff::diff(&repository, request)?)?;
            return unpaged.finish();
        }

        let patch = diff::patch(&repository, request)?;
        let mut out = cx.paged_output(&repository);
        let mut printer = PatchPrinter::default();
        patch.for_each_line(&mut |line| printer.print(&mut out, line))?;
        out.finish()
    }

    /// The style that the options ask for in the place of a patch.
    fn summary_style(&self) -> Option<PatchStyle> {
        if self.stat {
            Some(PatchStyle::Stat)
        } else if self.name_status && self.nul {
            Some(PatchStyle::NameStatusNul)
        } else if self.name_status {
            Some(PatchStyle::NameStatus)
        } else {
            None
        }
    }
}
