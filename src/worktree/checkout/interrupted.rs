//! How far an interrupted restore got, and what has happened to its files since.

use anyhow::Result;

use super::journal::WrittenAt;
use super::rescue;
use super::work::{Operation, Work, has_real_parents};
use crate::git::Repo;
use crate::model::RepoPath;
use crate::platform::{self, FileKind, disk};
use crate::worktree::digest::digest_of;

/// The paths that are still to be written, removed or given a mode.
pub fn pending_paths(repo: &Repo, work: &Work) -> Result<Vec<RepoPath>> {
    let mut pending = Vec::new();
    for operation in &work.operations {
        if is_pending(repo, operation)? {
            pending.push(operation.path.clone());
        }
    }
    Ok(pending)
}

fn is_pending(repo: &Repo, operation: &Operation) -> Result<bool> {
    if operation.source.is_some() {
        return Ok(!operation.is_moved(repo));
    }
    let Ok(stat) = platform::lstat(&repo.on_disk(&operation.path)?) else {
        return Ok(false);
    };
    Ok(match operation.permissions {
        Some(permissions) => stat.permissions != permissions,
        None => stat.kind != FileKind::Directory,
    })
}

/// A file that the restore had replaced or removed, and that has been written again as it was, as by `git restore`.
pub fn file_taken_back(repo: &Repo, work: &Work, journal: WrittenAt) -> Result<Option<RepoPath>> {
    for operation in &work.operations {
        let on_disk = repo.on_disk(&operation.path)?;
        let may_be_done = operation.is_removal() || operation.is_moved(repo);
        if may_be_done
            && operation.replaces.is_some()
            && journal.is_before_last_write(&on_disk)
            && digest_of(&on_disk).is_ok_and(|digest| digest == operation.replaces)
        {
            return Ok(Some(operation.path.clone()));
        }
    }
    Ok(None)
}

/// Moves the rescued files back, where nothing has taken their place.
pub fn return_rescued(repo: &Repo, work: &Work) -> Result<()> {
    for (path, rescued) in rescue::files_in(&work.rescue_to.on_disk(repo))? {
        let on_disk = repo.on_disk(&path)?;
        if has_real_parents(repo, &path) && platform::try_lstat(&on_disk)?.is_none() {
            disk::relocate(&rescued, &on_disk)?;
            disk::flush_parents([on_disk])?;
        }
    }
    Ok(())
}
