//! `diff`.

use std::ffi::OsString;

use anyhow::{Result, bail};

use super::diff_flags::DiffFlags;
use crate::cli::completion;
use crate::cli::context::Context;
use crate::cli::exit::{Exit, ExitWithError};
use crate::cli::render::PatchPrinter;
use crate::model::ErrorKind;
use crate::model::error::{io_kind, kind_of};
use crate::service::inspect::diff::{self, DiffRequest, GitOptions, PatchStyle};
use crate::service::inspect::last_work::{Effect, last_work};

const DIFFERS: i32 = 1;
/// Git's code for a failure, which a script can tell from a difference.
const FAILED: i32 = 128;

/// Show what a checkpoint changed, or compare two states
///
/// With one checkpoint, shows what it changed. For the end of an agent's turn, shows what the whole turn changed. This
/// leaves out what a pull or a switch brought in, and your edits during the turn.
///
/// With two checkpoints or a range, shows all the differences. Either side may be a git revision. One revision alone is
/// compared with the working tree. The output is a patch for 'git apply'.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint diff
  git checkpoint diff 2 5 --stat
  git checkpoint diff 2 --worktree -- src/
  git checkpoint diff main...@t3 -w --name-only")]
pub struct Diff {
    /// A checkpoint, a git revision, A..B or A...B; by default the last turn that changed files
    #[arg(allow_negative_numbers = true, add = completion::checkpoints())]
    id: Option<String>,
    /// The checkpoint or revision to compare it with
    #[arg(allow_negative_numbers = true, add = completion::checkpoints())]
    other: Option<String>,
    /// Compare the checkpoint, by default the newest, with the working tree
    #[arg(long, conflicts_with = "other")]
    worktree: bool,
    /// Compare the checkpoint, or by default HEAD, with the index
    #[arg(long, visible_alias = "staged", conflicts_with_all = ["other", "worktree"])]
    cached: bool,
    /// Exit with 1 if there is a difference, and with 128 on a failure
    #[arg(long)]
    exit_code: bool,
    /// Like --exit-code, but print nothing
    #[arg(long)]
    quiet: bool,
    /// Only these paths
    #[arg(last = true, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<OsString>,
    #[command(flatten)]
    flags: DiffFlags,
}

impl Diff {
    pub fn run(self, cx: &Context) -> Result<()> {
        if !self.exit_code && !self.quiet {
            return self.show(cx);
        }
        let Err(error) = self.show(cx) else {
            return Ok(());
        };
        let has_own_code = error.is::<Exit>()
            || kind_of(&error) == ErrorKind::Usage
            || io_kind(&error) == Some(std::io::ErrorKind::BrokenPipe);
        if has_own_code {
            return Err(error);
        }
        bail!(ExitWithError {
            code: FAILED,
            error
        })
    }

    fn show(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let mut unpaged = cx.output(&repository);
        let is_for_a_person = unpaged.is_terminal && !cx.global.json;
        let output = self.flags.output(if is_for_a_person {
            PatchStyle::Readable
        } else {
            PatchStyle::Appliable
        });
        let mut id = self.id;
        if id.is_none() && !self.worktree && !self.cached {
            id = Some(last_work(&repository, Effect::OnFiles)?);
        }
        let request = DiffRequest {
            id,
            other: self.other,
            worktree: self.worktree,
            paths: self.paths,
            style: output.style,
            max_patch_size: None,
        };
        let options = GitOptions {
            custom: output.custom,
            index: self.cached,
        };
        let patch = diff::patch_with(&repository, request, options)?;
        if cx.global.json {
            unpaged.json(&patch.report()?)?;
            unpaged.finish()?;
        } else if !self.quiet {
            let mut out = cx.paged_output(&repository);
            let mut printer = PatchPrinter::default();
            patch.for_each_line(&mut |line| printer.print(&mut out, line))?;
            out.finish()?;
        }
        if (self.exit_code || self.quiet) && patch.differs()? {
            bail!(Exit(DIFFERS));
        }
        Ok(())
    }
}
