//! Telling which paths are held, and which of the holds in a worktree's state are still needed.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::seen_ignored::SeenIgnored;
use crate::git::Repo;
use crate::model::RepoPath;
use crate::model::note::Omission;
use crate::platform::FileKind;
use crate::worktree::files::is_hold;
use crate::worktree::tracked::Tracked;

/// Those of `files` that a scan has seen ignored or held, and that git does not track.
pub fn held_among<'a>(
    repo: &Repo,
    files: impl IntoIterator<Item = &'a RepoPath>,
) -> Result<Vec<&'a RepoPath>> {
    let seen_ignored = SeenIgnored::load(repo);
    let tracked = Tracked::new(repo);
    let mut held = Vec::new();
    for path in files {
        if seen_ignored.covers(repo, path, FileKind::File) && tracked.entry(path)?.is_none() {
            held.push(path);
        }
    }
    Ok(held)
}

/// Those of `held` that kept something out of the scan, or that are not on disk and may yet come back.
pub fn still_needed(repo: &Repo, held: &BTreeSet<RepoPath>, omitted: &[Omission]) -> Vec<RepoPath> {
    let in_use: HashSet<&[u8]> = omitted
        .iter()
        .filter(|omission| is_hold(&omission.reason))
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
