//! What the last snapshot of a worktree found, and how to tell that each part is still so.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::precious::Version;
use super::section::Bucket;
use crate::git::Repo;
use crate::git::refs::Stamp;
use crate::git::stash::Stash;
use crate::model::{BlobId, RepoPath, Uid};
use crate::platform::disk;

#[derive(Default)]
pub struct Cache {
    pub(super) parts: Parts,
    /// As they were on disk.
    stored: Parts,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Parts {
    /// A digest of the key that the precious files' digests were made with.
    pub key: Uid,
    pub branches: Stamped<Vec<Bucket>>,
    pub tags: Stamped<Vec<Bucket>>,
    pub loose_tags: Option<LooseTags>,
    pub stash: Stamped<Vec<Stash>>,
    pub index: IndexPart,
    pub ignored: IgnoredPart,
    #[serde(rename = "copies")]
    pub precious: BTreeMap<RepoPath, PreciousFile>,
    pub operation: Option<String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Stamped<T> {
    pub stamp: Option<Stamp>,
    pub content: T,
}

/// The few tags that are not packed. While `packed-refs` stays the same, only these can have changed.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct LooseTags {
    pub packed_signature: u64,
    pub tags: BTreeMap<String, BlobId>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct IndexPart {
    /// Of the index file. `None` if it was too new to trust.
    pub signature: Option<u64>,
    pub commit: Option<BlobId>,
    pub buckets: Vec<Bucket>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct IgnoredPart {
    /// Of the ignored paths, and of the patterns for precious ones.
    pub digest: Option<u64>,
    pub buckets: Vec<Bucket>,
    /// Those that match a pattern.
    pub candidates: Vec<RepoPath>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct PreciousFile {
    pub signature: Option<u64>,
    pub version: Version,
}

impl Cache {
    pub fn load(repo: &Repo) -> Self {
        // Those that came before now cannot be told from other programs'.
        repo.take_own_ref_updates();
        let json = std::fs::read(repo.paths().git_state_cache()).unwrap_or_default();
        let parts: Parts = serde_json::from_slice(&json).unwrap_or_default();
        Self {
            stored: parts.clone(),
            parts,
        }
    }

    /// Makes the next snapshot read everything.
    pub fn clear(&mut self) {
        self.parts = Parts::default();
    }

    /// It names objects, so those must have been flushed.
    pub fn save(&mut self, repo: &Repo) {
        let own_updates = repo.take_own_ref_updates();
        let parts = &mut self.parts;
        let stamps = [
            &mut parts.branches.stamp,
            &mut parts.tags.stamp,
            &mut parts.stash.stamp,
        ];
        for stamp in stamps.into_iter().flatten() {
            stamp.pass_over(own_updates);
        }
        if self.parts != self.stored
            && let Ok(json) = serde_json::to_vec(&self.parts)
        {
            disk::replace_cache(&repo.paths().git_state_cache(), &json);
            self.stored = self.parts.clone();
        }
    }
}
