//! Files that a restore moved out of its way, kept by the restore's id where no push can reach them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::git::Repo;
use crate::model::{RepoPath, Uid, refuse};
use crate::platform;
use crate::platform::disk;

pub fn root(repo: &Repo) -> PathBuf {
    repo.common_dir.join("checkpoint-rescued")
}

pub fn directory(repo: &Repo, restore: Uid) -> PathBuf {
    root(repo).join(restore.to_string())
}

/// Every file below `directory`: its path from there, and where it is.
pub fn files_in(directory: &Path) -> Result<Vec<(RepoPath, PathBuf)>> {
    let (mut files, mut pending) = (
        Vec::new(),
        vec![(RepoPath::default(), directory.to_owned())],
    );
    while let Some((path, on_disk)) = pending.pop() {
        match platform::try_lstat(&on_disk)? {
            Some(stat) if stat.kind == platform::FileKind::Directory => {
                for entry in on_disk
                    .read_dir()
                    .with_context(|| format!("cannot read '{}'", on_disk.display()))?
                {
                    let entry = entry?;
                    pending.push((
                        path.join(&platform::to_bytes(entry.file_name())),
                        entry.path(),
                    ));
                }
            }
            Some(_) => files.push((path, on_disk)),
            None => {}
        }
    }
    files.sort();
    Ok(files)
}

/// A file outside the working tree that a restore has replaced or made: where it was, and what it held.
fn outside_directory(repo: &Repo, restore: Uid) -> PathBuf {
    directory(repo, restore).with_extension("outside")
}

/// Moves `source` to `path`, outside the working tree, or with no `source` removes it. What was there is kept.
pub fn replace_outside(
    repo: &Repo,
    restore: Uid,
    path: &Path,
    source: Option<&Path>,
) -> Result<Option<PathBuf>> {
    let (keep, existing) = (outside_directory(repo, restore), platform::try_lstat(path)?);
    if existing.is_some_and(|stat| stat.kind != platform::FileKind::File) {
        bail!(
            refuse(format!("'{}' is not a regular file", path.display())).hint("name another file")
        );
    }
    disk::make_private_directory(&root(repo))?;
    disk::make_private_directory(&keep)?;
    disk::replace_via(
        &keep.join("new"),
        &keep.join("path"),
        disk::PRIVATE,
        &platform::to_bytes(path),
        disk::Durability::Flushed,
    )?;
    let content = keep.join("content");
    if let Some(stat) = existing {
        disk::create_with(&content, disk::PRIVATE, |file| {
            std::io::copy(&mut platform::open_plain(path)?, file)?;
            Ok(())
        })?;
        disk::flush_all(&[&content, &keep, &root(repo)])?;
        disk::set_permissions(&content, stat.permissions)?;
    }
    match source {
        Some(source) => disk::relocate(source, path)?,
        None => disk::remove(path)?,
    }
    Ok(existing.map(|_| content))
}

/// Reverses what `earlier` did outside the working tree, if anything, and returns the path.
pub fn return_outside(repo: &Repo, earlier: Uid, restore: Uid) -> Result<Option<PathBuf>> {
    let kept = outside_directory(repo, earlier);
    let Ok(path) = std::fs::read(kept.join("path")).map(|bytes| platform::to_path(&bytes)) else {
        return Ok(None);
    };
    let content = Some(kept.join("content")).filter(|content| content.exists());
    replace_outside(repo, restore, &path, content.as_deref())?;
    disk::remove_ours(&kept).map(|()| Some(path))
}
