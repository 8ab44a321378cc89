//! Moving one of our own refs durably, in a way that a crash cannot leave locked for good.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::object::Kind;

use super::obstacle;
use super::read::{RefValue, read_loose, value};
use super::update::{LOCK_TIMEOUT, swap_through_git};
use crate::git::objects::Objects;
use crate::git::open::RefStorage;
use crate::git::permissions;
use crate::git::repo::Repo;
use crate::git::wait::{Obstacle, Waiter};
use crate::model::commit::is_ours;
use crate::model::error::io_kind;
use crate::model::observer::Awaited;
use crate::model::{Error, ErrorKind};
use crate::platform::{self, disk};

const LOCK_HINT: &str = "wait for it to finish; if no git process is running, remove that file";

/// A file of ours that holds a ref's next value.
///
/// Git locks a ref by making `<ref>.lock`. Ours is a hard link to the claim, which is how a lock that we left
/// behind is told from another program's. Only the holder of the session's lock may use a claim.
pub struct Claim {
    pub ref_name: String,
    pub path: PathBuf,
}

impl Claim {
    /// Writes the claim. The caller must flush it.
    pub(in crate::git) fn write(&self, repo: &Repo, new: ObjectId) -> Result<File> {
        if self.path.exists() {
            disk::remove(&self.path)?;
        }
        let file = disk::create(&self.path, disk::ORDINARY, format!("{new}\n").as_bytes())?;
        permissions::share(repo, &self.path)?;
        Ok(file)
    }

    /// Moves the ref from `expected` to `new`. Returns false if someone else has moved it.
    pub fn swap(&self, repo: &Repo, expected: RefValue, new: ObjectId) -> Result<bool> {
        if repo.environment.is_quarantined() {
            let message = "no ref may be changed while git checks a push";
            bail!(
                Error::new(ErrorKind::Unsupported, message)
                    .hint("run this from the post-receive hook")
            );
        }
        if repo.ref_storage == RefStorage::Reftable {
            return swap_through_git(repo, &self.ref_name, expected, Some(new));
        }
        if expected == RefValue::Absent {
            self.check_room(repo)?;
            obstacle::remove_empty_directories(&repo.common_dir.join(&self.ref_name))?;
        }
        // It has usually been written and flushed together with the objects.
        if read_loose(&self.path)? != RefValue::At(new) {
            self.write(repo, new)?;
            disk::flush(&self.path)?;
        }

        let mut new_paths = self.take_lock(repo, new)?;
        let swapped = self.commit_lock(repo, expected);
        if !matches!(swapped, Ok(true)) {
            disk::remove(&self.lock_path(repo))?;
            return swapped;
        }
        new_paths.push(repo.common_dir.join(&self.ref_name));
        disk::flush_parents(new_paths)?;
        // The ref has moved, and a claim that stays behind does no harm.
        let _ = disk::remove(&self.path);
        Ok(true)
    }

    /// Refuses if another ref is in the way of this one. In a reftable, git does so when the ref is made.
    pub fn check_room(&self, repo: &Repo) -> Result<()> {
        if repo.ref_storage == RefStorage::Reftable {
            return Ok(());
        }
        obstacle::check(repo, &self.ref_name)
    }

    /// Removes the ref's lock if a process of ours left it behind.
    pub fn clear_stale_lock(&self, repo: &Repo) -> Result<()> {
        let lock = self.lock_path(repo);
        if self.path.symlink_metadata().is_err() {
            if is_abandoned(repo, &lock) {
                disk::remove(&lock)?;
            }
            return Ok(());
        }
        if platform::same_file(&self.path, &lock) || self.was_copied_to(&lock) {
            disk::remove(&lock)?;
        }
        disk::remove(&self.path)
    }

    fn lock_path(&self, repo: &Repo) -> PathBuf {
        repo.common_dir.join(format!("{}.lock", self.ref_name))
    }

    /// Where there are no hard links, the lock is a copy of the claim.
    fn was_copied_to(&self, lock: &Path) -> bool {
        let Ok(claimed @ RefValue::At(_)) = read_loose(&self.path) else {
            return false;
        };
        read_loose(lock).is_ok_and(|locked| locked == claimed)
    }

    /// Waits for the ref's lock, and returns the directories that were made for it.
    fn take_lock(&self, repo: &Repo, new: ObjectId) -> Result<Vec<PathBuf>> {
        let lock = self.lock_path(repo);
        let started = Instant::now();
        let mut waiter = Waiter::new(&*repo.observer, Awaited::Lock);
        loop {
            match permissions::with_parent_directory(repo, &lock, || self.link_to(repo, &lock, new))
            {
                Err(error) if io_kind(&error) == Some(io::ErrorKind::AlreadyExists) => {}
                other => return other,
            }
            if started.elapsed() > LOCK_TIMEOUT {
                if !is_abandoned(repo, &lock) {
                    let message = format!("another program holds '{}'", lock.display());
                    bail!(Error::new(ErrorKind::Busy, message).hint(LOCK_HINT));
                }
                disk::remove(&lock)?;
                continue;
            }
            waiter.check(|| Obstacle {
                what: format!("the program that holds '{}'", lock.display()),
                next_step: "if no git process is running, remove that file".to_owned(),
            })?;
            waiter.pause();
        }
    }

    fn link_to(&self, repo: &Repo, lock: &Path, new: ObjectId) -> Result<()> {
        let Err(error) = disk::hard_link(&self.path, lock) else {
            return Ok(());
        };
        if !io_kind(&error).is_some_and(may_lack_hard_links) {
            return Err(error);
        }
        disk::create(lock, disk::ORDINARY, format!("{new}\n").as_bytes())?;
        permissions::share(repo, lock)?;
        disk::flush(lock)
    }

    /// Renames the lock to the ref, if the ref still holds `expected`.
    fn commit_lock(&self, repo: &Repo, expected: RefValue) -> Result<bool> {
        if value(repo, &self.ref_name)? != expected {
            return Ok(false);
        }
        disk::rename(&self.lock_path(repo), &repo.common_dir.join(&self.ref_name))?;
        Ok(true)
    }
}

/// Filesystems without hard links give many errors for that, so any counts that has no other meaning here.
fn may_lack_hard_links(error: io::ErrorKind) -> bool {
    use io::ErrorKind::{AlreadyExists, NotADirectory, NotFound, StorageFull};
    !matches!(
        error,
        AlreadyExists | NotADirectory | NotFound | StorageFull
    )
}

/// If the claim was deleted with the state directory, a lock of ours is known by its age and by the commit in it.
fn is_abandoned(repo: &Repo, lock: &Path) -> bool {
    let Ok(RefValue::At(commit)) = read_loose(lock) else {
        return false;
    };
    let Ok(modified) = lock.metadata().and_then(|metadata| metadata.modified()) else {
        return false;
    };
    if !modified.elapsed().is_ok_and(|age| age > LOCK_TIMEOUT) {
        return false;
    }
    let Ok(data) = repo.read(commit, Kind::Commit) else {
        return false;
    };
    is_ours(commit, &data)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_that_rust_has_no_kind_for_may_mean_no_hard_links() {
        let unknown = io::Error::from_raw_os_error(9999);
        assert!(may_lack_hard_links(unknown.kind()));
        assert!(!may_lack_hard_links(io::ErrorKind::AlreadyExists));
    }
}
