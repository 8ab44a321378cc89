//! What `import` remembers of the agents' own sessions, so that it stores none twice and brings none back.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::address::Address;
use super::notes::Notes;
use crate::git::Repo;
use crate::model::note::MAIN;
use crate::model::{Name, Note};
use crate::platform::disk;

/// The field in `own` of an imported checkpoint's note that has its `Extents`.
pub const IMPORTED: &str = "imported";

/// How far an agent's session had got when it was read.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Extent {
    /// The size of its transcripts. It is 0 for a session in a database.
    pub bytes: u64,
    /// The time of its last record, in milliseconds since 1970.
    pub updated: i64,
}

impl Extent {
    pub fn is_beyond(self, other: Self) -> bool {
        self.bytes > other.bytes || self.updated > other.updated
    }
}

/// By the agent's id for the session.
pub type Extents = BTreeMap<String, Extent>;

pub fn extents(note: &Note) -> Extents {
    note.unknown.own(IMPORTED).unwrap_or_default()
}

/// The ids of all the agent's sessions that the main conversation of `note` has come from.
pub fn native_ids(note: &Note) -> BTreeSet<String> {
    let prefix = format!("{MAIN}:");
    let counted = note.usage.counted.keys();
    let counted = counted.filter_map(|key| key.strip_prefix(&prefix));
    let mut ids: BTreeSet<String> = counted.map(str::to_owned).collect();
    ids.extend(extents(note).into_keys());
    if let Some(conversation) = note.conversation() {
        ids.extend(conversation.native_session_id.clone());
    }
    ids
}

/// What no ref says about one of an agent's sessions.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    /// The session that had it has been deleted.
    Deleted,
    /// `resume` or `restore` wrote it, as a copy of this session's conversation.
    CopyOf(Name),
}

impl Mark {
    pub fn load(repo: &Repo, native_id: &str) -> Option<Self> {
        let json = fs::read(repo.paths().import_mark(native_id)).ok()?;
        serde_json::from_slice(&json).ok()
    }

    pub fn save(&self, repo: &Repo, native_id: &str) -> Result<()> {
        let path = repo.paths().import_mark(native_id);
        if let Some(directory) = path.parent() {
            disk::make_directories(directory)?;
        }
        let json = serde_json::to_vec(self)?;
        disk::replace(&path, disk::ORDINARY, &json, disk::Durability::Unflushed)
    }
}

/// Call it before a session is deleted. One that cannot be read leaves no mark.
pub fn mark_deleted(repo: &Repo, address: &Address) -> Result<()> {
    let Ok(Some(tip)) = address.tip(repo) else {
        return Ok(());
    };
    for id in native_ids(&Notes::of(repo, &tip).unwrap_or_default()) {
        Mark::Deleted.save(repo, &id)?;
    }
    Ok(())
}
