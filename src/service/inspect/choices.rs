//! The checkpoints that a picker offers to restore.

use std::ffi::OsString;

use anyhow::Result;

use super::diff::changed_files;
use super::list::{self, ListRequest, Sessions};
use crate::engine::changes;
use crate::git::pathspec::Pathspec;
use crate::model::{Checkpoint, RepoPath};
use crate::service::Repository;

/// Older checkpoints than these can still be restored by name.
const MAX_CHOICES: usize = 200;

#[derive(Clone, Default)]
pub struct ChoicesRequest {
    /// The pathspecs that will limit the restore.
    pub paths: Vec<OsString>,
}

pub struct Choice {
    pub checkpoint: Checkpoint,
    /// The files that restoring it would change.
    pub files: Vec<RepoPath>,
}

/// At least one choice, newest first. They are from the session that was asked for, or else from all.
pub fn choices(repository: &Repository, request: ChoicesRequest) -> Result<Vec<Choice>> {
    let workspace = &repository.workspace;
    let paths = Pathspec::parse(repository.repo(), &request.paths)?;
    let list_request = ListRequest {
        sessions: workspace
            .requested
            .clone()
            .map_or(Sessions::All, Sessions::Named),
        limit: Some(MAX_CHOICES),
        ..ListRequest::default()
    };
    let rows = list::list(repository, list_request)?.rows;
    let mut checkpoints: Vec<Checkpoint> = rows.into_iter().map(|row| row.checkpoint).collect();
    checkpoints.retain(Checkpoint::has_files);
    if checkpoints.is_empty() {
        // If there is no checkpoint at all, this fails, and says how to get one.
        let newest = workspace.resolve(None)?;
        newest.require_files()?;
        checkpoints.push(newest);
    }

    let present = changes::working_tree(workspace.repo.clone(), &checkpoints[0].session)?;
    let mut choices = Vec::new();
    for checkpoint in checkpoints {
        // One damaged checkpoint must not keep the user from choosing another.
        let files = changed_files(&present.objects, present.side.tree, checkpoint.tree, &paths)
            .unwrap_or_default();
        choices.push(Choice {
            checkpoint,
            files: files.into_iter().map(|file| file.path).collect(),
        });
    }
    Ok(choices)
}
