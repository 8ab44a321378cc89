//! Where git stood when a restore began, so that an interrupted one is not finished over newer work.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::{Repo, head, index};
use crate::model::{BlobId, Head, Uid};

#[derive(Serialize, Deserialize)]
pub struct GitPosition {
    branch: Option<String>,
    commit: Option<BlobId>,
    /// A digest of the index's entries, which `git status` does not change. `None` if they cannot be read.
    index: Option<Uid>,
    /// The length of HEAD's reflog. A stash, a reset, or a switch there and back may leave no other trace.
    reflog_length: u64,
}

impl GitPosition {
    pub fn read(repo: &Repo) -> Result<Self> {
        let head = head::read(repo)?;
        Ok(Self {
            branch: head.branch,
            commit: head.commit.map(BlobId),
            index: index::digest(repo),
            reflog_length: head::reflog_length(repo),
        })
    }

    pub fn head(&self) -> Head {
        Head {
            branch: self.branch.clone(),
            commit: self.commit.map(|commit| commit.0),
        }
    }

    pub fn has_same_index(&self, repo: &Repo) -> bool {
        index::digest(repo) == self.index
    }

    /// `git gc` may shorten the reflog, and that is no move.
    pub fn has_longer_reflog(&self, repo: &Repo) -> bool {
        head::reflog_length(repo) > self.reflog_length
    }
}
