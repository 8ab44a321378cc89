//! Finding a session's objects when its notes ref no longer leads to them.
//!
//! What `prune`, `forget` and `delete` have dropped is found too, so a caller must check that what it takes belongs.

use std::collections::BTreeMap;

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::object::Kind;

use super::address::Address;
use super::lock::NOTES_SUBJECT;
use super::notes_listing::{Listing, owner_of_note};
use crate::git::{Objects, Repo, commit, damage};
use crate::model::commit::NOTES_TRAILER;
use crate::model::id::parse_object_id;
use crate::model::{Checkpoint, Uid};

/// A larger loose blob is far more likely a user's file than a note, and is not read.
const MAX_SEARCHED_BLOB: u64 = 1 << 20;

/// A commit of a notes ref, with the checkpoint that it was written for.
#[derive(Clone, Copy)]
pub(super) struct NotesCommit {
    pub id: ObjectId,
    pub checkpoint: ObjectId,
    pub number: u64,
}

impl NotesCommit {
    /// `None` unless `id` is a notes commit that was written for this session.
    pub fn read(repo: &Repo, address: &Address, id: ObjectId) -> Option<Self> {
        let message = commit::message(repo, id).ok()?;
        let subject = format!("{NOTES_SUBJECT}{}@", address.name);
        let rest = message.to_str().ok()?.strip_prefix(&subject)?;
        let (number, checkpoint) = rest.split_once(NOTES_TRAILER)?;
        Some(Self {
            id,
            checkpoint: parse_object_id(checkpoint.trim())?,
            number: number.trim().parse::<u32>().ok()?.into(),
        })
    }
}

#[derive(Default)]
pub(super) struct Strays {
    pub checkpoints: Vec<Checkpoint>,
    pub notes_commits: Vec<NotesCommit>,
    /// What those commits attach.
    pub listing: Listing,
    /// The blobs of notes, by the ids of their checkpoints.
    pub notes: BTreeMap<Uid, ObjectId>,
}

impl Strays {
    /// Searches the loose objects, which are few, and hold all that is recent.
    pub fn add_loose(&mut self, repo: &Repo, address: &Address) -> Result<()> {
        for id in damage::loose_objects(repo)? {
            let Ok(header) = repo.header(id) else {
                continue;
            };
            if header.kind == Kind::Commit {
                self.add_commit(repo, address, id);
            } else if header.kind == Kind::Blob
                && header.size <= MAX_SEARCHED_BLOB
                && let Some(owner) = owner_of_note(repo, id)
            {
                self.notes.entry(owner).or_insert(id);
            }
        }
        self.add_listed_notes(repo);
        Ok(())
    }

    /// Searches every commit of the repository.
    pub fn add_packed(&mut self, repo: &Repo, address: &Address) -> Result<()> {
        for id in commit::all(repo)? {
            self.add_commit(repo, address, id);
        }
        self.add_listed_notes(repo);
        Ok(())
    }

    fn add_commit(&mut self, repo: &Repo, address: &Address, id: ObjectId) {
        if let Ok(Some(checkpoint)) = address.load(repo, id) {
            self.checkpoints.push(checkpoint);
        } else if let Some(notes_commit) = NotesCommit::read(repo, address, id) {
            self.notes_commits.push(notes_commit);
            self.listing.add_history(repo, id);
        }
    }

    fn add_listed_notes(&mut self, repo: &Repo) {
        for (owner, blob) in self.listing.notes_by_id(repo) {
            self.notes.entry(owner).or_insert(blob);
        }
    }
}
