//! Files that a restore moved out of its way, kept by the restore's id where no push can reach them.

use std::fs;
use std::io::ErrorKind::PermissionDenied;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::git::Repo;
use crate::model::{Error, ErrorKind, RepoPath, Uid};
use crate::platform::disk::{self, Durability};
use crate::platform::{self, FileKind};
use crate::worktree::files::is_hold;

/// For a file outside the working tree, two files are kept: where it was, and what it held if it existed.
const PATH_FILE: &str = "path";
const CONTENT_FILE: &str = "content";

/// Why a file is rescued if the present snapshot neither has it nor names it.
pub(super) const IGNORED: &str = "ignored";

/// Whether a file that was rescued or omitted for `reason` was meant to stay out of checkpoints.
pub fn is_private(reason: &str) -> bool {
    reason == IGNORED || is_hold(reason)
}

/// Durably moves the file `from` to `path` in `directory`, which is that of one restore.
pub(super) fn move_in(repo: &Repo, from: &Path, directory: &Path, path: &RepoPath) -> Result<()> {
    let to = directory.join(platform::to_path(path.as_bytes()));
    make_directory(repo, directory)?;
    let mut created = disk::make_directories(to.parent().unwrap_or(directory))?;
    disk::relocate(from, &to)?;
    created.extend([to, directory.to_owned(), repo.paths().rescued()]);
    disk::flush_parents(created)
}

/// Every file below `directory`, sorted: its path from there, and where it is.
pub fn files_in(directory: &Path) -> Result<Vec<(RepoPath, PathBuf)>> {
    let mut files = Vec::new();
    let mut pending = vec![(RepoPath::default(), directory.to_owned())];
    while let Some((path, on_disk)) = pending.pop() {
        let Some(stat) = platform::try_lstat(&on_disk)? else {
            continue;
        };
        if stat.kind != FileKind::Directory {
            files.push((path, on_disk));
            continue;
        }
        let entries = match on_disk.read_dir() {
            // In a shared repository, what another user's restore rescued is private to them.
            Err(error) if error.kind() == PermissionDenied && !path.is_root() => continue,
            entries => entries.with_context(|| format!("cannot read '{}'", on_disk.display()))?,
        };
        for entry in entries {
            let entry = entry?;
            let name = platform::to_bytes(entry.file_name());
            pending.push((path.join(&name), entry.path()));
        }
    }
    files.sort();
    Ok(files)
}

/// Makes the private `directory` for one restore's files. In a shared repository others can make theirs beside it.
fn make_directory(repo: &Repo, directory: &Path) -> Result<()> {
    if !repo.is_shared() {
        disk::make_private_directory(&repo.paths().rescued())?;
    }
    disk::make_private_directory(directory)
}

/// Moves `source` to `path`, outside the working tree, or with no `source` removes `path`.
///
/// If there was a file at `path`, this keeps a copy and returns where that is.
pub fn replace_outside(
    repo: &Repo,
    restore: Uid,
    path: &Path,
    source: Option<&Path>,
) -> Result<Option<PathBuf>> {
    let copy = keep_outside(repo, restore, path)?;
    match source {
        Some(source) => disk::relocate(source, path)?,
        None => disk::remove(path)?,
    }
    Ok(copy)
}

/// Durably records `path` and copies its content, if it has any.
fn keep_outside(repo: &Repo, restore: Uid, path: &Path) -> Result<Option<PathBuf>> {
    let existing = platform::try_lstat(path)?;
    if existing.is_some_and(|stat| stat.kind != FileKind::File) {
        let message = format!("'{}' is not a regular file", path.display());
        bail!(Error::new(ErrorKind::Conflict, message).hint("name another file"));
    }
    let all_rescues = repo.paths().rescued();
    let directory = repo.paths().rescued_outside_by(restore);
    make_directory(repo, &directory)?;
    disk::replace_via(
        &directory.join("new"),
        &directory.join(PATH_FILE),
        disk::PRIVATE,
        &platform::to_bytes(path),
        Durability::Flushed,
    )?;
    let Some(stat) = existing else {
        return Ok(None);
    };
    let copy = directory.join(CONTENT_FILE);
    disk::copy_privately(path, &copy)?;
    disk::flush_all(&[&copy, &directory, &all_rescues])?;
    disk::set_permissions(&copy, stat.permissions)?;
    Ok(Some(copy))
}

/// Reverses, as part of `restore`, what `earlier` did outside the working tree. Returns the path, if there was one.
pub fn return_outside(repo: &Repo, earlier: Uid, restore: Uid) -> Result<Option<PathBuf>> {
    let directory = repo.paths().rescued_outside_by(earlier);
    let Ok(bytes) = fs::read(directory.join(PATH_FILE)) else {
        return Ok(None);
    };
    let path = platform::to_path(&bytes);
    let copy = directory.join(CONTENT_FILE);
    let source = if copy.exists() {
        Some(copy.as_path())
    } else {
        None
    };
    replace_outside(repo, restore, &path, source)?;
    disk::remove_ours(&directory)?;
    Ok(Some(path))
}
