//! All that can still be read of a session that may be damaged.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::hashtable::{HashMap, HashSet};

use super::address::Address;
use super::notes_listing::Listing;
use super::strays::{NotesCommit, Strays};
use crate::git::refs::{self, RefValue};
use crate::git::{Repo, damage};
use crate::model::{Checkpoint, Error, ErrorKind, Uid};

pub(super) struct Remains {
    pub notes_ref: RefValue,
    /// What the notes ref attaches now.
    pub current: HashMap<ObjectId, ObjectId>,
    /// The same, without the blobs that are lost. If the newest tree is damaged, the earlier ones fill it in.
    pub attached: HashMap<ObjectId, ObjectId>,
    /// The objects of the notes ref that are lost.
    pub lost: Vec<ObjectId>,
    /// The newest notes commit that can be read.
    pub newest_notes: Option<NotesCommit>,
    /// Empty unless part of the notes cannot be listed.
    pub strays: Strays,
    /// The checkpoints that have a note.
    noted: Vec<Checkpoint>,
    notes_by_id: BTreeMap<Uid, ObjectId>,
    /// The objects whose notes were removed on purpose, as by `git notes remove`.
    removed: HashSet,
}

impl Remains {
    /// `tip` is the session's newest checkpoint, if that can be read.
    pub fn of(repo: &Repo, address: &Address, tip: Option<&Checkpoint>) -> Result<Self> {
        let notes_ref = refs::value(repo, &address.notes_ref())?;
        let mut listing = Listing::default();
        let mut current = HashMap::default();
        let mut newest_notes = None;
        let mut removed = HashSet::default();
        if let RefValue::At(notes_commit) = notes_ref {
            listing.add_commit(repo, notes_commit);
            current = listing.attached.clone();
            let newest_is_whole = listing.unreadable.is_empty();
            listing.add_history(repo, notes_commit);
            if newest_is_whole {
                removed.extend(listing.attached.keys());
                removed.retain(|object| !current.contains_key(object));
            }
            newest_notes = NotesCommit::read(repo, address, notes_commit);
        }
        let mut noted = Vec::new();
        for object in listing.noted() {
            noted.extend(address.load(repo, object).ok().flatten());
        }
        let is_complete = listing.unreadable.is_empty() && !listing.attached.is_empty();
        let mut remains = Self {
            notes_ref,
            current,
            lost: lost_objects(repo, &listing)?,
            notes_by_id: listing.notes_by_id(repo),
            attached: listing.attached,
            newest_notes,
            strays: Strays::default(),
            noted,
            removed,
        };
        remains.attached.retain(|object, blob| {
            !remains.lost.contains(blob) && !remains.removed.contains(object)
        });
        if !is_complete {
            remains.search(repo, address, tip)?;
        }
        Ok(remains)
    }

    fn search(&mut self, repo: &Repo, address: &Address, tip: Option<&Checkpoint>) -> Result<()> {
        self.strays.add_loose(repo, address)?;
        let has_found_notes = !self.attached.is_empty() || !self.strays.notes_commits.is_empty();
        let has_found_tip = match tip {
            Some(tip) => self.note_of(tip).is_some(),
            None => self.newest().is_some(),
        };
        if !has_found_notes || !has_found_tip {
            self.strays.add_packed(repo, address)?;
        }
        Ok(())
    }

    /// The blob of the checkpoint's note.
    pub fn note_of(&self, checkpoint: &Checkpoint) -> Option<ObjectId> {
        if self.removed.contains(&checkpoint.commit) {
            return None;
        }
        if let Some(blob) = self.current.get(&checkpoint.commit)
            && self.lost.contains(blob)
        {
            // Any other note with its id is from before a rewrite, and would be wrong.
            return None;
        }
        let places = [
            self.attached.get(&checkpoint.commit),
            self.notes_by_id.get(&checkpoint.uid),
            self.strays.listing.attached.get(&checkpoint.commit),
            self.strays.notes.get(&checkpoint.uid),
        ];
        places.into_iter().flatten().next().copied()
    }

    /// The newest checkpoint that can be read.
    pub fn newest(&self) -> Option<&Checkpoint> {
        let all = || self.noted.iter().chain(&self.strays.checkpoints);
        // A session that was deleted may have had the same name.
        let session_id = all().max_by_key(|checkpoint| checkpoint.time)?.session_id;
        all()
            .filter(|checkpoint| checkpoint.session_id == session_id)
            .max_by_key(|checkpoint| (checkpoint.epoch, checkpoint.number, checkpoint.time))
    }

    /// The newest checkpoint before `later` that can be read.
    pub fn newest_before(&self, later: &Checkpoint) -> Option<&Checkpoint> {
        // A stray of another epoch may be one that was dropped on purpose.
        let strays = self.strays.checkpoints.iter();
        let strays = strays.filter(|stray| stray.epoch == later.epoch);
        self.noted
            .iter()
            .chain(strays)
            .filter(|other| other.session_id == later.session_id && other.number < later.number)
            .max_by_key(|other| (other.number, other.epoch, other.time))
    }
}

/// The commits and trees of a session's notes, past and present, that cannot be read. Git then cannot pack or push them.
pub fn unreadable_in_notes(repo: &Repo, address: &Address) -> Result<Vec<ObjectId>> {
    let mut listing = Listing::default();
    if let Some(notes_commit) = refs::read(repo, &address.notes_ref())? {
        listing.add_history(repo, notes_commit);
    }
    Ok(listing.unreadable)
}

fn lost_objects(repo: &Repo, listing: &Listing) -> Result<Vec<ObjectId>> {
    let mut lost = Vec::new();
    for &id in &listing.unreadable {
        if !damage::is_lost(repo, id)? {
            let message = format!("object {id} is not usable as part of a session's notes");
            bail!(
                Error::new(ErrorKind::Damaged, message)
                    .hint("fetch the session again, or remove it with 'git checkpoint delete'")
            );
        }
        lost.push(id);
    }
    for &blob in listing.attached.values() {
        if damage::is_lost(repo, blob)? {
            lost.push(blob);
        }
    }
    Ok(lost)
}
