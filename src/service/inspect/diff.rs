//! `diff`: comparing checkpoints with each other, and with the working tree.

use std::ffi::OsString;

use anyhow::{Result, bail};
use gix::ObjectId;
use schemars::JsonSchema;
use serde::Serialize;

use super::others::describe_overlap;
use crate::engine::work::{Others, Work};
use crate::engine::{Workspace, changes};
use crate::git::diff::Change;
pub use crate::git::diff::FileStatus;
pub use crate::git::patch::PatchStyle;
use crate::git::patch::{Patch, Selection, describe_left_out};
use crate::git::pathspec::Pathspec;
use crate::git::{self, ObjectBuffer, Objects, Repo};
use crate::model::note::Omission;
use crate::model::provenance::describe_actions;
use crate::model::{Checkpoint, Error, ErrorKind, RepoPath, text};
use crate::service::Repository;
use crate::store::compare::{Comparison, NestedReader, Side, Sides};

/// A longer patch is not held in a report. It can still be streamed.
const MAX_PATCH_IN_REPORT: usize = 64 << 20;

#[derive(Clone)]
pub struct DiffRequest {
    /// The checkpoint; by default the newest. Alone, it asks for its own change.
    pub id: Option<String>,
    /// The checkpoint to compare it with.
    pub other: Option<String>,
    /// Compare it with the working tree, whatever `other` says.
    pub worktree: bool,
    /// Only what these pathspecs match.
    pub paths: Vec<OsString>,
    pub style: PatchStyle,
    /// The most bytes of patch that a report holds. A streamed patch is always whole.
    pub max_patch_size: Option<usize>,
}

impl Default for DiffRequest {
    fn default() -> Self {
        Self {
            id: None,
            other: None,
            worktree: false,
            paths: Vec::new(),
            style: PatchStyle::Appliable,
            max_patch_size: None,
        }
    }
}

/// The difference between two states of the files.
#[derive(Serialize, JsonSchema)]
pub struct DiffReport {
    /// The checkpoint on the old side. Null is the commit that a first checkpoint was made on.
    pub from: Option<String>,
    /// The checkpoint on the new side. Null is the working tree.
    pub to: Option<String>,
    pub files: Vec<ChangedFile>,
    /// Null if only statistics or names were asked for.
    pub patch: Option<String>,
    /// The files that are too large for the patch, and the nested repositories that could not be compared.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<Omission>,
    #[serde(flatten)]
    pub others: Others,
    /// The patch was cut at `max_patch_size`.
    #[serde(skip)]
    pub truncated: bool,
}

/// A path that differs.
#[derive(Serialize, JsonSchema)]
pub struct ChangedFile {
    pub path: RepoPath,
    pub status: FileStatus,
}

impl ChangedFile {
    fn of(change: &Change) -> Self {
        Self {
            path: change.path.clone(),
            status: change.status(),
        }
    }
}

/// The difference as a report, with the patch as text. `patch` gives its exact bytes.
pub fn diff(repository: &Repository, request: DiffRequest) -> Result<DiffReport> {
    let max_size = request.max_patch_size;
    let style = request.style;
    let stream = patch(repository, request)?;
    let files = stream.selection.changes().into_iter().map(ChangedFile::of);
    let mut report = DiffReport {
        from: stream.from.as_ref().map(Checkpoint::id),
        to: stream.to.as_ref().map(Checkpoint::id),
        files: files.collect(),
        patch: None,
        left_out: stream.selection.left_out.clone(),
        others: stream.others.clone(),
        truncated: false,
    };
    if matches!(style, PatchStyle::Appliable | PatchStyle::Readable) {
        let limit = max_size.unwrap_or(MAX_PATCH_IN_REPORT);
        let patch = stream.selection.text(&stream.objects, limit)?;
        if patch.is_truncated && max_size.is_none() {
            let message = format!("the patch is larger than {}", text::size(limit as u64));
            let hint = "name fewer paths, add --name-status, or leave out --json";
            bail!(Error::new(ErrorKind::TooLarge, message).hint(hint));
        }
        report.patch = Some(patch.text);
        report.truncated = patch.is_truncated;
    }
    Ok(report)
}

/// A patch whose files have been found, so that a caller need open its output only now.
pub struct PatchStream {
    /// `None` is the commit that a first checkpoint was made on.
    from: Option<Checkpoint>,
    /// `None` is the working tree.
    to: Option<Checkpoint>,
    others: Others,
    selection: Selection,
    objects: ObjectBuffer,
}

