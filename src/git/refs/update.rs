//! Changing refs through git, which also handles their packed copies and their reflogs.

use std::time::{Duration, Instant};

use anyhow::Result;
use gix::ObjectId;

use super::obstacle;
use super::read::{RefValue, below, names_below, value};
use crate::git::open::RefStorage;
use crate::git::repo::Repo;
use crate::git::wait::{Obstacle, Waiter};
use crate::model::observer::Awaited;
use crate::platform;
use crate::platform::disk::{self, Durability};

/// How long another program may hold the lock of one of our refs, as `git pack-refs` briefly does.
pub(super) const LOCK_TIMEOUT: Duration = Duration::from_secs(3);
/// A reftable has one lock for all refs, so the queue for it is longer.
const REFTABLE_TIMEOUT: Duration = Duration::from_secs(15);
/// Git waits this long for that lock at a time, so that the user can be told in between.
const REFTABLE_TRY: Duration = Duration::from_millis(500);
/// A failure with no sign of another writer is tried again this often, in case the sign was missed.
const QUIET_RETRIES: usize = 3;
const RETRY_PAUSE: Duration = Duration::from_millis(10);

/// Past this many, refs that only copy others are not flushed. Git flushes each ref by itself, which would take longer
/// than the push.
const MAX_FLUSHED_COPIES: usize = 16;

#[derive(Clone)]
pub struct RefUpdate {
    pub name: String,
    pub new: ObjectId,
}

/// Deletes a ref, whatever it holds.
pub fn delete(repo: &Repo, name: &str) -> Result<()> {
    force(repo, name, None)
}

/// Deletes a ref unless someone has moved it from `expected`.
pub fn delete_if_at(repo: &Repo, name: &str, expected: ObjectId) -> Result<()> {
    swap_through_git(repo, name, RefValue::At(expected), None)?;
    Ok(())
}

/// Sets refs, all below `prefix`, whatever they hold. It is for refs that only record what a remote has.
pub fn force_all(repo: &Repo, prefix: &str, updates: &[RefUpdate]) -> Result<()> {
    let current = below(repo, prefix)?;
    let needed: Vec<&RefUpdate> = updates
        .iter()
        .filter(|update| current.get(&update.name) != Some(&RefValue::At(update.new)))
        .collect();
    let commands: String = needed
        .iter()
        .map(|update| format!("update {} {}\n", update.name, update.new))
        .collect();
    let durability = if needed.len() > MAX_FLUSHED_COPIES {
        Durability::Unflushed
    } else {
        Durability::Flushed
    };
    if needed.is_empty() || run_update_ref(repo, &commands, durability).is_ok() {
        return Ok(());
    }
    // One broken ref fails the whole batch.
    for update in needed {
        force(repo, &update.name, Some(update.new))?;
    }
    Ok(())
}

/// Deletes all the refs below `prefix`, whatever they hold.
pub fn delete_below(repo: &Repo, prefix: &str) -> Result<()> {
    let names = names_below(repo, prefix)?;
    let commands: String = names
        .iter()
        .map(|name| format!("delete {name}\n"))
        .collect();
    if names.is_empty() || run_update_ref(repo, &commands, Durability::Flushed).is_ok() {
        return Ok(());
    }
    // One broken ref fails the whole batch.
    names.iter().try_for_each(|name| delete(repo, name))
}

/// We write no reflog, but plain git may have, and it would keep dropped checkpoints alive.
pub fn drop_reflog(repo: &Repo, name: &str) -> Result<()> {
    if repo.ref_storage == RefStorage::Files {
        return disk::remove(&repo.common_dir.join("logs").join(name));
    }
    // Git fails if there is no reflog, which is the usual case.
    let expire = ["reflog", "expire", "--expire=all", name];
    repo.plumbing().args(expire).output()?;
    Ok(())
}

fn force(repo: &Repo, name: &str, new: Option<ObjectId>) -> Result<()> {
    loop {
        let current = value(repo, name)?;
        if current == RefValue::of(new) || swap_through_git(repo, name, current, new)? {
            return Ok(());
        }
    }
}

/// Sets a ref, or deletes it if there is no `new`. Returns false if it does not hold `expected`.
pub(super) fn swap_through_git(
    repo: &Repo,
    name: &str,
    expected: RefValue,
    new: Option<ObjectId>,
) -> Result<bool> {
    let null = repo.hash().null();
    let old = match expected {
        RefValue::At(id) => id,
        RefValue::Absent => null,
        RefValue::Broken => {
            // Git refuses to touch a broken ref.
            disk::remove(&repo.common_dir.join(name))?;
            return swap_through_git(repo, name, value(repo, name)?, new);
        }
    };
    let command = format!("update {name} {} {old}\n", new.unwrap_or(null));
    let started = Instant::now();
    let tables = repo.common_dir.join("reftable/tables.list");
    let tables_lock = tables.with_added_extension("lock");
    let mut waiter = Waiter::new(&*repo.observer, Awaited::Lock);
    let mut quiet_failures = 0;
    loop {
        let tables_before = platform::signature_of(&tables);
        let Err(error) = run_update_ref(repo, &command, Durability::Flushed) else {
            if expected != RefValue::of(new) {
                repo.own_ref_updates.update(|count| count + 1);
            }
            return Ok(true);
        };
        let tables_changed = platform::signature_of(&tables) != tables_before;
        let is_contended = tables_changed || tables_lock.exists();
        if value(repo, name)? != expected {
            return Ok(false);
        }
        if expected == RefValue::Absent {
            obstacle::check(repo, name)?;
        }
        quiet_failures = if is_contended { 0 } else { quiet_failures + 1 };
        // Older versions of git do not wait for the lock of a reftable.
        if repo.ref_storage == RefStorage::Files
            || quiet_failures > QUIET_RETRIES
            || started.elapsed() >= REFTABLE_TIMEOUT
        {
            return Err(error.context(format!("cannot update {name}")));
        }
        if tables_changed {
            waiter.saw_progress();
        }
        if is_contended {
            waiter.check(|| Obstacle {
                what: format!("the program that holds '{}'", tables_lock.display()),
                next_step: "if no git process is running, remove that file".to_owned(),
            })?;
        }
        std::thread::sleep(RETRY_PAUSE);
    }
}

fn run_update_ref(repo: &Repo, commands: &str, durability: Durability) -> Result<()> {
    let timeout = LOCK_TIMEOUT.as_millis();
    let mut git = repo.plumbing();
    // A reftable takes one flush for any number of refs.
    if durability == Durability::Unflushed && repo.ref_storage == RefStorage::Files {
        git = git.setting("core.fsync=-reference");
    }
    git.setting(format!("core.filesRefLockTimeout={timeout}"))
        .setting(format!("core.packedRefsTimeout={timeout}"))
        .setting(format!("reftable.lockTimeout={}", REFTABLE_TRY.as_millis()))
        .setting("core.logAllRefUpdates=false")
        .args(["update-ref", "--stdin"])
        .feed(commands.as_bytes())?;
    Ok(())
}
