//! Mending a session: what cannot be read is set aside, and all the rest is kept.

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::hashtable::HashSet;
use gix::object::Kind;

use super::address::Address;
use super::chain::Chain;
use super::lock::{OldNotes, SessionLock};
use super::long_lists;
use super::notes::{Attachment, read_blob};
use super::remains::Remains;
use super::stand_in::{self, LostTip};
use crate::conversation::chunks;
use crate::git::refs::{self, RefValue};
use crate::git::{ObjectBuffer, Objects, Repo, damage, identity};
use crate::model::commit::encode;
use crate::model::error::kind_of;
use crate::model::text::count;
use crate::model::{Checkpoint, ErrorKind, Note};

#[derive(Default)]
pub struct Repaired {
    /// What was done, in words for the user.
    steps: Vec<String>,
    /// If no checkpoint is left, the note of the one that was lost, for the next to go on from.
    pub(super) last_note: Option<Note>,
}

impl Repaired {
    pub(super) fn has_changed(&self) -> bool {
        !self.steps.is_empty()
    }

    /// Tells the user what was done, if anything.
    pub(super) fn report(&self, repo: &Repo, address: &Address) {
        if self.has_changed() {
            let steps = self.steps.join("; ");
            let text = format!("the session {address} was damaged: {steps}");
            repo.observer.damage(&text);
        }
    }
}

/// Leaves the session's refs leading only to commits and notes that can be read. A sound session stays as it is.
pub fn session(objects: &ObjectBuffer, lock: &SessionLock) -> Result<Repaired> {
    let repo = objects.repo();
    let address = &lock.address;
    let session_ref = refs::value(repo, &address.session_ref())?;
    let mut tip = None;
    if let RefValue::At(commit) = session_ref
        && damage::is_intact(repo, commit)?
    {
        match address.load(repo, commit) {
            Ok(Some(checkpoint)) => tip = Some(checkpoint),
            Err(error) if kind_of(&error) == ErrorKind::Damaged => {}
            // It belongs to another tool, or to a later release.
            Ok(None) | Err(_) => return Ok(Repaired::default()),
        }
    }

    let mut repair = Repair {
        objects,
        lock,
        session_ref,
        remains: Remains::of(repo, address, tip.as_ref())?,
        outcome: Repaired::default(),
    };
    let mut lost_tip = None;
    if tip.is_none() {
        tip = repair.remains.newest().cloned();
        lost_tip = repair.lost_tip(tip.as_ref());
    }
    match tip {
        Some(tip) => repair.rebuild(tip, lost_tip)?,
        None => repair.clear(lost_tip)?,
    }
    Ok(repair.outcome)
}

struct Repair<'a> {
    objects: &'a ObjectBuffer,
    lock: &'a SessionLock,
    /// What the session's ref held at the start.
    session_ref: RefValue,
    remains: Remains,
    outcome: Repaired,
}

