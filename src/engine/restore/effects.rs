//! What a restore did to the disk that the checkpoints on either side of it do not show.
//!
//! A restore changes ignore rules and attributes along with the files. So a file can differ between the two checkpoints
//! although it was never touched, and a file that was written can be in neither. An exact undo must know of both.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use gix::object::Kind;
use serde::{Deserialize, Serialize};

use crate::engine::draft::Draft;
use crate::git::{ObjectBuffer, Objects, Repo, diff, tree};
use crate::model::{BlobId, Note, RepoPath};
use crate::worktree::Files;
use crate::worktree::checkout::Work;

/// The name of the blob in the note's `own`.
const BLOB_NAME: &str = "effects";
const MAX_BLOB_SIZE: u64 = 32 << 20;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Effects {
    /// Files that it made where there were none, and that its checkpoint lacks.
    pub created: BTreeSet<RepoPath>,
    /// Paths that differ from the checkpoint before, and that it did not touch.
    pub untouched: BTreeSet<RepoPath>,
    /// Files that it replaced, and that a filter makes look the same as in the checkpoint before.
    pub rewritten: BTreeSet<RepoPath>,
}

impl Effects {
    /// `before` is `None` if the previous checkpoint is not the state that the restore started from.
    pub fn find(
        objects: &ObjectBuffer,
        work: &Work,
        failed: &HashSet<&RepoPath>,
        before: Option<&Files>,
        after: &Files,
    ) -> Result<Self> {
        let mut effects = Self::default();
        for path in work.new_files() {
            if !failed.contains(path) && tree::entry_at(objects, after.tree, path)?.is_none() {
                effects.created.insert(path.clone());
            }
        }
        let Some(before) = before else {
            return Ok(effects);
        };
        let changes = diff::trees(objects, before.tree, after.tree)?;
        let mut differing = BTreeSet::from_iter(changes.into_iter().map(|change| change.path));
        for (path, _) in after.differing_details(objects, &before.details)? {
            differing.insert(path);
        }
        for path in work.replaced_files() {
            if !failed.contains(path) && !differing.contains(path) {
                effects.rewritten.insert(path.clone());
            }
        }
        for path in work.paths() {
            differing.remove(&path);
        }
        effects.untouched = differing;
        Ok(effects)
    }

    /// Most restores have none, and then nothing is stored.
    pub fn add_to(&self, objects: &ObjectBuffer, draft: &mut Draft) -> Result<()> {
        if self.created.is_empty() && self.untouched.is_empty() && self.rewritten.is_empty() {
            return Ok(());
        }
        let blob = objects.add(Kind::Blob, serde_json::to_vec(self)?)?;
        draft.note.unknown.set_own_blob(draft.uid, BLOB_NAME, blob);
        draft.blobs.push(BlobId(blob));
        Ok(())
    }

    /// Those of the restore that has `note`. `None` if it recorded some, and they cannot be read.
    pub fn read(repo: &Repo, note: &Note) -> Option<Self> {
        let Some(blob) = note.unknown.own_blob(BLOB_NAME) else {
            return Some(Self::default());
        };
        let json = repo.read_at_most(blob, Kind::Blob, MAX_BLOB_SIZE).ok()?;
        serde_json::from_slice(&json).ok()
    }
}
