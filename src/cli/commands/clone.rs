//! `clone`.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::Out;
use crate::model::text::count;
use crate::service::share::clone::{self, CloneReport, CloneRequest};

/// Clone a repository with its checkpoints
///
/// Runs 'git clone' with refspecs that fetch the checkpoints too. Each later 'git fetch' also brings them.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint clone https://example.com/team/app.git
  git checkpoint clone ../app.git app -- --filter=blob:none")]
pub struct CloneRepository {
    /// The repository
    url: String,
    /// Where to put it
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
    /// More options for 'git clone'
    #[arg(last = true, value_name = "GIT-OPTION")]
    options: Vec<OsString>,
}

impl CloneRepository {
    pub fn run(self, cx: &Context) -> Result<()> {
        let request = CloneRequest {
            url: self.url,
            directory: self.directory,
            git_options: self.options,
        };
        let report = clone::clone(cx.terminal.clone(), request)?;
        cx.report(cx.plain_output(), &report, describe)
    }
}

fn describe(out: &mut Out, report: &CloneReport) -> Result<()> {
    let sessions = count(report.sessions.len(), "session");
    out.line(format!(
        "Cloned into '{}', with {sessions}",
        report.directory
    ))?;
    if let Some(newest) = report.sessions.first() {
        out.line(format!(
            "To take up the newest, run there: git checkpoint resume {}",
            newest.session_label()
        ))?;
    }
    Ok(())
}
