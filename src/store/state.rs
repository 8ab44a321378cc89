//! What a worktree remembers between commands. All that matters of it can be found again from the refs.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::address::SESSIONS;
use super::notes::Notes;
use super::tips::read_tips;
use crate::git::Repo;
use crate::model::{Name, RepoPath, Uid};
use crate::platform::disk::{self, Durability};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// The session that was last written here.
    pub current: Option<Name>,
    /// Paths that are kept out of checkpoints although no ignore rule may cover them.
    pub held: BTreeSet<RepoPath>,
    /// When files were last restored here, in microseconds since 1970.
    pub restored_at: i64,
    /// The key of the digests by which a conversation file is recognised. It never leaves this worktree.
    pub digest_key: Option<Uid>,
    /// The latest `resume`, if it replaced files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resumed: Option<Resumed>,
}

/// A `resume` keeps the files that it replaces in another session, so that no undo leads back to them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resumed {
    /// The newest checkpoint of the resumed session, just afterwards.
    pub tip: Uid,
    /// The checkpoint that has those files, as the user would name it.
    pub return_to: String,
}

impl State {
    pub fn load(repo: &Repo) -> Result<Self> {
        match Self::stored(repo) {
            Some(state) => Ok(state),
            None => Self::from_refs(repo),
        }
    }

    fn stored(repo: &Repo) -> Option<Self> {
        let json = std::fs::read(repo.paths().worktree_state()).ok()?;
        serde_json::from_slice(&json).ok()
    }

    /// The state that the newest checkpoint of this worktree records.
    fn from_refs(repo: &Repo) -> Result<Self> {
        let newest = read_tips(repo, SESSIONS)?
            .into_iter()
            .filter_map(|tip| tip.checkpoint.ok())
            .filter(|tip| tip.worktree == repo.worktree_id())
            .max_by_key(|tip| tip.time);
        let Some(newest) = newest else {
            return Ok(Self::default());
        };
        let note = Notes::of(repo, &newest).unwrap_or_default();
        Ok(Self {
            current: Some(newest.session),
            held: note.held.into_iter().collect(),
            ..Self::default()
        })
    }

    pub fn save(&self, repo: &Repo) -> Result<()> {
        let stored = Self::stored(repo);
        if stored.as_ref() == Some(self) {
            return Ok(());
        }
        // If a power cut lost a held path, the next checkpoint would capture it.
        let held_has_changed = stored.unwrap_or_default().held != self.held;
        let durability = if held_has_changed {
            Durability::Flushed
        } else {
            Durability::Unflushed
        };
        let path = repo.paths().worktree_state();
        let temporary = path.with_extension("new");
        let json = serde_json::to_vec(self)?;
        disk::replace_via(&temporary, &path, disk::ORDINARY, &json, durability)
    }
}
