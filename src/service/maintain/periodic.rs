//! What follows a checkpoint now and then: the pruning that the user has asked for, the warning about disk, and git's
//! own maintenance. None of it reads every session.

use std::time::Duration;

use anyhow::{Context, Result};

use super::prune::{Explaining, Pruner, Threshold};
use super::{dropping, size};
use crate::agents::recent;
use crate::engine::{Workspace, lfs};
use crate::git::{Repo, maintenance, refs};
use crate::model::{Checkpoint, Kind, Name};
use crate::platform::disk;
use crate::settings;
use crate::store::rewrite::Bases;
use crate::store::{self, Address};
use crate::sync::shallow;
use crate::timeline::retention::{Limits, Trigger};

/// A rewrite costs as much as the session is long, so from this number on a session is not pruned every time.
const LONG_SESSION: u64 = 100;
const PRUNE_LONG_SESSION_EVERY: u64 = 25;
/// How many other sessions a new one prunes.
const SESSIONS_PER_SWEEP: usize = 8;
const MAINTAIN_EVERY: u64 = 200;
/// Short sessions never reach that number, so a new session starts maintenance if none has run for this long.
const MAINTENANCE_INTERVAL: Duration = Duration::from_secs(24 * 3600);

/// Returns `new` as it is afterwards, since pruning changes its commit. A failure here does not undo the checkpoint.
pub fn after(workspace: &Workspace, new: Checkpoint) -> Checkpoint {
    let repo = workspace.repo();
    let report = |outcome: Result<()>| {
        if let Err(error) = outcome {
            let text = format!("the checkpoint was made, but {error:#}");
            // An agent's user hears of it once a turn, and not at every tool call.
            if new.kind == Kind::PROMPT {
                repo.observer.alert(&text);
            } else {
                repo.observer.notice(&text);
            }
        }
    };
    if new.number == 1 {
        report(record_new_session(repo, &new.session));
    }
    let limits = configured_limits(repo);
    let prunes = limits.as_ref().is_ok_and(Limits::is_set);
    report(limits.and_then(|limits| prune_if_due(workspace, &new, limits)));
    report(maintain(repo, &new));
    report(size::count_and_warn(repo));
    if prunes
        && let Ok(Some(tip)) = Address::of(&new).tip(repo)
        && tip.uid == new.uid
    {
        return tip;
    }
    new
}

/// Both limits must let a checkpoint go, so if a setting is bad, nothing is pruned.
pub fn configured_limits(repo: &Repo) -> Result<Limits> {
    let read = || -> Result<Limits> {
        Explaining::configured(repo)?;
        Ok(Limits {
            keep: settings::KEEP.get(repo)?,
            before: settings::MAX_AGE.get(repo)?,
        })
    };
    read().context("nothing is being pruned")
}

fn record_new_session(repo: &Repo, session: &Name) -> Result<()> {
    if recent::add(repo, session)?.is_empty() {
        size::start_from_nothing(repo)?;
    }
    Ok(())
}

fn prune_if_due(workspace: &Workspace, new: &Checkpoint, limits: Limits) -> Result<()> {
    let is_due = new.number < LONG_SESSION || new.number.is_multiple_of(PRUNE_LONG_SESSION_EVERY);
    if !limits.is_set() || !is_due {
        return Ok(());
    }
    let repo = workspace.repo();
    // Sessions that have ended make no more checkpoints, so some of them are pruned whenever a new one begins.
    let names = if new.number == 1 {
        next_to_sweep(repo, &new.session)?
    } else {
        vec![new.session.clone()]
    };
    let explaining = Explaining::configured(repo)?;
    let mut pruner = Pruner::new(workspace, limits, Trigger::Setting, Bases::Keep, explaining);
    let mut worthwhile = Vec::new();
    let mut failure = Ok(());
    for name in names {
        let threshold = if name == new.session {
            Threshold::Fifth
        } else {
            Threshold::Anything
        };
        match pruner.is_worthwhile(&name, threshold) {
            Ok(true) => worthwhile.push(name),
            Ok(false) => {}
            // A damaged session must not keep the others from being pruned.
            Err(error) => failure = Err(error.context(format!("{name} was not pruned"))),
        }
    }
    if !worthwhile.is_empty() {
        pruner.prune(&worthwhile)?;
        dropping::give_back_disk(repo)?;
    }
    failure
}

/// The session that began before `new`, and the next few by name after those that were swept last.
fn next_to_sweep(repo: &Repo, new: &Name) -> Result<Vec<Name>> {
    let cursor_path = repo.paths().sweep_cursor();
    let cursor = std::fs::read_to_string(&cursor_path).unwrap_or_default();
    let mut ref_names = refs::names_below(repo, store::SESSIONS)?;
    let start = ref_names.partition_point(|ref_name| *ref_name <= cursor);
    ref_names.rotate_left(start);
    ref_names.truncate(SESSIONS_PER_SWEEP);
    if let Some(last) = ref_names.last() {
        disk::replace_cache(&cursor_path, last.as_bytes());
    }

    let addresses = ref_names.iter().filter_map(|name| Address::of_ref(name));
    let mut names: Vec<Name> = addresses.map(|address| address.name).collect();
    let previous = recent::sessions(repo)?.into_iter().find(|name| name != new);
    if let Some(previous) = previous
        && !names.contains(&previous)
    {
        names.push(previous);
    }
    Ok(names)
}

fn maintain(repo: &Repo, new: &Checkpoint) -> Result<()> {
    if new.number.is_multiple_of(MAINTAIN_EVERY) {
        return start_maintenance(repo);
    }
    if new.number > 1 {
        return Ok(());
    }
    let stamp = repo.paths().maintenance_stamp();
    let Ok(last_started) = stamp.metadata().and_then(|metadata| metadata.modified()) else {
        // The first session has nothing to pack yet, so it only starts the clock.
        return disk::append(&stamp, b"");
    };
    // A stamp in the future was left by a wrong clock, and would put maintenance off until then.
    let age = last_started
        .elapsed()
        .unwrap_or_else(|ahead| ahead.duration());
    if age > MAINTENANCE_INTERVAL {
        start_maintenance(repo)?;
    }
    Ok(())
}

fn start_maintenance(repo: &Repo) -> Result<()> {
    let stamp = repo.paths().maintenance_stamp();
    disk::append(&stamp, b"")?;
    disk::touch(&stamp)?;
    // Git's gc would delete the checkpoints behind a shallow boundary.
    shallow::reconnect(repo)?;
    size::measure_if_unknown(repo)?;
    if configured_limits(repo).is_ok_and(|limits| limits.is_set()) {
        lfs::release(repo);
    }
    maintenance::start(repo)
}