/// The difference as git writes it.
pub fn patch(repository: &Repository, request: DiffRequest) -> Result<PatchStream> {
    let workspace = &repository.workspace;
    let repo = repository.repo();
    let paths = Pathspec::parse(repo, &request.paths)?;
    let checkpoint = workspace.resolve(request.id.as_deref())?;

    let mut objects = ObjectBuffer::scratch(workspace.repo.clone());
    let mut others = Others::default();
    let sides = if request.worktree {
        checkpoint.require_files()?;
        let present = changes::working_tree(workspace.repo.clone(), &checkpoint.session)?;
        objects = present.objects;
        Sides {
            old: Side::of(&checkpoint),
            new: present.side,
        }
    } else if let Some(other) = &request.other {
        let other = workspace.resolve(Some(other))?;
        checkpoint.require_files()?;
        other.require_files()?;
        Sides::between(repo, Some(&checkpoint), &other)
    } else {
        if let Err(no_files) = checkpoint.require_files() {
            repo.observer.notice(&no_files.to_string());
        }
        let work = Work::of(repo, &checkpoint)?;
        others = work.others(&objects)?;
        let sides = work.sides(&objects)?;
        mention_others(repo, &checkpoint, &sides, &others);
        sides
    };
    let comparison = Comparison {
        reader: &NestedReader::default(),
        objects: &objects,
        sides: &sides,
        paths: &paths,
    };
    let selection = select(&comparison, &objects, request.style)?;
    if !request.style.names_what_is_left_out() {
        for omission in &selection.left_out {
            repo.observer.notice(&describe_left_out(omission));
        }
    }
    Ok(PatchStream {
        from: sides.old.checkpoint().cloned(),
        to: sides.new.checkpoint().cloned(),
        others,
        selection,
        objects,
    })
}

fn mention_others(repo: &Repo, checkpoint: &Checkpoint, sides: &Sides, others: &Others) {
    let id = checkpoint.id();
    if !others.git.is_empty()
        && let Some(start) = sides.old.checkpoint()
    {
        repo.observer.notice(&format!(
            "{id}: {}; what that changed is left out, and 'git checkpoint diff {} {id}' shows it all",
            describe_actions(&others.git),
            start.id()
        ));
    }
    if let Some(overlap) = describe_overlap(checkpoint, others) {
        repo.observer.notice(&format!("{id}: {overlap}"));
    }
}

impl PatchStream {
    /// Hands the patch to `each_line`, a line at a time with its ending.
    pub fn for_each_line(&self, each_line: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.selection.stream(&self.objects, each_line)
    }

    /// The whole patch, byte for byte.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.for_each_line(&mut |line| {
            bytes.extend_from_slice(line);
            Ok(())
        })?;
        Ok(bytes)
    }
}

/// How much each file differs between two saved sides.
pub(in crate::service) fn stat(workspace: &Workspace, sides: &Sides) -> Result<String> {
    let scratch = ObjectBuffer::scratch(workspace.repo.clone());
    let comparison = Comparison {
        reader: &NestedReader::default(),
        objects: &scratch,
        sides,
        paths: &Pathspec::everything(),
    };
    let selection = select(&comparison, &scratch, PatchStyle::Stat)?;
    Ok(selection.text(&scratch, usize::MAX)?.text)
}

/// The files of the patch of `comparison`. `scratch` has its objects, and gets those of the nested repositories.
pub(super) fn select(
    comparison: &Comparison,
    scratch: &ObjectBuffer,
    style: PatchStyle,
) -> Result<Selection> {
    let outer = Patch {
        objects: scratch,
        old: comparison.sides.old.tree,
        new: comparison.sides.new.tree,
        style,
        paths: comparison.paths,
    };
    let mut selection = outer.select()?;
    let left_out = comparison.for_each_nested(&mut |source, changes| {
        selection.add_nested(scratch, source, changes);
        Ok(())
    })?;
    selection.left_out.extend(left_out);
    Ok(selection)
}

/// Tells the user what has been left out of the change that `checkpoint` made.
pub(super) fn mention_left_out(repo: &Repo, checkpoint: &Checkpoint, left_out: &[Omission]) {
    for omission in left_out {
        let notice = format!("{}: {}", checkpoint.id(), describe_left_out(omission));
        repo.observer.notice(&notice);
    }
}

/// The paths that differ between two trees of one repository.
pub(super) fn changed_files(
    objects: &dyn Objects,
    old_tree: ObjectId,
    new_tree: ObjectId,
    paths: &Pathspec,
) -> Result<Vec<ChangedFile>> {
    let changes = git::diff::trees(objects, old_tree, new_tree)?;
    let selected = changes.iter().filter(|change| paths.matches(&change.path));
    Ok(selected.map(ChangedFile::of).collect())
}
