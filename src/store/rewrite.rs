//! Writing a session again with less in it. Numbers and ids stay; commits change, and the epoch rises.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::hashtable::HashSet;
use gix::object::Kind;

use super::compare::{NestedReader, Side, measure};
use super::joined_step::JoinedStep;
use super::lock::OldNotes;
use super::locked_session::LockedSession;
use super::notes::{Attachment, Notes, paths_for_note};
use crate::git::refs::{self, RefValue};
use crate::git::{ObjectBuffer, Objects, Repo, commit, identity};
use crate::model::commit::encode;
use crate::model::identity::Identity;
use crate::model::{BlobId, Checkpoint, Note, Uid};

/// Why a checkpoint omits a path that `forget` has taken out of it.
pub const FORGOTTEN: &str = "forgotten";

const PROGRESS_STAGE: &str = "Rewriting checkpoints";
const MAX_DROPPED_LIST_SIZE: u64 = 256 << 20;

/// Alters a surviving checkpoint, and its note if it has one.
pub type Amend<'a> = &'a mut dyn FnMut(&mut Checkpoint, Option<&mut Note>) -> Result<()>;

/// Whether the project's commits stay parents of the checkpoints that were made on them.
#[derive(Clone, Copy, PartialEq)]
pub enum Bases {
    Keep,
    Detach,
}

pub struct Rewrite<'a> {
    /// The whole session, oldest first.
    pub all: &'a [Checkpoint],
    /// Those of `all` that stay, oldest first. If there are none, the session is deleted.
    pub survivors: &'a [&'a Checkpoint],
    pub bases: Bases,
    pub amend: Option<Amend<'a>>,
}

/// The ids of the checkpoints that a session once had. Without them, what it dropped would look like others' new work.
pub fn dropped(repo: &Repo, note: &Note) -> Result<BTreeSet<Uid>> {
    let Some(BlobId(list)) = note.dropped else {
        return Ok(BTreeSet::new());
    };
    let list = repo.read_at_most(list, Kind::Blob, MAX_DROPPED_LIST_SIZE)?;
    let list = String::from_utf8_lossy(&list);
    Ok(list.lines().filter_map(Uid::parse).collect())
}

/// As `rewrite`, where `all` the checkpoints stay, on the commits that they were made on.
pub fn rewrite_all(
    objects: &ObjectBuffer,
    session: &mut LockedSession,
    all: &[Checkpoint],
    amend: Option<Amend>,
) -> Result<Option<ObjectId>> {
    let survivors = Vec::from_iter(all);
    let changes = Rewrite {
        all,
        survivors: &survivors,
        bases: Bases::Keep,
        // The cast shortens the closure's lifetime to that of `survivors`.
        amend: amend.map(|amend| amend as Amend),
    };
    rewrite(objects, session, changes)
}

/// Returns the last commit of the notes ref's old history, which nothing leads to any more, if the session remains.
pub fn rewrite(
    objects: &ObjectBuffer,
    session: &mut LockedSession,
    mut plan: Rewrite,
) -> Result<Option<ObjectId>> {
    let repo = objects.repo();
    let Some(old_tip) = plan.all.last() else {
        return Ok(None);
    };
    let mut rewriter = Rewriter {
        objects,
        old_notes: Notes::open(repo, &session.address)?,
        all: plan.all,
        old_tip,
        user: identity::of_user(repo),
        dropped_list: add_dropped_list(objects, &session.note, &plan)?,
        bases: bases_to_keep(repo, &plan)?,
        last: None,
        last_side: None,
        nested: NestedReader::default(),
        turn_start: None,
        attachments: Vec::new(),
        blobs: HashSet::default(),
    };

    let total = plan.survivors.len();
    for (index, original) in plan.survivors.iter().enumerate() {
        repo.observer.progress(PROGRESS_STAGE, index, total);
        let mut checkpoint = (*original).clone();
        let mut note = rewriter.old_notes.try_read(original)?;
        if let Some(amend) = &mut plan.amend {
            amend(&mut checkpoint, note.as_mut())?;
        }
        rewriter.measure_again(original, &mut checkpoint, note.as_mut())?;
        let place = if index + 1 == total {
            Place::Newest
        } else {
            Place::Earlier
        };
        rewriter.add(original, checkpoint, note, place)?;
    }
    repo.observer.progress(PROGRESS_STAGE, total, total);
    rewriter.replace(session)
}

