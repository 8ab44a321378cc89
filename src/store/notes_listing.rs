//! Listing all that a notes tree attaches, as far as it can be read.

use std::collections::BTreeMap;

use gix::ObjectId;
use gix::hashtable::{HashMap, HashSet};
use gix::object::Kind;
use serde::Deserialize;

use crate::git::tree::{self, Entries};
use crate::git::{Objects, Repo, commit};
use crate::model::Uid;
use crate::model::id::parse_object_id;
use crate::model::note::MAX_NOTE_SIZE;

#[derive(Default)]
pub(super) struct Listing {
    /// The blob of each object. Of several trees, the one that was added first counts.
    pub attached: HashMap<ObjectId, ObjectId>,
    /// The commits and trees that could not be read.
    pub unreadable: Vec<ObjectId>,
    visited: HashSet,
}

impl Listing {
    /// Adds the tree of a notes commit, and those of the commits before it.
    pub fn add_history(&mut self, repo: &Repo, notes_commit: ObjectId) {
        let mut next = Some(notes_commit);
        while let Some(id) = next
            && self.visited.insert(id)
        {
            let is_past_shallow_end = id != notes_commit && !repo.contains(id) && repo.is_shallow();
            if is_past_shallow_end {
                return;
            }
            self.add_commit(repo, id);
            next = commit::parents(repo, id)
                .unwrap_or_default()
                .first()
                .copied();
        }
    }

    pub fn add_commit(&mut self, repo: &Repo, notes_commit: ObjectId) {
        match commit::tree(repo, notes_commit) {
            Ok(root) => self.add_tree(repo, root, &[]),
            Err(_) => self.unreadable.push(notes_commit),
        }
    }

    fn add_tree(&mut self, repo: &Repo, id: ObjectId, prefix: &[u8]) {
        if !self.visited.insert(id) {
            return;
        }
        match tree::read(repo, id) {
            Ok(entries) => self.add_entries(repo, &entries, prefix),
            Err(_) => self.unreadable.push(id),
        }
    }

    /// `prefix` is the digits that the directories above the entries stand for.
    pub fn add_entries(&mut self, repo: &Repo, entries: &Entries, prefix: &[u8]) {
        let digits = repo.hash().len_in_hex();
        for (name, entry) in entries {
            let hex = [prefix, name.as_slice()].concat();
            if entry.is_tree() && name.len() == 2 && hex.len() < digits {
                self.add_tree(repo, entry.id, &hex);
            } else if entry.has_blob()
                && hex.len() == digits
                && let Some(object) = parse_object_id(&hex)
            {
                self.attached.entry(object).or_insert(entry.id);
            }
        }
    }

    /// The objects that have a note. A blob that is attached to itself is none of them.
    pub fn noted(&self) -> impl Iterator<Item = ObjectId> {
        let noted = self.attached.iter().filter(|(object, blob)| object != blob);
        noted.map(|(object, _)| *object)
    }

    /// The blob of each note, by the id of its checkpoint. That id stays when another tool rewrites the commit.
    pub fn notes_by_id(&self, repo: &Repo) -> BTreeMap<Uid, ObjectId> {
        let mut notes = BTreeMap::new();
        for object in self.noted() {
            let blob = self.attached[&object];
            if let Some(id) = owner_of_note(repo, blob) {
                notes.insert(id, blob);
            }
        }
        notes
    }
}

#[derive(Deserialize)]
struct Identified {
    id: Uid,
}

/// The id of the checkpoint that `blob` is the note of, if it is a note.
pub(super) fn owner_of_note(repo: &Repo, blob: ObjectId) -> Option<Uid> {
    let data = repo.read_at_most(blob, Kind::Blob, MAX_NOTE_SIZE).ok()?;
    let note: Identified = serde_json::from_slice(&data).ok()?;
    Some(note.id)
}
