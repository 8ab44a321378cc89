//! The stash list, which is the reflog of `refs/stash`.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::repo::Repo;
use super::{commit, reflog, refs, tree};
use crate::model::{BlobId, RepoPath};
use crate::platform::disk;

pub const REF: &str = "refs/stash";
/// For a stash that `git reflog expire` has taken off the list, and that the ref still names.
const UNLISTED_MESSAGE: &str = "The newest stash when the list expired";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stash {
    pub id: BlobId,
    pub message: String,
}

impl Stash {
    /// The branch that git's message says it was made on.
    pub fn branch(&self) -> Option<&str> {
        let message = self.message.as_str();
        let rest = message
            .strip_prefix("WIP on ")
            .or(message.strip_prefix("On "))?;
        Some(rest.split_once(':')?.0)
    }

    pub fn is_in(&self, list: &[Self]) -> bool {
        list.iter().any(|other| other.id == self.id)
    }
}

/// Oldest first.
pub fn list(repo: &Repo) -> Vec<Stash> {
    let mut stashes = Vec::new();
    for entry in reflog::since(repo, REF, 0).into_iter().rev() {
        stashes.push(Stash {
            id: BlobId(entry.new),
            message: entry.message,
        });
    }
    stashes
}

/// Whether the newest stash has `path` among the untracked and ignored files that it has taken away.
pub fn newest_has_untracked(repo: &Repo, path: &RepoPath) -> bool {
    let Ok(Some(stash)) = refs::read(repo, REF) else {
        return false;
    };
    let untracked = commit::parents(repo, stash)
        .unwrap_or_default()
        .get(2)
        .copied();
    let files = commit::tree_or_empty(repo, untracked);
    matches!(tree::entry_at(repo, files, path), Ok(Some(_)))
}

/// Makes the list `wanted`. Git can only add to the top, so any other change writes the whole list again.
pub fn set(repo: &Repo, mut wanted: Vec<Stash>) -> Result<()> {
    let mut present = list(repo);
    let mut top = refs::read(repo, REF)?;
    if let Some(id) = top
        && present.is_empty()
    {
        let unlisted = Stash {
            id: BlobId(id),
            message: UNLISTED_MESSAGE.to_owned(),
        };
        if !unlisted.is_in(&wanted) {
            wanted.push(unlisted);
        }
    }

    let file = repo.common_dir.join(REF);
    if let Some(id) = top
        && (present.is_empty() || !wanted.starts_with(&present))
    {
        let count = repo
            .plumbing()
            .args(["rev-list", "-g", "--count", REF, "--"]);
        let count: usize = count.text().unwrap_or_default().parse().unwrap_or(0);
        ensure!(
            count <= present.len(),
            "not all of the stash list can be read"
        );
        disk::have_git_change(&file)?;
        let delete = ["update-ref", "-d", REF, &id.to_string()];
        repo.plumbing().args(delete).run()?;
        present.clear();
        top = None;
    }
    for stash in wanted.iter().skip(present.len()) {
        disk::have_git_change(&file)?;
        let expected = top.unwrap_or(repo.hash().null());
        repo.plumbing()
            .args(["update-ref", "--create-reflog", "-m", &stash.message, REF])
            .args([stash.id.0.to_string(), expected.to_string()])
            .run()?;
        top = Some(stash.id.0);
    }
    Ok(())
}
