//! Marking a held path in a scan's omissions, and telling which holds are still needed.

use std::collections::{BTreeSet, HashSet};

use super::item::EntryState;
use crate::git::Repo;
use crate::model::RepoPath;
use crate::model::note::Omission;
use crate::worktree::files::HELD;

pub fn state() -> EntryState<'static> {
    EntryState::omitted(HELD)
}

fn is_hold(omission: &Omission) -> bool {
    omission.reason == HELD
}

/// Those of `held` that kept something out of the scan, or that are not on disk and may yet come back.
pub fn still_needed(repo: &Repo, held: &BTreeSet<RepoPath>, omitted: &[Omission]) -> Vec<RepoPath> {
    let in_use: HashSet<&[u8]> = omitted
        .iter()
        .filter(|omission| is_hold(omission))
        .flat_map(|omission| omission.path.lineage())
        .collect();
    held.iter()
        .filter(|path| in_use.contains(path.as_bytes()) || is_absent(repo, path))
        .cloned()
        .collect()
}

fn is_absent(repo: &Repo, path: &RepoPath) -> bool {
    repo.on_disk(path)
        .is_ok_and(|path| path.symlink_metadata().is_err())
}