fn add_dropped_list(objects: &ObjectBuffer, note: &Note, plan: &Rewrite) -> Result<Option<BlobId>> {
    let mut ids = dropped(objects.repo(), note)?;
    ids.extend(plan.all.iter().map(|checkpoint| checkpoint.uid));
    for survivor in plan.survivors {
        ids.remove(&survivor.uid);
    }
    if ids.is_empty() {
        return Ok(None);
    }
    let list: String = ids.iter().map(|id| format!("{id}\n")).collect();
    Ok(Some(BlobId(objects.add(Kind::Blob, list.into_bytes())?)))
}

/// Only a commit that is a parent now may be one afterwards, so that a base that was detached stays so.
fn bases_to_keep(repo: &Repo, plan: &Rewrite) -> Result<HashSet> {
    let mut parents = HashSet::default();
    if plan.bases == Bases::Keep {
        for checkpoint in plan.all {
            parents.extend(commit::parents(repo, checkpoint.commit)?);
        }
    }
    Ok(parents)
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Newest,
    Earlier,
}

/// A surviving checkpoint, before and after.
struct Rewritten<'a> {
    original: &'a Checkpoint,
    new: Checkpoint,
}

/// The files from which the changes of an agent's turn are counted.
struct TurnStart {
    turn: u64,
    side: Side,
}

struct Rewriter<'a> {
    objects: &'a ObjectBuffer,
    old_notes: Notes<'a>,
    /// The whole session as it was, oldest first.
    all: &'a [Checkpoint],
    old_tip: &'a Checkpoint,
    user: Identity,
    dropped_list: Option<BlobId>,
    bases: HashSet,
    last: Option<Rewritten<'a>>,
    /// The files of `last`, as they are after the rewrite.
    last_side: Option<Side>,
    nested: NestedReader,
    turn_start: Option<TurnStart>,
    /// The new notes.
    attachments: Vec<Attachment>,
    /// The blobs that the new notes need.
    blobs: HashSet,
}

impl<'a> Rewriter<'a> {
    /// Counts the checkpoint's changes again, if its files or those before it are not what they were.
    fn measure_again(
        &mut self,
        original: &Checkpoint,
        checkpoint: &mut Checkpoint,
        note: Option<&mut Note>,
    ) -> Result<()> {
        if !checkpoint.has_files() {
            return Ok(());
        }
        let objects = self.objects;
        let after = match &note {
            Some(note) => Side::saved(checkpoint.tree, checkpoint.details, &note.nested),
            None => Side::of(checkpoint),
        };
        let before = match self.last_side.replace(after.clone()) {
            Some(side) => side,
            None => Side::committed(commit::tree_or_empty(
                objects.repo(),
                checkpoint.head.commit,
            )),
        };
        if let Some(turn) = checkpoint.turn
            && self
                .turn_start
                .as_ref()
                .is_none_or(|start| start.turn != turn)
        {
            // If the checkpoint that opened the turn has been dropped, the one before this stands in for it.
            let opens_turn = turn == checkpoint.number;
            let side = if opens_turn {
                after.clone()
            } else {
                before.clone()
            };
            self.turn_start = Some(TurnStart { turn, side });
        }

        let follows_same_files = match &self.last {
            Some(last) => {
                original.previous == Some(last.original.commit)
                    && last.original.same_files(&last.new)
            }
            None => original.previous.is_none(),
        };
        if follows_same_files && checkpoint.same_files(original) {
            return Ok(());
        }

        checkpoint.provenance.git = None;
        let step = JoinedStep {
            objects,
            originals: self.originals_up_to(original),
            before: &before,
            after: &after,
        };
        // Damage to the project's history must not stop a rewrite, which may be taking a secret back.
        let own = step
            .measure(&self.nested, checkpoint, note.as_deref())
            .unwrap_or_default();
        let measured = match own {
            Some(own) => own,
            None => measure(&self.nested, objects, &before, &after)?,
        };
        checkpoint.changes = measured.size;
        if let Some(note) = note {
            note.files_changed = paths_for_note(&measured.changes);
            step.keep_authors(checkpoint, note, &measured.changes);
        }
        if let Some(start) = &self.turn_start
            && checkpoint.turn_changes.is_some()
        {
            let in_turn = measure(&self.nested, objects, &start.side, &after)?;
            checkpoint.turn_changes = Some(in_turn.size);
        }
        Ok(())
    }

