//! The tools that make, read and restore checkpoints.

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::paths::pathspecs;
use super::tool::{Effect, Tool};
use crate::model::note::Omission;
use crate::model::{Error, ErrorKind};
use crate::service::Repository;
use crate::service::inspect::Others;
use crate::service::inspect::brief::{BriefRequest, brief};
use crate::service::inspect::diff::{ChangedFile, DiffRequest, PatchStyle, diff};
use crate::service::inspect::list::{ListReport, ListRequest, Sessions, list};
use crate::service::restore::RestoreReport;
use crate::service::restore::checkpoint::{Part, RestoreRequest, RestoredCheckpoint, restore};
use crate::service::restore::revert::{RevertReport, RevertRequest, revert};
use crate::service::save::create::{CreateReport, CreateRequest, create};

// More than these would crowd the model's context.
const DEFAULT_LIST_LIMIT: usize = 20;
const MAX_PATCH_SIZE: usize = 40_000;
const MAX_DIFF_FILES: usize = 500;

// The schema asks for a string, but a model may well write a checkpoint's number as a number.
#[derive(Deserialize, JsonSchema)]
#[schemars(with = "String")]
struct Selector(Value);

impl Selector {
    fn into_text(self) -> String {
        match self.0 {
            Value::String(text) => text,
            other => other.to_string(),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Create {
    /// What this state is.
    message: Option<String>,
    /// A short name to find it by.
    label: Option<String>,
    /// What to do next.
    note: Option<String>,
}

impl Tool for Create {
    const NAME: &str = "checkpoint_create";
    const DESCRIPTION: &str = "Save all the files in the working tree, untracked ones too, without touching git's \
        branches or index. Call it before a risky change, and at a state worth returning to.";
    const EFFECT: Effect = Effect::Adds;

    type Output = CreateReport;

    fn call(self, repository: &Repository) -> Result<CreateReport> {
        let request = CreateRequest {
            message: self.message,
            label: self.label,
            note: self.note,
            ..CreateRequest::default()
        };
        create(repository, request)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct List {
    #[schemars(range(min = 1))]
    limit: Option<usize>,
    /// List each tool call, not whole turns.
    #[serde(default)]
    steps: bool,
    /// Not only your own session.
    #[serde(default)]
    all_sessions: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct ListResult {
    checkpoints: ListReport,
}

impl Tool for List {
    const NAME: &str = "checkpoint_list";
    const DESCRIPTION: &str =
        "List checkpoints, newest first. Call it to find the id of an earlier state.";
    const EFFECT: Effect = Effect::Reads;

    type Output = ListResult;

    fn call(self, repository: &Repository) -> Result<ListResult> {
        let sessions = if self.all_sessions {
            Sessions::All
        } else {
            Sessions::Current
        };
        let request = ListRequest {
            sessions,
            limit: Some(self.limit.unwrap_or(DEFAULT_LIST_LIMIT)),
            steps: self.steps,
            ..ListRequest::default()
        };
        let checkpoints = list(repository, request)?;
        Ok(ListResult { checkpoints })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Diff {
    /// A checkpoint, as checkpoint_list names it, or @t7 for turn 7. By default the newest.
    id: Option<Selector>,
    /// The checkpoint to compare it with.
    other: Option<Selector>,
    /// Compare it with the files as they are now.
    #[serde(default)]
    worktree: bool,
    /// Only these paths, from the root of the repository.
    #[serde(default)]
    paths: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct DiffResult {
    /// The first 500 files that differ.
    files: Vec<ChangedFile>,
    patch: String,
    /// The patch was cut short.
    truncated: bool,
    /// The files that are too large for the patch, and the nested repositories that could not be compared.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    left_out: Vec<Omission>,
    /// Why the result may be empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<&'static str>,
    #[serde(flatten)]
    others: Others,
}

impl Tool for Diff {
    const NAME: &str = "checkpoint_diff";
    const DESCRIPTION: &str = "Show what a checkpoint changed, or compare it with another or with the working tree. \
        Call it to review your work, and before a restore.";
    const EFFECT: Effect = Effect::Reads;

    type Output = DiffResult;

    fn call(self, repository: &Repository) -> Result<DiffResult> {
        let has_paths = !self.paths.is_empty();
        let request = DiffRequest {
            id: self.id.map(Selector::into_text),
            other: self.other.map(Selector::into_text),
            worktree: self.worktree,
            paths: pathspecs(self.paths),
            style: PatchStyle::Readable,
            max_patch_size: Some(MAX_PATCH_SIZE),
        };
        let mut report = diff(repository, request)?;
        report.files.truncate(MAX_DIFF_FILES);
        report.left_out.truncate(MAX_DIFF_FILES);
        let mut hint = None;
        if has_paths && report.files.is_empty() {
            hint = Some(
                "no file that differs is at these paths; they are from the root of the repository",
            );
        }
        Ok(DiffResult {
            files: report.files,
            patch: report.patch.unwrap_or_default(),
            truncated: report.truncated,
            left_out: report.left_out,
            hint,
            others: report.others,
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Brief {
    /// A checkpoint, as checkpoint_list names it. By default the newest.
    id: Option<Selector>,
}

#[derive(Serialize, JsonSchema)]
pub struct BriefResult {
    briefing: String,
}

impl Tool for Brief {
    const NAME: &str = "checkpoint_brief";
    const DESCRIPTION: &str = "Get your task, its open steps and decisions, and how the repository has changed since. \
        Call it after your context was compacted, or when you take over earlier work.";
    const EFFECT: Effect = Effect::Reads;

    type Output = BriefResult;

    fn call(self, repository: &Repository) -> Result<BriefResult> {
        let id = self.id.map(Selector::into_text);
        let briefing = brief(repository, BriefRequest { id, prompts: false })?.text;
        Ok(BriefResult { briefing })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Restore {
    /// The checkpoint.
    #[schemars(with = "Selector")]
    id: Option<Selector>,
    /// Only these paths, from the root of the repository.
    #[serde(default)]
    paths: Vec<String>,
    /// Only report what would change.
    #[serde(default)]
    dry_run: bool,
    /// Leave newer files.
    #[serde(default)]
    keep_new: bool,
    /// Keep what was pulled or checked out since.
    #[serde(default)]
    rebase: bool,
}

impl Tool for Restore {
    const NAME: &str = "checkpoint_restore";
    const DESCRIPTION: &str = "Put the files back as a checkpoint has them, overwriting edits and removing newer files. \
        The present files are saved first, so the user can undo it. Call it to abandon an approach, or when the user \
        asks; try dry_run first.";
    const EFFECT: Effect = Effect::Overwrites;

    type Output = RestoredCheckpoint;

    fn call(self, repository: &Repository) -> Result<RestoredCheckpoint> {
        let Some(id) = self.id else {
            bail!(Error::new(
                ErrorKind::Usage,
                "the argument 'id' is required"
            ));
        };
        let request = RestoreRequest {
            id: Some(id.into_text()),
            dry_run: self.dry_run,
            keep_new: self.keep_new,
            rebase: self.rebase,
            // The caller's conversation goes on, so only its files can go back.
            only: Some(Part::Files),
            paths: pathspecs(self.paths),
            ..RestoreRequest::default()
        };
        let report = restore(repository, request)?;
        check_outcome(report.refusal(ToString::to_string), &report.restored)?;
        Ok(report)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Revert {
    /// A checkpoint or turn. By default the last turn that changed files.
    id: Option<Selector>,
    /// Only these paths, from the root of the repository.
    #[serde(default)]
    paths: Vec<String>,
    /// Only report what would change.
    #[serde(default)]
    dry_run: bool,
}

impl Tool for Revert {
    const NAME: &str = "checkpoint_revert";
    const DESCRIPTION: &str = "Take one turn's changes out of the files, and keep later work, the user's edits and \
        what was pulled. The user can undo it. Call it when the user asks; try dry_run first.";
    const EFFECT: Effect = Effect::Overwrites;

    type Output = RevertReport;

    fn call(self, repository: &Repository) -> Result<RevertReport> {
        let request = RevertRequest {
            ids: Vec::from_iter(self.id.map(Selector::into_text)),
            paths: pathspecs(self.paths),
            dry_run: self.dry_run,
            ..RevertRequest::default()
        };
        let report = revert(repository, request)?;
        check_outcome(report.refusal(ToString::to_string), &report.restored)?;
        Ok(report)
    }
}

/// Conflicts, or a path that could not be changed, make the call fail.
pub(super) fn check_outcome(refusal: Option<Error>, report: &RestoreReport) -> Result<()> {
    if let Some(refusal) = refusal {
        // Its own hint names options that only the command line has.
        let hint = "nothing was changed; name other paths, or edit those files yourself";
        bail!(Error::new(ErrorKind::Conflict, refusal.to_string()).hint(hint));
    }
    if let Some(failure) = report.failed.first() {
        let message = format!(
            "'{}' could not be restored: {}",
            failure.path, failure.reason
        );
        bail!(Error::new(ErrorKind::Io, message));
    }
    Ok(())
}
