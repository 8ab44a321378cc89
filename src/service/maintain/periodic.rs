//! What follows a checkpoint now and then: the pruning that the user has asked for, and git's own maintenance.

use std::time::Duration;

use anyhow::Result;

use super::prune::{Rule, prune_sessions};
use crate::engine::Workspace;
use crate::git::{Repo, maintenance};
use crate::model::Checkpoint;
use crate::platform::disk;
use crate::settings;
use crate::store::Address;
use crate::store::rewrite::Bases;
use crate::timeline::retention::Limits;

/// A rewrite costs as much as the session is long, so from this number on a session is not pruned every time.
const LONG_SESSION: u64 = 100;
const PRUNE_LONG_SESSION_EVERY: u64 = 25;
const MAINTAIN_EVERY: u64 = 200;
/// Short sessions never reach that number, so a new session starts maintenance if none has run for this long.
const MAINTENANCE_INTERVAL: Duration = Duration::from_secs(24 * 3600);

/// Returns `new` as it is afterwards, since pruning changes its commit. A failure here does not undo the checkpoint.
pub fn after(workspace: &Workspace, new: Checkpoint) -> Checkpoint {
    let repo = workspace.repo();
    let report = |error: anyhow::Error| {
        repo.observer
            .notice(&format!("the checkpoint was made, but {error:#}"));
    };
    let may_have_changed = prune_as_configured(workspace, &new).unwrap_or_else(|error| {
        report(error);
        true
    });
    if let Err(error) = maintain(repo, &new) {
        report(error);
    }
    if may_have_changed
        && let Ok(Some(tip)) = Address::of(&new).tip(repo)
        && tip.uid == new.uid
    {
        return tip;
    }
    new
}

/// Returns whether anything was pruned.
fn prune_as_configured(workspace: &Workspace, new: &Checkpoint) -> Result<bool> {
    if new.number >= LONG_SESSION && !new.number.is_multiple_of(PRUNE_LONG_SESSION_EVERY) {
        return Ok(false);
    }
    let rule = Rule {
        limits: Limits {
            keep: settings::KEEP.get(workspace.repo())?,
            before: settings::MAX_AGE.get(workspace.repo())?,
        },
        bases: Bases::Keep,
    };
    // Sessions that have ended make no more checkpoints, so all are pruned when a new one begins.
    let scope = if new.number == 1 {
        workspace.requesting(None)
    } else {
        workspace.in_session(&new.session)
    };
    Ok(!prune_sessions(&scope, rule)?.is_empty())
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
    if last_started
        .elapsed()
        .is_ok_and(|age| age > MAINTENANCE_INTERVAL)
    {
        start_maintenance(repo)?;
    }
    Ok(())
}

fn start_maintenance(repo: &Repo) -> Result<()> {
    let stamp = repo.paths().maintenance_stamp();
    disk::append(&stamp, b"")?;
    disk::touch(&stamp)?;
    maintenance::start(repo)
}
