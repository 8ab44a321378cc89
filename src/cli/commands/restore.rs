use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::Serialize;

use crate::agents::Agent;
use crate::agents::native::{self, Continuation};
use crate::cli::context::Context;
use crate::cli::exit::Cancelled;
use crate::cli::output::spans;
use crate::cli::{completion, input, render};
use crate::engine::Workspace;
use crate::git::pathspec::Pathspec;
use crate::model::text::{count, listing, one_line};
use crate::model::{Checkpoint, Scope, bad_usage};
use crate::service::inspect::{diff, list};
use crate::service::restore::checkpoint;

/// Go back to a checkpoint, losing nothing
///
/// Brings back a checkpoint's files, conversation and task. The present state is saved first, and files that no
/// checkpoint can hold are moved aside, so 'git checkpoint undo' reverses it. HEAD and the index stay as they are,
/// except with --branch. With no ID on a terminal, it opens a picker.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint restore 3
  git checkpoint restore 3 --dry-run
  git checkpoint restore 3 -- src/parser.rs
  git checkpoint restore 1 --conversation-out chat.json")]
pub struct Restore {
    /// The checkpoint; by default the newest
    #[arg(allow_negative_numbers = true, add = completion::checkpoints())]
    id: Option<String>,
    /// Choose the checkpoint from a list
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
    /// Restore only the files, or only the conversation and the task
    #[arg(long, value_name = "PART", value_parser = ["files", "conversation"])]
    only: Option<String>,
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

/// A report, with how an agent can go on from there.
#[derive(Serialize)]
pub struct Continued<T> {
    #[serde(flatten)]
    pub report: T,
    #[serde(flatten)]
    pub continuation: Option<Continuation>,
}

/// The files are in place by now, so a failure here is only a warning.
pub fn continuation(
    workspace: &Workspace,
    source: &Checkpoint,
    agent: Option<&'static dyn Agent>,
) -> Option<Continuation> {
    let prepare = || match workspace.current()? {
        Some(session) => native::prepare(&workspace.repo, source, &session, agent),
        None => Ok(None),
    };
    prepare()
        .inspect_err(|error| workspace.repo.observer.notice(&format!("{error:#}")))
        .ok()?
}

impl Restore {
    pub fn run(self, cx: &Context) -> Result<()> {
        let workspace = cx.workspace()?;
        let picks =
            self.interactive || (self.id.is_none() && !cx.global.json && input::is_interactive());
        let target = if picks {
            pick(&workspace, &workspace.repo.pathspec(&self.paths)?)?
        } else {
            workspace.resolve(self.id.as_deref())?
        };
        let only = self.only.map(|part| {
            if part == "files" {
                Scope::Files
            } else {
                Scope::Conversation
            }
        });
        let for_agent = only != Some(Scope::Files)
            && self.paths.is_empty()
            && !self.dry_run
            && self.conversation_out.is_none();
        let Self {
            dry_run,
            keep_new,
            force,
            branch,
            conversation_out,
            paths,
            ..
        } = self;
        let report = checkpoint::restore(
            &workspace,
            &target,
            &checkpoint::Options {
                dry_run,
                keep_new,
                force,
                branch,
                only,
                conversation_out,
                paths,
            },
        )?;
        let has_note = crate::store::Notes::of(&workspace.repo, &target).is_ok();
        let report = Continued {
            continuation: (for_agent && has_note)
                .then(|| continuation(&workspace, &target, None))
                .flatten(),
            report,
        };
        cx.report(
            cx.out(Some(&workspace.repo)),
            &report,
            |out,
             Continued {
                 report,
                 continuation,
             }| {
                let idle = report.changes.is_empty()
                    && !report.conversation_restored
                    && report.switched_to.is_none();
                let verb = if idle {
                    "Nothing to restore from"
                } else if dry_run {
                    "Would restore"
                } else {
                    "Restored"
                };
                render::restored(
                    out,
                    report,
                    spans![verb, " ", render::id(&target), ": ", &target.summary],
                    Some("undo"),
                )?;
                render::continuation(out, continuation.as_ref())
            },
        )?;
        render::outcome(&report.report)
    }
}

fn pick(workspace: &Workspace, paths: &Pathspec) -> Result<Checkpoint> {
    if !input::is_interactive() {
        bail!(
            bad_usage("the picker needs a terminal")
                .hint("name a checkpoint; 'git checkpoint list' shows them")
        );
    }
    let options = list::Options {
        limit: 200,
        session: workspace.requested.clone(),
        ..list::Options::default()
    };
    let mut rows = list::list(workspace, &options)?;
    let Some(newest) = rows.first() else {
        return workspace.resolve(None);
    };
    let present = diff::compare(workspace, Some(&newest.checkpoint.id()), None, true)?;
    let width = rows
        .iter()
        .map(|row| row.checkpoint.id().len())
        .max()
        .unwrap_or(0);
    let describe = |row: &list::Listed| {
        let checkpoint = &row.checkpoint;
        let files =
            diff::changed_files(&present.objects, (present.trees.1, checkpoint.tree), paths)
                .unwrap_or_default();
        let effect = match files.len() {
            0 => "changes no file".to_owned(),
            changed => format!(
                "changes {}: {}",
                count(changed, "file"),
                one_line(&listing(files.iter().map(|file| &file.path), 2), 40)
            ),
        };
        format!(
            "{:width$}  {:14}  {:40}  {effect}",
            checkpoint.id(),
            render::age(checkpoint.time),
            one_line(&checkpoint.summary, 40)
        )
    };
    let items: Vec<String> = rows.iter().map(describe).collect();
    drop(present);
    let picker = dialoguer::FuzzySelect::new()
        .with_prompt("Restore (type to filter, Esc to cancel)")
        .items(&items)
        .default(0)
        .max_length(15);
    let chosen = picker
        .report(false)
        .interact_opt()
        .inspect_err(|_| drop(dialoguer::console::Term::stderr().show_cursor()));
    Ok(rows
        .swap_remove(chosen.ok().flatten().ok_or(Cancelled)?)
        .checkpoint)
}
