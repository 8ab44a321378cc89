//! `delete`.

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::{completion, render};
use crate::service::maintain::delete::{self, DeleteRequest};

/// Delete a session, or one checkpoint
///
/// A session's name deletes all of it; any other selector deletes that one checkpoint, and the others keep their
/// numbers. The working tree is not touched. This cannot be undone.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint delete fix-login@4
  git checkpoint delete fix-login --dry-run
  git checkpoint delete fix-login --remote origin")]
pub struct Delete {
    /// A session, or a checkpoint
    #[arg(value_name = "SESSION|ID", allow_negative_numbers = true, add = completion::checkpoints())]
    target: String,
    /// Delete the session at this remote, and keep it here
    #[arg(long, add = completion::remotes())]
    remote: Option<String>,
    /// With --remote, do not run the pre-push hook
    #[arg(long, requires = "remote")]
    no_verify: bool,
    /// Show what would go, and remove nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
}

impl Delete {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let frees_space_here = !self.dry_run && self.remote.is_none();
        let request = DeleteRequest {
            target: self.target,
            remote: self.remote,
            no_verify: self.no_verify,
            dry_run: self.dry_run,
        };
        let report = delete::delete(&repository, request)?;
        cx.report(cx.output(&repository), &report, |out, report| {
            render::removal(out, &report.removal, report.dry_run)?;
            if frees_space_here {
                out.line(render::FREE_SPACE)?;
            }
            Ok(())
        })
    }
}
