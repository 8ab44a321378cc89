//! Naming the paths that a restore cannot set right, because a checkpoint omitted them.
//!
//! Nothing is known of an omitted file's content, so its times tell whether it may have changed.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use crate::engine::working_state::WorkingState;
use crate::git::{Repo, tree};
use crate::model::checkpoint::now;
use crate::model::note::Omission;
use crate::model::{Checkpoint, RepoPath};
use crate::platform::{self, FileKind, SECOND, Stat};
use crate::worktree::checkout::rescue;

/// How far a filesystem's clock may lag behind the system's: a tick, or two seconds where it has no fractions.
const FINE_CLOCK_LAG: i64 = SECOND / 100;
const COARSE_CLOCK_LAG: i64 = 2 * SECOND;

/// A directory with more entries than this counts as changed, and is not searched to its end.
const MAX_ENTRIES: usize = 10_000;

/// The paths that `checkpoint` omitted, and that are missing now or may have changed since.
pub fn changed_since(
    repo: &Repo,
    checkpoint: &Checkpoint,
    omitted: &[Omission],
) -> Result<Vec<Omission>> {
    let id = checkpoint.id();
    let mut changed = Vec::new();
    for Omission { path, reason, .. } in omitted {
        let on_disk = repo.on_disk(path)?;
        let finding = if matches!(platform::try_lstat(&on_disk), Ok(None)) {
            "it is missing"
        } else if may_have_changed(repo, checkpoint, on_disk) {
            "it may have changed"
        } else {
            continue;
        };
        let reason = format!("{finding}, and {id} omitted it: {reason}");
        changed.push(Omission::new(path.clone(), reason));
    }
    Ok(changed)
}

/// The paths that `later` omits and `earlier` does not, and that have been written since `earlier`.
pub(super) fn appeared_since(
    repo: &Repo,
    earlier: &WorkingState,
    later: &WorkingState,
) -> Result<Vec<Omission>> {
    let mut appeared = Vec::new();
    for Omission { path, reason, .. } in newly_omitted(earlier, later) {
        let is_new = match &earlier.checkpoint {
            Some(checkpoint) => may_have_changed(repo, checkpoint, repo.on_disk(path)?),
            None => true,
        };
        if is_new {
            let reason = format!("no checkpoint holds it as it is: {reason}");
            appeared.push(Omission::new(path.clone(), reason));
        }
    }
    Ok(appeared)
}

/// The omitted paths that may have changed on the way from `before` to `after`, which a revert cannot take back.
pub fn changed_between(
    repo: &Repo,
    before: &WorkingState,
    after: &WorkingState,
) -> Result<Vec<Omission>> {
    let mut changed = appeared_since(repo, before, after)?;
    let Some(checkpoint) = &before.checkpoint else {
        return Ok(changed);
    };
    let still_omitted = paths_of(&after.files.omitted);
    for omission in changed_since(repo, checkpoint, &before.files.omitted)? {
        let path = &omission.path;
        let was_there_after = still_omitted.contains(path.as_bytes())
            || tree::entry_at(repo, after.files.tree, path)?.is_some();
        let is_there_now = repo.on_disk(path)?.symlink_metadata().is_ok();
        // Otherwise it went later.
        if is_there_now || !was_there_after {
            changed.push(omission);
        }
    }
    Ok(changed)
}

/// A path that is newly held was ignored before, and may well have been there.
fn newly_omitted<'a>(earlier: &WorkingState, later: &'a WorkingState) -> Vec<&'a Omission> {
    let known = paths_of(&earlier.files.omitted);
    let is_known = |path: &RepoPath| path.lineage().any(|part| known.contains(part));
    let omitted = later.files.omitted.iter();
    omitted
        .filter(|omission| !is_known(&omission.path) && !rescue::is_private(&omission.reason))
        .collect()
}

fn paths_of(omitted: &[Omission]) -> HashSet<&[u8]> {
    let paths = omitted.iter().map(|omission| omission.path.as_bytes());
    paths.collect()
}

/// False only if the times show that nothing at or below `on_disk` has changed since `checkpoint`.
fn may_have_changed(repo: &Repo, checkpoint: &Checkpoint, on_disk: PathBuf) -> bool {
    if checkpoint.worktree != repo.worktree_id() || checkpoint.time > now() {
        return true;
    }
    let mut pending = vec![on_disk];
    let mut entries_seen = 0;
    while let Some(path) = pending.pop() {
        let Ok(stat) = platform::lstat(&path) else {
            return true;
        };
        if is_newer(&stat, checkpoint) {
            return true;
        }
        if stat.kind != FileKind::Directory {
            continue;
        }
        let Ok(entries) = path.read_dir() else {
            return true;
        };
        for entry in entries.flatten() {
            entries_seen += 1;
            if entries_seen > MAX_ENTRIES {
                return true;
            }
            if entry.file_name() != ".git" {
                pending.push(entry.path());
            }
        }
    }
    false
}

fn is_newer(stat: &Stat, checkpoint: &Checkpoint) -> bool {
    let lag = if stat.changed % SECOND == 0 {
        COARSE_CLOCK_LAG
    } else {
        FINE_CLOCK_LAG
    };
    i128::from(stat.changed) + i128::from(lag) >= checkpoint.time.unix_timestamp_nanos()
}
