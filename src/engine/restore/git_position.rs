//! Where git stood when a restore began, so that an interrupted one is not finished over newer work.

use anyhow::Result;
use gix::ObjectId;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::engine::access::Access;
use crate::engine::transaction::Transaction;
use crate::git::staged::{self, Stages};
use crate::git::{Repo, commit, head};
use crate::model::{BlobId, Head, Uid};

#[derive(Serialize, Deserialize)]
pub struct GitPosition {
    branch: Option<String>,
    commit: Option<BlobId>,
    /// A digest of how the index differs from `commit`. `None` if that cannot be read.
    index: Option<Uid>,
    /// The length of HEAD's reflog. A stash, a reset, or a switch there and back may leave no other trace.
    reflog_length: u64,
}

impl GitPosition {
    pub fn read(transaction: &mut Transaction) -> Result<Self> {
        let head = head::read(transaction.repo())?;
        // Git's cached state saves reading the whole index.
        let cached = transaction
            .git_state(&head)
            .filter(|snapshot| snapshot.state.head() == head);
        let repo = transaction.repo();
        let staged = cached.and_then(|snapshot| snapshot.state.staged(transaction.objects()).ok());
        let staged = staged.or_else(|| read_staged(repo, head.commit));
        Ok(Self {
            branch: head.branch,
            commit: head.commit.map(BlobId),
            index: staged.and_then(digest),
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
        read_staged(repo, self.head().commit).and_then(digest) == self.index
    }

    /// `git gc` may shorten the reflog, and that is no move.
    pub fn has_longer_reflog(&self, repo: &Repo) -> bool {
        head::reflog_length(repo) > self.reflog_length
    }
}

fn read_staged(repo: &Repo, head: Option<ObjectId>) -> Option<Stages> {
    staged::differences(repo, commit::tree_or_empty(repo, head)).ok()
}

fn digest(staged: Stages) -> Option<Uid> {
    Some(Uid(xxh3_128(&serde_json::to_vec(&staged).ok()?)))
}
