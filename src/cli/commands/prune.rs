use std::ffi::OsString;

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Out, Tone, paint, spans};
use crate::cli::{completion, render};
use crate::git::date::parse as parse_time;
use crate::model::text::{count, listing, size};
use crate::service::maintain::prune;
use crate::service::maintain::prune::{Removal, Rule};

const FREE_SPACE: &str = "To free the space now: git gc --prune=now";

/// Drop old checkpoints
///
/// Works on every session, or on the one given with --session. Labelled checkpoints, each session's newest, and
/// unsaved edits that an undo has set aside for redo always stay, and those that stay keep their numbers, conversations and tasks. With both --keep and --older-than, a
/// checkpoint goes only if both let it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint prune --older-than 30d --dry-run
  git checkpoint prune --keep 100 --session fix-login
  git checkpoint prune --rescued")]
#[command(group(clap::ArgGroup::new("what").required(true).multiple(true)))]
pub struct Prune {
    /// Keep each session's newest N checkpoints
    #[arg(long, value_name = "N", group = "what")]
    keep: Option<u64>,
    /// Drop those older than this, as 12h, 30d or '2 weeks ago'
    #[arg(long, value_name = "AGE", group = "what")]
    older_than: Option<String>,
    /// Cut the project's commits loose, so that they are neither kept alive nor pushed
    #[arg(long, group = "what")]
    drop_bases: bool,
    /// Delete the files that restores have moved aside; with --older-than, only those, and no checkpoint
    #[arg(long, group = "what")]
    rescued: bool,
    /// Show what would go, and remove nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
}

impl Prune {
    pub fn run(self, cx: &Context) -> Result<()> {
        let (workspace, dry_run) = (cx.workspace()?, self.dry_run);
        let before = self.older_than.as_deref().map(parse_time).transpose()?;
        let rule = Rule {
            keep: self.keep,
            before: before.filter(|_| !self.rescued || self.keep.is_some()),
            drop_bases: self.drop_bases,
        };
        let sessions = prune::prune(&workspace, &rule, dry_run)?;
        let (rescued, bytes) = if self.rescued {
            prune::prune_rescued(&workspace, before, dry_run)?
        } else {
            Default::default()
        };
        let report = serde_json::json!({"dry_run": dry_run, "sessions": sessions, "rescued": rescued, "rescued_bytes": bytes});
        cx.report(cx.out(Some(&workspace.repo)), &report, |out, _| {
            sessions
                .iter()
                .try_for_each(|removal| describe(out, removal, dry_run))?;
            let heading = format!(
                "{} {} ({}):",
                if dry_run { "Would delete" } else { "Deleted" },
                count(rescued.len(), "rescued file"),
                size(bytes)
            );
            render::section(
                out,
                &heading,
                rescued.iter().map(ToString::to_string).collect(),
            )?;
            match (sessions.is_empty(), dry_run) {
                (true, _) if rescued.is_empty() => out.line("Nothing to prune"),
                (false, false) => out.line(FREE_SPACE),
                _ => Ok(()),
            }
        })
    }
}

fn describe(out: &mut Out, removal: &Removal, dry_run: bool) -> Result<()> {
    let (verb, session) = (
        if dry_run { "Would remove" } else { "Removed" },
        paint(Tone::Id, &removal.session),
    );
    let checkpoints = count(removal.removed.len(), "checkpoint");
    if removal.kept == 0 {
        out.line(spans![
            verb,
            " the session ",
            &session,
            ", with ",
            checkpoints
        ])?;
    } else if !removal.removed.is_empty() {
        out.line(spans![
            format!("{verb} {checkpoints} from "),
            &session,
            format!(
                " ({}), keeping {}",
                listing(&removal.removed, 5),
                removal.kept
            )
        ])?;
    }
    if removal.bases_dropped > 0 {
        out.line(spans![
            format!(
                "{} {} loose from ",
                if dry_run { "Would cut" } else { "Cut" },
                count(removal.bases_dropped, "base commit")
            ),
            &session
        ])?;
    }
    let nested = removal
        .nested
        .iter()
        .filter(|_| !removal.removed.is_empty())
        .map(|path| out.path(path))
        .collect();
    render::section(
        out,
        "These nested repositories keep their own checkpoints, until you run this there:",
        nested,
    )?;
    removal.still_at.iter().try_for_each(|remote| {
        let name = &removal.session;
        let command = if removal.kept == 0 {
            format!("delete {name} --remote {remote}")
        } else {
            format!("push {remote} --session {name} --rewrite")
        };
        out.line(format!(
            "The copy at {remote} stays as it was, until: git checkpoint {command}"
        ))
    })
}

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
    what: String,
    /// Delete the session at this remote, and keep it here
    #[arg(long, add = completion::remotes())]
    remote: Option<String>,
    /// Show what would go, and remove nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
}

impl Delete {
    pub fn run(self, cx: &Context) -> Result<()> {
        let workspace = cx.workspace()?;
        let removal = match &self.remote {
            Some(remote) => prune::delete_at_remote(&workspace, &self.what, remote, self.dry_run)?,
            None => prune::delete(&workspace, &self.what, self.dry_run)?,
        };
        let mut report = serde_json::to_value(&removal)?;
        report["dry_run"] = self.dry_run.into();
        cx.report(cx.out(Some(&workspace.repo)), &report, |out, _| {
            describe(out, &removal, self.dry_run)?;
            if self.dry_run || self.remote.is_some() {
                Ok(())
            } else {
                out.line(FREE_SPACE)
            }
        })
    }
}

/// Remove paths from every checkpoint of a session
///
/// Rewrites the current session without those paths, keeping its numbers. The files stay on disk, and untracked ones
/// are held out of later checkpoints until 'git checkpoint create --include' names them.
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
        let workspace = cx.workspace()?;
        let report = prune::forget(&workspace, &self.paths, self.all, self.dry_run)?;
        cx.report(cx.out(Some(&workspace.repo)), &report, |out, report| {
            let sessions = render::listing(
                report
                    .sessions
                    .iter()
                    .map(|removal| paint(Tone::Id, &removal.session)),
                10,
            );
            let heading = spans![
                if self.dry_run {
                    "Would remove"
                } else {
                    "Removed"
                },
                " from every checkpoint of ",
                sessions,
                ":"
            ];
            render::section(
                out,
                &heading,
                report.paths.iter().map(|path| out.path(path)).collect(),
            )?;
            render::section(
                out,
                "Git tracks these, so the next checkpoint has them again as they are on disk:",
                report.tracked.iter().map(|path| out.path(path)).collect(),
            )?;
            render::section(
                out,
                "These sessions have them too, until you add --all:",
                report.also_in.iter().map(ToString::to_string).collect(),
            )?;
            report
                .sessions
                .iter()
                .try_for_each(|removal| describe(out, removal, self.dry_run))
        })
    }
}
