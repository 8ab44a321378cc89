//! `restore`.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::browse;
use crate::cli::context::Context;
use crate::cli::exit::{Cancelled, Exit};
use crate::cli::output::Out;
use crate::cli::reminders::{self, Restart};
use crate::cli::{completion, input, render};
use crate::service::restore::checkpoint::{self, Part, RestoreRequest, RestoredCheckpoint};
use crate::tui::Choice;

/// Go back to a checkpoint, losing nothing
///
/// Brings back a checkpoint's files, conversation and task. The present state is saved first, and files that no
/// checkpoint can hold are moved aside, so 'git checkpoint undo' reverses it. HEAD and the index stay as they are,
/// except with --branch or --git. With no ID on a terminal, you choose the checkpoint in 'browse'.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint restore 3
  git checkpoint restore @t7^
  git checkpoint restore 3 --dry-run
  git checkpoint restore 3 --rebase
  git checkpoint restore 3 -- src/parser.rs
  git checkpoint restore 1 --conversation-out chat.json")]
pub struct Restore {
    /// The checkpoint; by default the newest
    #[arg(allow_negative_numbers = true, add = completion::checkpoints())]
    id: Option<String>,
    /// Choose the checkpoint in 'browse'
    #[arg(short, long, conflicts_with = "id")]
    interactive: bool,
    /// Show what would change, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Leave files that were made after the checkpoint
    #[arg(long)]
    keep_new: bool,
    /// Switch to a new branch at the checkpoint's base, with its files as uncommitted work
    #[arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    branch: Option<String>,
    /// Also put back the index, HEAD, branches, tags, the stash and precious ignored files
    #[arg(long, conflicts_with_all = ["branch", "rebase"])]
    git: bool,
    /// Keep what a pull, merge, rebase or switch has brought in since
    #[arg(long, conflicts_with = "branch")]
    rebase: bool,
    /// With --rebase, write conflict markers instead of refusing
    #[arg(long, requires = "rebase")]
    merge: bool,
    /// Restore only the files, or only the conversation and the task
    #[arg(long, value_name = "PART", value_parser = part_parser())]
    only: Option<Part>,
    /// Write the checkpoint's conversation to this file
    #[arg(long, value_name = "FILE")]
    conversation_out: Option<PathBuf>,
    /// Go ahead during a merge or rebase, or with --branch, drop content that only the index has
    #[arg(short, long)]
    force: bool,
    /// Restore only these paths
    #[arg(last = true, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<OsString>,
}

fn part_parser() -> impl TypedValueParser<Value = Part> {
    PossibleValuesParser::new(["files", "conversation"]).map(|name| match name.as_str() {
        "files" => Part::Files,
        _ => Part::Conversation,
    })
}

impl Restore {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let can_ask = !cx.global.json && input::is_interactive();
        let asks = self.interactive || (self.id.is_none() && can_ask);
        let mut request = RestoreRequest {
            id: self.id,
            dry_run: self.dry_run,
            keep_new: self.keep_new,
            force: self.force,
            branch: self.branch,
            rebase: self.rebase,
            git: self.git,
            merge: self.merge,
            only: self.only,
            conversation_out: self.conversation_out,
            paths: self.paths,
            prepare_agent: true,
        };
        if asks {
            let start = cx.global.session.first().cloned();
            match browse::open(cx, &repository, start, Some(request))? {
                Some(Choice::Restore(chosen)) => request = chosen,
                Some(Choice::Resume { checkpoint, agent }) => {
                    return browse::resume(cx, &checkpoint, agent);
                }
                None => bail!(Cancelled),
            }
        }
        let id = request.id.clone();
        let report = checkpoint::restore(&repository, request)?;
        let out = cx.output(&repository);
        let refusal = report.refusal(|path| out.path(path));
        cx.report(out, &report, describe)?;
        if let Some(refusal) = refusal {
            bail!(refusal);
        }
        if let Some(target) = &report.restored.target {
            reminders::about_turns(cx, &repository, id.as_deref(), target)?;
        }
        let restart = match report.continuation {
            Some(_) => Restart::Printed,
            None => Restart::NotPrinted,
        };
        reminders::about_agents(cx, &repository, &report.restored, restart)?;
        if !report.conflicts.is_empty() {
            bail!(Exit(1));
        }
        render::outcome(&report.restored)
    }
}

fn describe(out: &mut Out, report: &RestoredCheckpoint) -> Result<()> {
    if report.applied == Some(false) {
        return Ok(());
    }
    let restored = &report.restored;
    let did_nothing = restored.changes.is_empty()
        && restored.git.is_empty()
        && !restored.conversation_restored
        && restored.switched_to.is_none();
    let verb = if did_nothing {
        "Nothing to restore from"
    } else if restored.dry_run {
        "Would restore"
    } else {
        "Restored"
    };
    let headline = restored
        .target
        .as_ref()
        .map(|target| render::headline(verb, target));
    render::restored(out, restored, headline.unwrap_or_default(), Some("undo"))?;
    let conflicts = Vec::from_iter(report.conflicts.iter().map(|path| out.path(path)));
    render::section(out, "Conflicts to resolve:", conflicts)?;
    let staged = Vec::from_iter(report.staged.iter().map(|path| out.path(path)));
    let heading =
        "The index still holds staged changes to these, which 'git restore --staged' drops:";
    render::section(out, heading, staged)?;
    render::continuation(out, report.continuation.as_ref())
}
