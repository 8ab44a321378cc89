//! `apply`.

use std::ffi::OsString;

use anyhow::{Result, bail};

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::output::Out;
use crate::cli::{completion, render};
use crate::model::RepoPath;
use crate::model::text::{listing, one_line};
use crate::service::restore::apply::{self, ApplyReport, ApplyRequest, Destination};

const SHORT_ID_LENGTH: usize = 7;
const SUBJECT_WIDTH: usize = 72;

/// Apply a turn's changes to the files, the index or a commit
///
/// Merges the changes that each turn or checkpoint made into the working tree. They may come from any session. With
/// --index they are staged too. With --commit they are committed by your own 'git commit', with its hooks and signing.
///
/// Other uncommitted work is neither staged nor committed, even in the same file, so you can use this to commit one
/// turn by itself. If there is a conflict, nothing changes. 'git checkpoint undo' reverses it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint apply origin/fix-login@t2
  git checkpoint apply @t3 --index
  git checkpoint apply @t3 @t5 --commit -m 'Check the token'")]
pub struct Apply {
    /// Turns, checkpoints or ranges, in the order to apply them; A..B is those after A, up to B
    #[arg(value_name = "ID", required = true, allow_negative_numbers = true, add = completion::checkpoints())]
    ids: Vec<String>,
    /// Stage the change too
    #[arg(long, conflicts_with = "commit")]
    index: bool,
    /// Commit the change, and nothing else
    #[arg(long)]
    commit: bool,
    /// The commit message; repeat for more paragraphs. By default the first line of each prompt
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Vec<String>,
    /// Skip the pre-commit and commit-msg hooks
    #[arg(long)]
    no_verify: bool,
    /// Write conflict markers instead of refusing
    #[arg(long)]
    merge: bool,
    /// Show what would change, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Run even during a merge or rebase; --commit is still refused during a merge
    #[arg(short, long)]
    force: bool,
    /// Only these paths
    #[arg(last = true, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<OsString>,
}

impl Apply {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let destination = if self.commit {
            Destination::Commit
        } else if self.index {
            Destination::Index
        } else {
            Destination::WorkingTree
        };
        let request = ApplyRequest {
            ids: self.ids,
            destination,
            message: (!self.message.is_empty()).then(|| self.message.join("\n\n")),
            no_verify: self.no_verify,
            paths: self.paths,
            merge: self.merge,
            dry_run: self.dry_run,
            force: self.force,
        };
        let mut report = apply::apply(&repository, request)?;
        if !cx.global.json {
            // The text lists the staged paths itself.
            report.restored.git.clear();
        }
        let out = cx.output(&repository);
        let refusal = report.refusal(|path| out.path(path));
        cx.report(out, &report, describe)?;
        if let Some(refusal) = refusal {
            bail!(refusal);
        }
        if !report.conflicts.is_empty() {
            bail!(Exit(1));
        }
        render::outcome(&report.restored)
    }
}

fn describe(out: &mut Out, report: &ApplyReport) -> Result<()> {
    if !report.applied {
        return Ok(());
    }
    let is_dry = report.restored.dry_run;
    let changes_nothing = report.restored.changes.is_empty()
        && report.staged.is_empty()
        && report.committed.is_empty();
    let verb = if changes_nothing && !report.restored.left.is_empty() {
        "Nothing could be applied of"
    } else if changes_nothing {
        "Nothing is left to apply of"
    } else if is_dry {
        "Would apply"
    } else {
        "Applied"
    };
    let headline = format!("{verb} {}", listing(&report.sources, 5));
    render::restored(out, &report.restored, headline, None)?;

    if let Some(message) = &report.message {
        let subject = one_line(message.lines().next().unwrap_or_default(), SUBJECT_WIDTH);
        let heading = match &report.commit {
            Some(id) => format!("Committed as {}: {subject}", &id[..SHORT_ID_LENGTH]),
            None => format!("Would commit: {subject}"),
        };
        list(out, &heading, &report.committed)?;
    } else if is_dry {
        list(out, "Would stage:", &report.staged)?;
    } else {
        list(out, "Staged:", &report.staged)?;
    }
    list(out, "Conflicts to resolve:", &report.conflicts)?;
    if report.restored.checkpoint.is_some() {
        out.line("To reverse this: git checkpoint undo")?;
    }
    Ok(())
}

fn list(out: &mut Out, heading: &str, paths: &[RepoPath]) -> Result<()> {
    let lines: Vec<String> = paths.iter().map(|path| out.path(path)).collect();
    render::section(out, heading.to_owned(), lines)
}
