//! `diff`: comparing checkpoints and commits with each other, the index and the working tree.

use std::ffi::OsString;

use anyhow::{Result, bail};
use gix::ObjectId;
use schemars::JsonSchema;
use serde::Serialize;

use super::diff_sides::{Against, Compared};
use crate::engine::Workspace;
use crate::engine::work::Others;
use crate::git::diff::Change;
pub use crate::git::diff::FileStatus;
pub use crate::git::patch::{CustomDiff, DiffFormat, DiffOption, PatchStyle};
use crate::git::patch::{Patch, PatchText, Selection, describe_left_out};
use crate::git::pathspec::Pathspec;
use crate::git::{self, ObjectBuffer, Objects, Repo};
use crate::model::note::Omission;
use crate::model::{Checkpoint, Error, ErrorKind, RepoPath, text};
use crate::service::Repository;
use crate::store::compare::{Comparison, NestedReader, Sides};

/// A longer patch is not held in a report. It can still be streamed.
const MAX_PATCH_IN_REPORT: usize = 64 << 20;

#[derive(Clone)]
pub struct DiffRequest {
    /// A checkpoint, a git revision or a range; by default the newest checkpoint. Alone, a checkpoint asks for its own
    /// change, and a revision for a comparison with the working tree.
    pub id: Option<String>,
    /// The checkpoint or revision to compare it with.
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

/// What `git diff` offers beyond a `DiffRequest`.
#[derive(Default)]
pub struct GitOptions {
    /// It takes the place of the request's style, which must be one that reads the files.
    pub custom: Option<CustomDiff>,
    /// Compare with the index.
    pub index: bool,
}

/// The difference between two states of the files.
#[derive(Serialize, JsonSchema)]
pub struct DiffReport {
    /// The checkpoint or commit on the old side. Null is the commit that a first checkpoint was made on.
    pub from: Option<String>,
    /// The checkpoint or commit on the new side. Null is the working tree, or the index.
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

impl DiffReport {
    /// Swaps the two sides.
    fn reverse(&mut self) {
        std::mem::swap(&mut self.from, &mut self.to);
        for file in &mut self.files {
            file.status = match file.status {
                FileStatus::Added => FileStatus::Deleted,
                FileStatus::Deleted => FileStatus::Added,
                status => status,
            };
        }
    }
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
    patch(repository, request)?.report()
}

/// A patch whose files have been found, so that a caller need open its output only now.
pub struct PatchStream {
    compared: Compared,
    selection: Selection,
    style: PatchStyle,
    custom: Option<CustomDiff>,
    max_patch_size: Option<usize>,
}

/// The difference as git writes it.
pub fn patch(repository: &Repository, request: DiffRequest) -> Result<PatchStream> {
    patch_with(repository, request, GitOptions::default())
}

pub fn patch_with(
    repository: &Repository,
    request: DiffRequest,
    options: GitOptions,
) -> Result<PatchStream> {
    let repo = repository.repo();
    let paths = Pathspec::parse(repo, &request.paths)?;
    let against = if request.worktree {
        Against::WorkingTree
    } else if options.index {
        Against::Index
    } else if let Some(other) = &request.other {
        Against::Named(other)
    } else {
        Against::Usual
    };
    let compared = Compared::find(&repository.workspace, request.id.as_deref(), against)?;
    let comparison = Comparison {
        reader: &NestedReader::default(),
        objects: &compared.objects,
        sides: &compared.sides,
        paths: &paths,
    };
    let selection = select(&comparison, &compared.objects, request.style)?;
    if !request.style.names_what_is_left_out() {
        let lists_names = options.custom.as_ref().is_some_and(CustomDiff::lists_names);
        let changes = selection.changes();
        for omission in &selection.left_out {
            let is_listed = lists_names
                && changes.iter().any(|change| {
                    change.path == omission.path
                        && change
                            .old
                            .or(change.new)
                            .is_some_and(|entry| entry.has_blob())
                });
            if !is_listed {
                repo.observer.notice(&describe_left_out(omission));
            }
        }
    }
    Ok(PatchStream {
        compared,
        selection,
        style: request.style,
        custom: options.custom,
        max_patch_size: request.max_patch_size,
    })
}

impl PatchStream {
    /// Hands the patch to `each_line`, a line at a time with its ending.
    pub fn for_each_line(&self, each_line: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let objects = &self.compared.objects;
        match &self.custom {
            Some(custom) => custom.stream(objects, &self.selection, each_line),
            None => self.selection.stream(objects, each_line),
        }
    }

    /// Whether any file differs in a way that the options count.
    pub fn differs(&self) -> Result<bool> {
        Ok(!self.shown()?.is_empty())
    }

    /// It has the files of both sides.
    pub(super) fn objects(&self) -> &ObjectBuffer {
        &self.compared.objects
    }

    pub(super) fn shown(&self) -> Result<Vec<&Change>> {
        match &self.custom {
            Some(custom) => custom.shown(&self.compared.objects, &self.selection),
            None => Ok(self.selection.changes()),
        }
    }

    /// The difference as a report, with the patch as text.
    pub fn report(&self) -> Result<DiffReport> {
        let mut report = DiffReport {
            from: self.compared.from.clone(),
            to: self.compared.to.clone(),
            files: self.shown()?.into_iter().map(ChangedFile::of).collect(),
            patch: None,
            left_out: self.selection.left_out.clone(),
            others: self.compared.others.clone(),
            truncated: false,
        };
        if let Some(custom) = &self.custom
            && custom.options.contains(&DiffOption::Reverse)
        {
            report.reverse();
        }
        let has_patch = match &self.custom {
            Some(custom) => custom.formats.contains(&DiffFormat::Patch),
            None => matches!(self.style, PatchStyle::Appliable | PatchStyle::Readable),
        };
        if has_patch {
            let patch = self.text()?;
            report.patch = Some(patch.text);
            report.truncated = patch.is_truncated;
        }
        Ok(report)
    }

    fn text(&self) -> Result<PatchText> {
        let limit = self.max_patch_size.unwrap_or(MAX_PATCH_IN_REPORT);
        if self.custom.is_none() {
            let patch = self.selection.text(&self.compared.objects, limit)?;
            if patch.is_truncated && self.max_patch_size.is_none() {
                bail!(too_large(limit));
            }
            return Ok(patch);
        }
        let mut patch = PatchText::default();
        self.for_each_line(&mut |line| {
            if patch.text.len() + line.len() > limit {
                bail!(too_large(limit));
            }
            patch.text.push_str(&String::from_utf8_lossy(line));
            Ok(())
        })?;
        Ok(patch)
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

fn too_large(limit: usize) -> Error {
    let message = format!("the patch is larger than {}", text::size(limit as u64));
    Error::new(ErrorKind::TooLarge, message)
        .hint("name fewer paths, add --name-status, or leave out --json")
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
