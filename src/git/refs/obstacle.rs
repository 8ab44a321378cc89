//! What keeps a ref from being made: refs are named like files, so `a` and `a/b` cannot both exist.

use std::path::Path;

use anyhow::{Result, bail};

use super::read::{RefValue, below, value};
use crate::git::open::RefStorage;
use crate::git::repo::Repo;
use crate::model::text::shell_word;
use crate::model::{Error, ErrorKind};
use crate::platform::{self, disk};

/// Refuses if another ref is in the way of a new one called `name`.
pub(super) fn check(repo: &Repo, name: &str) -> Result<()> {
    let Some(obstacle) = find(repo, name)? else {
        return Ok(());
    };
    let message = format!("cannot make the ref {name}, because the ref {obstacle} is in the way");
    let mut error = Error::new(ErrorKind::AlreadyExists, message);
    if obstacle.len() > name.len() {
        error = error.hint("choose another name with --session");
    }
    let old = shell_word(&obstacle);
    let moved = obstacle.replacen("checkpoints", "old-checkpoints", 1);
    let new = shell_word(&moved);
    bail!(error.hint(format!(
        "to rename it, run 'git update-ref {new} {old}' and then 'git update-ref --no-deref -d {old}'"
    )))
}

fn find(repo: &Repo, name: &str) -> Result<Option<String>> {
    // The first directory is `refs` itself.
    for (end, _) in name.match_indices('/').skip(1) {
        let above = &name[..end];
        // A symbolic ref has a file and no value.
        let has_file =
            repo.ref_storage == RefStorage::Files && repo.common_dir.join(above).is_file();
        if has_file || value(repo, above)? != RefValue::Absent {
            return Ok(Some(above.to_owned()));
        }
    }
    Ok(below(repo, &format!("{name}/"))?.into_keys().next())
}

/// Removes the empty directories that deleted refs have left at `path`, as git does. It fails on any file.
pub(super) fn remove_empty_directories(path: &Path) -> Result<()> {
    if !platform::is_directory(path) {
        return Ok(());
    }
    for entry in path.read_dir()? {
        remove_empty_directories(&entry?.path())?;
    }
    disk::remove_directory(path)
}
