//! `forget`.

use std::ffi::OsString;

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Out, Tone, paint, spans};
use crate::cli::render;
use crate::service::maintain::forget::{self, ForgetReport, ForgetRequest};

/// Remove paths from every checkpoint of a session
///
/// Rewrites the current session without those paths, in nested repositories too, keeping its numbers. The files stay
/// on disk, and untracked ones are held out of later checkpoints until 'git checkpoint create --include' names them.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint forget .env
  git checkpoint forget --all '*.pem'")]
pub struct Forget {
    /// The paths
    #[arg(required = true, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<OsString>,
    /// In every session
    #[arg(long, conflicts_with = "session")]
    all: bool,
    /// Show what would go, and remove nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
}

impl Forget {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let request = ForgetRequest {
            paths: self.paths,
            all: self.all,
            dry_run: self.dry_run,
        };
        let report = forget::forget(&repository, request)?;
        cx.report(cx.output(&repository), &report, describe)
    }
}

fn describe(out: &mut Out, report: &ForgetReport) -> Result<()> {
    let verb = if report.dry_run {
        "Would remove"
    } else {
        "Removed"
    };
    let sessions = report
        .sessions
        .iter()
        .map(|removal| paint(Tone::Id, &removal.session));
    let heading = spans![
        verb,
        " from every checkpoint of ",
        render::listing(sessions, 10),
        ":"
    ];
    let paths: Vec<String> = report.paths.iter().map(|path| out.path(path)).collect();
    render::section(out, heading, paths)?;

    let tracked: Vec<String> = report.tracked.iter().map(|path| out.path(path)).collect();
    let heading = "Git tracks these, so the next checkpoint has them again as they are on disk:";
    render::section(out, heading, tracked)?;

    let others: Vec<String> = report.also_in.iter().map(ToString::to_string).collect();
    render::section(
        out,
        "These sessions have them too, until you add --all:",
        others,
    )?;

    for removal in &report.sessions {
        render::removal(out, removal, report.dry_run)?;
    }
    Ok(())
}
