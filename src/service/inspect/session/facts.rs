//! What it takes a walk through a whole session to find, and a cache of it. Deleting the cache costs one slow listing.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::changes::{SessionChanges, UsersEdits};
use super::title::TitleSource;
use crate::git::{ObjectBuffer, Repo};
use crate::model::{BlobId, Changes, Checkpoint, History};
use crate::platform::disk;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Facts {
    /// The commit of the newest checkpoint, which fixes all the rest.
    tip: BlobId,
    pub checkpoints: usize,
    pub title: Option<TitleSource>,
    files: u64,
    insertions: Option<u64>,
    deletions: Option<u64>,
}

impl Facts {
    pub fn changes(&self) -> Changes {
        Changes {
            files: self.files,
            insertions: self.insertions,
            deletions: self.deletions,
        }
    }
}

pub struct FactCache {
    repo: Rc<Repo>,
    /// By `[<remote>/]<session>`.
    known: BTreeMap<String, Facts>,
    has_changed: bool,
}

impl FactCache {
    pub fn load(repo: Rc<Repo>) -> Self {
        let saved = std::fs::read(path(&repo)).unwrap_or_default();
        Self {
            repo,
            known: serde_json::from_slice(&saved).unwrap_or_default(),
            has_changed: false,
        }
    }

    /// The facts of as much of the session as can be read. Those of a damaged one are not kept.
    pub fn facts_of(&mut self, tip: &Checkpoint) -> Facts {
        let label = tip.session_label();
        if let Some(facts) = self.known.get(&label)
            && facts.tip.0 == tip.commit
        {
            return *facts;
        }
        let mut checkpoints: Vec<Checkpoint> = self.repo.walk(tip).flatten().collect();
        checkpoints.reverse();
        let has_all = checkpoints
            .first()
            .is_some_and(|first| first.previous.is_none());

        let objects = ObjectBuffer::scratch(self.repo.clone());
        let found = SessionChanges::find(&objects, &checkpoints, UsersEdits::LeaveOut).ok();
        let size = found.as_ref().map(|found| found.size(&objects));
        let size = size.unwrap_or_default();
        let facts = Facts {
            tip: BlobId(tip.commit),
            checkpoints: checkpoints.len(),
            title: TitleSource::find(&self.repo, &checkpoints),
            files: size.files,
            insertions: size.insertions,
            deletions: size.deletions,
        };
        if has_all && found.is_some_and(|found| found.is_complete) {
            self.known.insert(label, facts);
            self.has_changed = true;
        }
        facts
    }

    /// Forgets the sessions that are gone.
    pub fn keep_only(&mut self, exists: impl Fn(&str) -> bool) {
        let count = self.known.len();
        self.known.retain(|label, _| exists(label));
        self.has_changed |= self.known.len() != count;
    }

    pub fn save(self) {
        // A repository that cannot be written to is only slower to list.
        if self.has_changed
            && disk::make_directories(&self.repo.paths().directory()).is_ok()
            && let Ok(json) = serde_json::to_vec(&self.known)
        {
            disk::replace_cache(&path(&self.repo), &json);
        }
    }
}

fn path(repo: &Repo) -> PathBuf {
    repo.paths().directory().join("session-facts.json")
}
