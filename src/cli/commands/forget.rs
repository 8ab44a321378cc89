//! `forget`.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail};

use crate::cli::context::Context;
use crate::cli::output::{Out, Tone, paint, spans};
use crate::cli::{input, render};
use crate::service::maintain::forget::{self, ForgetReport, ForgetRequest};
use crate::service::maintain::forget_text::{
    ForgetTextRequest, MAX_TEXT_SIZE, Unwanted, forget_text,
};

/// Remove paths, a text or credentials from every checkpoint
///
/// With paths, removes them from every checkpoint of the current session, in nested repositories too. The checkpoints
/// keep their numbers and the files stay on disk. Untracked ones are left out of later checkpoints, until you name them
/// with 'git checkpoint create --include'.
///
/// With --text or --secrets, masks the text in the conversations, summaries, notes and tasks of every session, and
/// lists the files that contain it. No checkpoint or turn is removed. A text given with --text is also masked in all
/// later checkpoints.
///
/// None of this can be undone. The old objects remain until 'git gc --prune=now', and a pushed copy remains until 'git
/// checkpoint push --rewrite'.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint forget .env
  git checkpoint forget --all '*.pem'
  git checkpoint forget --text -
  git checkpoint forget --secrets --dry-run")]
#[command(group = clap::ArgGroup::new("what").required(true).args(["paths", "text", "secrets"]))]
pub struct Forget {
    /// The paths to remove
    #[arg(value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<OsString>,
    /// Mask this exact text; '-' reads it from standard input, which keeps it out of the shell's history
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    text: Option<String>,
    /// Mask the credentials that the current rules and checkpoint.secretPattern recognise
    #[arg(long)]
    secrets: bool,
    /// Remove the paths from every session; --text and --secrets always cover every session
    #[arg(long, conflicts_with = "session")]
    all: bool,
    /// Show what would be removed, and remove nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
}

impl Forget {
    pub fn run(self, cx: &Context) -> Result<()> {
        match self.unwanted()? {
            Some(unwanted) => self.mask(cx, unwanted),
            None => self.remove_paths(cx),
        }
    }

    fn unwanted(&self) -> Result<Option<Unwanted>> {
        let text = match self.text.as_deref() {
            Some("-") => input::text(Path::new("-"), "text to forget", MAX_TEXT_SIZE)?,
            Some(text) => text.to_owned(),
            None => return Ok(self.secrets.then_some(Unwanted::Credentials)),
        };
        Ok(Some(Unwanted::Text(text)))
    }

    fn mask(&self, cx: &Context, unwanted: Unwanted) -> Result<()> {
        let repository = cx.repository()?;
        let request = ForgetTextRequest {
            unwanted,
            dry_run: self.dry_run,
        };
        let report = forget_text(&repository, request)?;
        cx.report(cx.output(&repository), &report, render::masked)?;
        if let Some(failure) = report.failure {
            bail!(failure);
        }
        Ok(())
    }

    fn remove_paths(self, cx: &Context) -> Result<()> {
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