impl Repair<'_> {
    /// What is known of a checkpoint after `survivor`, when the session's ref leads to none.
    fn lost_tip(&self, survivor: Option<&Checkpoint>) -> Option<LostTip> {
        let highest = survivor.map_or(0, |survivor| survivor.highest);
        let noted = self.remains.newest_notes;
        let commit = match (self.session_ref, noted) {
            (RefValue::At(commit), _) => commit,
            (RefValue::Broken, Some(noted)) if noted.number > highest => noted.checkpoint,
            _ => return None,
        };
        let blob = self.remains.attached.get(&commit);
        Some(LostTip {
            commit,
            number: noted.map_or(0, |noted| noted.number).max(highest + 1),
            note: blob.and_then(|blob| read_blob(self.objects, *blob).ok()),
        })
    }

    /// No checkpoint can be read, so the session starts again. Its notes stay if they are sound.
    fn clear(&mut self, lost_tip: Option<LostTip>) -> Result<()> {
        let repo = self.objects.repo();
        let address = &self.lock.address;
        let mut lost = self.remains.lost.clone();
        lost.extend(lost_tip.as_ref().map(|tip| tip.commit));
        self.set_aside(&lost)?;
        if self.session_ref != RefValue::Absent {
            refs::delete(repo, &address.session_ref())?;
            self.say("none of its checkpoints can be read, so it starts again");
        }
        if self.has_damaged_notes() {
            refs::delete(repo, &address.notes_ref())?;
            self.say("its notes cannot be read, and were set aside");
        } else {
            self.outcome.last_note = lost_tip.and_then(|tip| tip.note);
        }
        Ok(())
    }

    /// Makes the session end in `tip`, or in a stand-in for the checkpoint after it.
    fn rebuild(&mut self, tip: Checkpoint, lost_tip: Option<LostTip>) -> Result<()> {
        let repo = self.objects.repo();
        self.find_notes_ref(&tip)?;
        let epoch = tip.epoch + 1;
        let chain = Chain::ending_in(repo, tip.clone(), &self.remains)?;
        let joined = chain.join(self.objects, epoch)?;

        let mut notes = Vec::new();
        let mut newest = tip;
        let mut newest_note = None;
        for (link, checkpoint) in chain.links.iter().zip(joined) {
            newest_note = self.remains.note_of(&link.checkpoint);
            if let Some(blob) = newest_note {
                notes.push(Attachment::new(checkpoint.commit, blob));
            }
            newest = checkpoint;
        }

        let mut lost = self.remains.lost.clone();
        lost.extend(&chain.lost);
        if let Some(lost_tip) = &lost_tip {
            lost.push(lost_tip.commit);
            self.say(format!(
                "its newest checkpoint cannot be read and was set aside, so it goes on from {}",
                newest.id()
            ));
            let note = newest_note.and_then(|blob| self.whole_note(blob));
            let stand_in = stand_in::after(&newest, note, lost_tip);
            newest = stand_in.checkpoint;
            newest.epoch = epoch;
            let data = encode(&newest, false, &identity::of_user(repo));
            newest.commit = self.objects.add(Kind::Commit, data)?;
            if let Some(note) = &stand_in.note {
                notes.push(Attachment::of_note(self.objects, newest.commit, note)?);
            }
        } else if !matches!(self.session_ref, RefValue::At(_)) {
            self.say("its ref was empty or missing, and was found again");
        }
        if !chain.lost.is_empty() {
            let gaps = count(chain.lost.len(), "gap");
            self.say(format!("its checkpoints were joined across {gaps}"));
        }
        if chain.was_rewritten() {
            self.say("another tool had rewritten its commits, which were joined again");
        }

        self.set_aside(&lost)?;
        self.write_notes(notes, &newest)?;
        if self.session_ref != RefValue::At(newest.commit) {
            self.objects.flush()?;
            if !self
                .lock
                .swap_session(repo, self.session_ref, newest.commit)?
            {
                bail!(self.lock.moved_meanwhile());
            }
        }
        Ok(())
    }

    fn whole_note(&self, blob: ObjectId) -> Option<Note> {
        let mut note = read_blob(self.objects, blob).ok()?;
        let is_attached = |list| self.remains.attached.contains_key(&list);
        long_lists::complete(self.objects.repo(), &mut note, &is_attached);
        Some(note)
    }

    /// If the notes ref is empty or missing, points it at the commit that was written for `tip`.
    fn find_notes_ref(&mut self, tip: &Checkpoint) -> Result<()> {
        let repo = self.objects.repo();
        let current = self.remains.notes_ref;
        let mut strays = self.remains.strays.notes_commits.iter();
        if !matches!(current, RefValue::At(_))
            && let Some(found) = strays.find(|stray| stray.checkpoint == tip.commit)
            && self.lock.swap_notes(repo, current, found.id)?
        {
            self.say("the ref of its notes was empty or missing, and was found again");
            self.remains = Remains::of(repo, &self.lock.address, Some(tip))?;
        }
        Ok(())
    }

    /// Attaches `notes` and the blobs that they need, unless all that is so already.
    fn write_notes(&mut self, notes: Vec<Attachment>, tip: &Checkpoint) -> Result<()> {
        let repo = self.objects.repo();
        let mut attachments = Vec::new();
        let blobs = blobs_needed_by(self.objects, &notes).into_iter();
        for attachment in notes.into_iter().chain(blobs.map(Attachment::of_itself)) {
            let is_attached =
                self.remains.attached.get(&attachment.object) == Some(&attachment.blob);
            let is_new = self.objects.contains(attachment.blob) && !repo.contains(attachment.blob);
            if is_attached || is_new || damage::is_intact(repo, attachment.blob)? {
                attachments.push(attachment);
            }
        }
        let current = &self.remains.current;
        let is_current = |new: &Attachment| current.get(&new.object) == Some(&new.blob);
        if !self.has_damaged_notes() && attachments.iter().all(is_current) {
            return Ok(());
        }

        // All else stays attached, except a note at the commit that its checkpoint had before.
        let moved: HashSet = attachments.iter().map(|new| new.blob).collect();
        let replaced: HashSet = attachments.iter().map(|new| new.object).collect();
        for (&object, &blob) in &self.remains.attached {
            if !moved.contains(&blob) && !replaced.contains(&object) {
                attachments.push(Attachment::new(object, blob));
            }
        }
        self.lock
            .write_notes(self.objects, &attachments, tip, OldNotes::Discard)?;
        if self.has_damaged_notes() || !self.outcome.has_changed() {
            self.say("its notes were written again from what can be read");
        }
        Ok(())
    }

    fn has_damaged_notes(&self) -> bool {
        self.remains.notes_ref == RefValue::Broken || !self.remains.lost.is_empty()
    }

    /// The log keeps the old values of the refs, in case the objects come back from a backup.
    fn set_aside(&self, lost: &[ObjectId]) -> Result<()> {
        if lost.is_empty() {
            return Ok(());
        }
        let repo = self.objects.repo();
        let address = &self.lock.address;
        let ids: Vec<String> = lost.iter().map(ToString::to_string).collect();
        let mut text = format!("session {address}: cannot read {}", ids.join(", "));
        if let RefValue::At(commit) = self.session_ref {
            text += &format!("; {} was at {commit}", address.session_ref());
        }
        if let RefValue::At(commit) = self.remains.notes_ref {
            text += &format!("; {} was at {commit}", address.notes_ref());
        }
        damage::log(repo, &text)?;
        for &id in lost {
            damage::set_aside(repo, id)?;
        }
        Ok(())
    }

    fn say(&mut self, step: impl Into<String>) {
        self.outcome.steps.push(step.into());
    }
}

/// The blobs that the notes name, as far as they and their conversations can be read.
fn blobs_needed_by(objects: &ObjectBuffer, notes: &[Attachment]) -> HashSet {
    let mut blobs = HashSet::default();
    for attachment in notes {
        let Ok(note) = read_blob(objects, attachment.blob) else {
            continue;
        };
        let lists = [note.exact.exceptions, note.dropped];
        blobs.extend(lists.into_iter().flatten().map(|list| list.0));
        for conversation in note.conversations.values() {
            // An earlier note leads to the chunks before a damaged one.
            let _ = chunks::collect_blobs(objects, conversation, &mut blobs);
        }
    }
    blobs
}
