//! Putting files into the git directory with the permissions that `core.sharedRepository` asks for.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::repo::Repo;
use crate::platform::{self, disk};

/// `git gc` may remove an empty directory just after we have made it, so making it is tried this often.
const DIRECTORY_ATTEMPTS: usize = 5;

/// Gives a new file or directory the repository's shared permissions, if it has any.
pub fn share(repo: &Repo, path: &Path) -> Result<()> {
    let permissions = repo.gix.refs.shared_repository_permissions;
    gix_fs::set_shared_repository_permissions(path, permissions)
        .with_context(|| format!("cannot set the mode of '{}'", path.display()))
}

/// Renames a file into the git directory, and returns the directories that had to be made.
pub fn move_into_place(repo: &Repo, temporary: &Path, path: &Path) -> Result<Vec<PathBuf>> {
    share(repo, temporary)?;
    with_parent_directory(repo, path, || disk::relocate(temporary, path))
}

/// Runs `make_file`, first making the directory of `path` if that is missing. Returns the directories made.
pub fn with_parent_directory(
    repo: &Repo,
    path: &Path,
    make_file: impl Fn() -> Result<()>,
) -> Result<Vec<PathBuf>> {
    let mut made = Vec::new();
    for _ in 0..DIRECTORY_ATTEMPTS {
        match make_file() {
            Ok(()) => return Ok(made),
            Err(error) if error.downcast_ref().is_some_and(platform::is_missing) => {}
            Err(error) => return Err(error),
        }
        for directory in disk::make_directories(path.parent().unwrap_or(path))? {
            share(repo, &directory)?;
            made.push(directory);
        }
    }
    make_file()?;
    Ok(made)
}
