//! `diff`: comparing checkpoints with each other, and with the working tree.

use std::ffi::OsString;

use anyhow::Result;
use gix::ObjectId;
use schemars::JsonSchema;
use serde::Serialize;

use crate::engine::{Access, Preview, Workspace, capture, changes, nested};
pub use crate::git::diff::FileStatus;
use crate::git::patch::Patch;
pub use crate::git::patch::PatchStyle;
use crate::git::pathspec::Pathspec;
use crate::git::{self, ObjectBuffer, Objects, Repo};
use crate::model::note::Link;
use crate::model::{Checkpoint, RepoPath};
use crate::service::Repository;
use crate::store::Notes;
use crate::timeline::turns;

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

/// The difference as a report, with the patch as text. `patch` gives its exact bytes.
pub fn diff(repository: &Repository, request: DiffRequest) -> Result<DiffReport> {
    let max_size = request.max_patch_size.unwrap_or(usize::MAX);
    let stream = patch(repository, request)?;
    let comparison = &stream.comparison;
    let mut report = DiffReport {
        from: comparison.from.as_ref().map(Checkpoint::id),
        to: comparison.to.as_ref().map(Checkpoint::id),
        files: changed_files(
            comparison.objects(),
            comparison.old_tree,
            comparison.new_tree,
            &stream.paths,
        )?,
        patch: None,
        truncated: false,
    };
    if matches!(stream.style, PatchStyle::Appliable | PatchStyle::Readable) {
        let patch = stream.git_patch().text(max_size)?;
        report.patch = Some(patch.text);
        report.truncated = patch.is_truncated;
    }
    Ok(report)
}

/// A patch whose two sides have been found, so that a caller need open its output only now.
pub struct PatchStream {
    comparison: Comparison,
    paths: Pathspec,
    style: PatchStyle,
}

/// The difference as git writes it.
pub fn patch(repository: &Repository, request: DiffRequest) -> Result<PatchStream> {
    let workspace = &repository.workspace;
    let repo = repository.repo();
    let paths = Pathspec::parse(repo, &request.paths)?;
    let checkpoint = workspace.resolve(request.id.as_deref())?;
    let comparison = if request.worktree {
        Comparison::with_worktree(workspace, checkpoint)?
    } else if let Some(other) = &request.other {
        let other = workspace.resolve(Some(other))?;
        Comparison::between(workspace, Some(checkpoint), other)?
    } else {
        let before = turns::state_before(repo, &checkpoint)?;
        Comparison::between(workspace, before, checkpoint)?
    };
    Ok(PatchStream {
        comparison,
        paths,
        style: request.style,
    })
}

impl PatchStream {
    /// Hands the patch to `each_line`, a line at a time with its ending.
    pub fn for_each_line(&self, each_line: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.git_patch().stream(each_line)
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

    fn git_patch(&self) -> Patch<'_> {
        Patch {
            objects: self.comparison.objects(),
            old: self.comparison.old_tree,
            new: self.comparison.new_tree,
            style: self.style,
            paths: &self.paths,
        }
    }
}

/// Two trees that git can read for as long as this lives.
pub(super) struct Comparison {
    /// `None` is the commit that a first checkpoint was made on.
    from: Option<Checkpoint>,
    /// `None` is the working tree.
    to: Option<Checkpoint>,
    old_tree: ObjectId,
    pub new_tree: ObjectId,
    preview: Preview,
}

impl Comparison {
    pub fn with_worktree(workspace: &Workspace, from: Checkpoint) -> Result<Self> {
        let mut preview = Preview::new(&workspace.in_session(&from.session))?;
        let session = preview.current_session()?;
        let present = capture(&mut preview, &session)?;
        mention_nested(workspace.repo(), &from, &present.links);
        Ok(Self {
            old_tree: from.tree,
            new_tree: present.files.tree,
            from: Some(from),
            to: None,
            preview,
        })
    }

    fn between(workspace: &Workspace, from: Option<Checkpoint>, to: Checkpoint) -> Result<Self> {
        let repo = workspace.repo();
        if let Some(from) = &from
            && from.details != to.details
        {
            let note = Notes::of(repo, &to).unwrap_or_default();
            mention_nested(repo, from, &note.nested);
        }
        Ok(Self {
            old_tree: changes::tree_or_base(repo, from.as_ref(), &to),
            new_tree: to.tree,
            from,
            to: Some(to),
            preview: Preview::new(workspace)?,
        })
    }

    pub fn objects(&self) -> &ObjectBuffer {
        self.preview.objects()
    }
}

/// Tells the user of the nested repositories that have changed since `from`, which a patch cannot show.
fn mention_nested(repo: &Repo, from: &Checkpoint, links_after: &[Link]) {
    if links_after.is_empty() {
        return;
    }
    let note = Notes::of(repo, from).unwrap_or_default();
    for path in nested::changed(&note.nested, links_after) {
        repo.observer.notice(&format!(
            "files in the nested repository '{path}' differ too; run this there to see how"
        ));
    }
}

pub(super) fn changed_files(
    objects: &dyn Objects,
    old_tree: ObjectId,
    new_tree: ObjectId,
    paths: &Pathspec,
) -> Result<Vec<ChangedFile>> {
    let mut files = Vec::new();
    for change in git::diff::trees(objects, old_tree, new_tree)? {
        if paths.matches(&change.path) {
            files.push(ChangedFile {
                status: change.status(),
                path: change.path,
            });
        }
    }
    Ok(files)
}
