//! Comparing checkpoints with each other, and with the working tree.

use anyhow::Result;
use gix::ObjectId;
use serde::Serialize;

use crate::engine::Workspace;
use crate::engine::{Access, Preview};
use crate::git::pathspec::Pathspec;
use crate::model::note::Link;
use crate::model::{Checkpoint, RepoPath};
use crate::store;

/// Two trees that git can read for as long as this lives.
pub struct Comparison {
    pub trees: (ObjectId, ObjectId),
    /// `None` is the commit that a first checkpoint was made on.
    pub from: Option<Checkpoint>,
    /// `None` is the working tree.
    pub to: Option<Checkpoint>,
    pub preview: Preview,
}

#[derive(Serialize)]
pub struct ChangedFile {
    pub path: RepoPath,
    pub status: crate::git::diff::FileStatus,
}

/// One checkpoint's own change, or the way from it to `second` or to the working tree.
pub fn compare(
    workspace: &Workspace,
    first: Option<&str>,
    second: Option<&str>,
    worktree: bool,
) -> Result<Comparison> {
    let (repo, first) = (&workspace.repo, workspace.resolve(first)?);
    if worktree {
        let mut edit = Preview::new(&workspace.in_session(&first.session))?;
        let present = {
            let session = edit.current_session()?;
            crate::engine::capture(&mut edit, &session)?
        };

        mention_nested(workspace, Some(&first), &present.links);
        return Ok(Comparison {
            trees: (first.tree, present.files.tree),
            from: Some(first),
            to: None,
            preview: edit,
        });
    }
    let (from, to) = match second {
        Some(second) => (Some(first), workspace.resolve(Some(second))?),
        None => (
            crate::timeline::turns::state_before(crate::git::Objects::repo(repo), &first)?,
            first,
        ),
    };
    if from.as_ref().is_some_and(|from| from.details != to.details) {
        mention_nested(
            workspace,
            from.as_ref(),
            &store::Notes::of(repo, &to).unwrap_or_default().nested,
        );
    }
    let old = from
        .as_ref()
        .map_or_else(|| repo.tree_or_empty(to.head.commit), |from| from.tree);
    Ok(Comparison {
        trees: (old, to.tree),
        from,
        to: Some(to),
        preview: Preview::new(workspace)?,
    })
}

/// A patch cannot show what has changed inside a nested repository.
fn mention_nested(workspace: &Workspace, from: Option<&Checkpoint>, after: &[Link]) {
    let note = from
        .filter(|_| !after.is_empty())
        .and_then(|from| store::Notes::of(&workspace.repo, from).ok());
    for before in note.into_iter().flat_map(|note| note.nested) {
        if after
            .iter()
            .any(|link| link.path == before.path && link.files != before.files)
        {
            workspace.repo.observer.notice(&format!(
                "files in the nested repository '{}' differ too; run this there to see how",
                before.path
            ));
        }
    }
}

impl Comparison {
    pub fn objects(&self) -> &crate::git::ObjectBuffer {
        self.preview.objects()
    }

    pub fn files(&self, _workspace: &Workspace, paths: &Pathspec) -> Result<Vec<ChangedFile>> {
        changed_files(self.objects(), self.trees, paths)
    }
}

pub fn changed_files(
    objects: &crate::git::ObjectBuffer,
    (old, new): (ObjectId, ObjectId),
    paths: &Pathspec,
) -> Result<Vec<ChangedFile>> {
    let changes = objects
        .diff_trees(old, new)?
        .into_iter()
        .filter(|change| paths.matches(&change.path));
    Ok(changes
        .map(|change| ChangedFile {
            status: change.status(),
            path: change.path,
        })
        .collect())
}
