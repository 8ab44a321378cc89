//! The index's file: locking it, making it, and doing without it.

use std::path::Path;

use anyhow::{Context, Result};

use super::database::Database;
use super::update::{Stamps, Wanted, update};
use crate::git::{Repo, wait};
use crate::model::ErrorKind;
use crate::model::error::kind_of;
use crate::platform::disk::{self, Lock};
use crate::store::Address;

/// Calls `ask` on an index that is up to date, for `only` that session or else for all. It may call it again if the
/// index turns out to be damaged.
pub fn read<T>(
    repo: &Repo,
    only: Option<&Address>,
    ask: &dyn Fn(&Database) -> Result<T>,
) -> Result<T> {
    let path = repo.paths().search_index();
    let lock = match lock(repo) {
        Err(error) if kind_of(&error) == ErrorKind::Busy => return Err(error),
        other => other,
    };
    // The file is there before the refs are read, so a command that removes text after that waits and then removes it.
    let opened = if lock.is_ok() {
        open_or_create(repo, &path)
    } else {
        // In a repository that cannot be written, an index that is up to date can still be read.
        Database::open_to_read(&path)
    };
    let stamps = Stamps::read(repo)?;
    let wanted = only.map_or(Wanted::All, Wanted::One);
    let update_and_ask = |database: Database| {
        update(repo, &database, &stamps, wanted)?;
        ask(&database)
    };

    if let Ok(answer) = opened.and_then(update_and_ask) {
        return Ok(answer);
    }
    let rebuilt = lock.and_then(|_held| {
        empty(repo, &path)?;
        update_and_ask(Database::open(&path)?)
    });
    rebuilt.or_else(|error| {
        let notice = format!("the search index cannot be kept, so this is slow: {error:#}");
        repo.observer.notice(&notice);
        let answer = Database::temporary().and_then(update_and_ask);
        answer.context("cannot build a temporary search index")
    })
}

/// Takes out of the index all text that the sessions no longer have. It adds none, and makes no index.
///
/// If that cannot be done, the whole index is deleted.
pub fn remove_stale(repo: &Repo) -> Result<()> {
    let path = repo.paths().search_index();
    if path.symlink_metadata().is_err() {
        return Ok(());
    }
    let lock = lock(repo);
    let remove = || {
        let database = Database::open(&path)?;
        update(repo, &database, &Stamps::read(repo)?, Wanted::None)
    };
    if lock.is_ok() && remove().is_ok() {
        return Ok(());
    }
    delete(&path).context("the search index may still have the text that was removed")
}

fn lock(repo: &Repo) -> Result<Lock> {
    let path = repo.paths().search_lock();
    wait::for_lock(&*repo.observer, &path, "the search index")
}

/// SQLite would let everyone read a file that it makes. It gives its journal the permissions of this one.
fn open_or_create(repo: &Repo, path: &Path) -> Result<Database> {
    if !path.symlink_metadata().is_ok_and(|found| found.is_file()) {
        delete(path)?;
        disk::create(path, permissions(repo), &[])?;
    }
    Database::open(path)
}

/// Replaces the file in one step, since `remove_stale` does not wait for an index that it finds missing.
fn empty(repo: &Repo, path: &Path) -> Result<()> {
    remove_journal(path)?;
    disk::replace(path, permissions(repo), &[], disk::Durability::Unflushed)
}

/// Whoever may remove a session must be able to take it out of the index.
fn permissions(repo: &Repo) -> u16 {
    if repo.is_shared() {
        disk::ORDINARY
    } else {
        disk::PRIVATE
    }
}

fn delete(path: &Path) -> Result<()> {
    disk::remove(path)?;
    remove_journal(path)
}

fn remove_journal(path: &Path) -> Result<()> {
    let mut journal = path.as_os_str().to_owned();
    journal.push("-journal");
    disk::remove(Path::new(&journal))
}