    /// The checkpoints from the survivor before `last` up to it, as they were. There are none for the first survivor.
    fn originals_up_to(&self, last: &Checkpoint) -> &'a [Checkpoint] {
        let Some(first) = self.last.as_ref().map(|earlier| earlier.original) else {
            return &[];
        };
        let start = self
            .all
            .partition_point(|other| other.number < first.number);
        let end = self
            .all
            .partition_point(|other| other.number <= last.number);
        self.all.get(start..end).unwrap_or_default()
    }

    /// Adds the commit and the note of the next surviving checkpoint.
    fn add(
        &mut self,
        original: &'a Checkpoint,
        mut checkpoint: Checkpoint,
        note: Option<Note>,
        place: Place,
    ) -> Result<()> {
        let previous = self.last.as_ref().map(|last| &last.new);
        checkpoint.previous = previous.map(|previous| previous.commit);
        checkpoint.epoch = self.old_tip.epoch + 1;
        checkpoint.highest = match place {
            Place::Newest => self.old_tip.highest,
            Place::Earlier => checkpoint.number,
        };
        let base = checkpoint.head.commit;
        let base_is_new = previous.is_none_or(|previous| previous.head.commit != base);
        let with_base = base_is_new && base.is_some_and(|base| self.bases.contains(&base));
        let made_by = identity::of_commit(self.objects.repo(), original.commit)?;
        let data = encode(&checkpoint, with_base, &made_by.rewritten_by(&self.user));
        checkpoint.commit = self.objects.add(Kind::Commit, data)?;

        if let Some(mut note) = note {
            note.dropped = match place {
                Place::Newest => self.dropped_list,
                Place::Earlier => None,
            };
            self.old_notes
                .collect_blobs(self.objects, &note, &mut self.blobs)?;
            let attachment = Attachment::of_note(self.objects, checkpoint.commit, &note)?;
            self.attachments.push(attachment);
        }
        self.last = Some(Rewritten {
            original,
            new: checkpoint,
        });
        Ok(())
    }

    /// Moves the session's refs to the new checkpoints.
    fn replace(self, session: &mut LockedSession) -> Result<Option<ObjectId>> {
        let repo = self.objects.repo();
        let lock = &session.lock;
        let Some(Rewritten { new: tip, .. }) = self.last else {
            lock.delete_session(repo)?;
            return Ok(None);
        };
        let mut attachments = self.attachments;
        attachments.extend(self.blobs.into_iter().map(Attachment::of_itself));

        // The old notes stay until the session has moved, so that a crash leaves either version whole.
        lock.write_notes(self.objects, &attachments, &tip, OldNotes::Keep)?;
        if !lock.swap_session(repo, RefValue::At(self.old_tip.commit), tip.commit)? {
            bail!(lock.moved_meanwhile());
        }
        let old_notes = refs::read(repo, &lock.address.notes_ref())?;
        lock.write_notes(self.objects, &attachments, &tip, OldNotes::Discard)?;

        refs::drop_reflog(repo, &lock.address.session_ref())?;
        refs::drop_reflog(repo, &lock.address.notes_ref())?;
        session.reload(repo)?;
        Ok(old_notes)
    }
}
