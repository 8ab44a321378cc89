//! The boundaries of a shallow repository: the commits whose parents git ignores.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::hashtable::HashSet;

use crate::git::repo::Repo;
use crate::model::id::parse_object_id;
use crate::platform::{self, disk};

pub fn boundaries(repo: &Repo) -> Result<Vec<ObjectId>> {
    match std::fs::read(file(repo)) {
        Ok(lines) => Ok(lines.lines().filter_map(parse_object_id).collect()),
        Err(error) if platform::is_missing(&error) => Ok(Vec::new()),
        Err(error) => Err(error.into()),
    }
}

/// Makes git see the parents of `commits` again. All that those reach must be here.
///
/// Git has no command for this, so the file is replaced as git does it: through its lock file.
pub fn remove_boundaries(repo: &Repo, commits: &HashSet) -> Result<()> {
    let path = file(repo);
    let lock_path = path.with_extension("lock");
    let permissions = platform::lstat(&path)?.permissions;
    let lock = disk::create_with(&lock_path, permissions, |lock| {
        let mut remaining = boundaries(repo)?;
        remaining.retain(|boundary| !commits.contains(boundary));
        let lines: String = remaining.iter().map(|id| format!("{id}\n")).collect();
        lock.write_all(lines.as_bytes())?;
        Ok(lock.sync_all()?)
    })?;
    let is_empty = lock.metadata().is_ok_and(|found| found.len() == 0);
    drop(lock);

    // Even an empty file would make the repository count as shallow.
    let replaced = if is_empty {
        disk::remove(&path)
    } else {
        disk::rename(&lock_path, &path)
    };
    if is_empty || replaced.is_err() {
        disk::remove(&lock_path)?;
    }
    replaced
}

fn file(repo: &Repo) -> PathBuf {
    repo.common_dir.join("shallow")
}
