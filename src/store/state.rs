//! What a worktree remembers between commands. All that matters of it can be found again from the refs.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Notes, SESSIONS};
use crate::git::Repo;
use crate::model::{Name, RepoPath, Uid};
use crate::platform::disk;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub current: Option<Name>,
    pub held: BTreeSet<RepoPath>,
    /// When files were last restored here, in microseconds since 1970.
    pub restored_at: i64,
    /// Keys the digests by which a conversation file is recognised. It never leaves this worktree.
    pub digest_key: Option<Uid>,
}

fn path(repo: &Repo) -> PathBuf {
    repo.state_dir().join("state.json")
}

impl State {
    pub fn stored(repo: &Repo) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(path(repo)).ok()?).ok()
    }

    pub fn load(repo: &Repo) -> Result<Self> {
        if let Some(state) = Self::stored(repo) {
            return Ok(state);
        }
        let tips = super::read_tips(repo, SESSIONS)?
            .into_iter()
            .filter_map(|(_, tip)| tip.ok());
        let Some(newest) = tips
            .filter(|tip| tip.worktree == repo.worktree_id())
            .max_by_key(|tip| tip.time)
        else {
            return Ok(Self::default());
        };
        let held = Notes::of(repo, &newest)
            .map(|note| note.held)
            .unwrap_or_default();
        Ok(Self {
            current: Some(newest.session),
            held: held.into_iter().collect(),
            ..Self::default()
        })
    }

    pub fn save(&self, repo: &Repo) -> Result<()> {
        let stored = Self::stored(repo);
        if stored.as_ref() == Some(self) {
            return Ok(());
        }
        // To lose a held path in a power cut would let the next checkpoint capture it.
        let held_changed = stored.is_none_or(|stored| stored.held != self.held);
        let durability = if held_changed && !self.held.is_empty() {
            disk::Durability::Flushed
        } else {
            disk::Durability::Unflushed
        };
        disk::replace_via(
            &path(repo).with_extension("new"),
            &path(repo),
            disk::ORDINARY,
            &serde_json::to_vec(self)?,
            durability,
        )
    }
}
