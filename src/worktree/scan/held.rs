//! Telling which paths are held, and which of the holds in a worktree's state are still needed.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::seen_ignored::SeenIgnored;
use crate::git::{Repo, commit, refs, tree};
use crate::model::RepoPath;
use crate::model::note::Omission;
use crate::platform::FileKind;
use crate::worktree::files::is_hold;

/// Those of `files` that are private and not committed. A file is private if a scan has seen it ignored or held, or
/// if it `has_private_name` and the user has not included it.
pub fn private_among<'a>(
    repo: &Repo,
    files: impl IntoIterator<Item = &'a RepoPath>,
    has_private_name: impl Fn(&RepoPath) -> bool,
) -> Result<Vec<&'a RepoPath>> {
    let seen_ignored = SeenIgnored::load(repo);
    let committed = commit::tree_or_empty(repo, refs::read(repo, "HEAD")?);
    let mut private = Vec::new();
    for path in files {
        let is_private = seen_ignored.covers(repo, path, FileKind::File)
            || (has_private_name(path) && !seen_ignored.is_included(repo, path));
        if is_private && tree::entry_at(repo, committed, path)?.is_none() {
            private.push(path);
        }
    }
    Ok(private)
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
