//! Writing a session again with less in it. Numbers and ids stay; commits change, and the epoch rises.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::hashtable::HashSet;
use gix::object::Kind;

use super::log::{Log, moved_meanwhile};
use super::notes::{self, Notes};
use crate::git::ObjectBuffer;
use crate::git::Objects;
use crate::git::Repo;
use crate::git::refs::RefValue;
use crate::model::commit;
use crate::model::{BlobId, Checkpoint, Note, Uid};

/// How many of a checkpoint's changed paths its note names.
pub const PATHS_IN_NOTE: usize = 200;

/// Alters a surviving checkpoint and its note, if it has one.
pub type Amend<'a> = &'a mut dyn FnMut(&mut Checkpoint, Option<&mut Note>) -> Result<()>;

/// The ids of the checkpoints that a session once had. Without them, what it dropped would look like others' new work.
pub fn dropped(repo: &Repo, note: &Note) -> Result<BTreeSet<Uid>> {
    let list = note
        .dropped
        .map(|blob| repo.read_at_most(blob.0, Kind::Blob, 256 << 20))
        .transpose()?;
    Ok(String::from_utf8_lossy(&list.unwrap_or_default())
        .lines()
        .filter_map(Uid::parse)
        .collect())
}

/// Replaces the session by `survivors`, which are some of `all`, both oldest first.
pub fn rewrite(
    repo: &ObjectBuffer,
    log: &mut Log,
    all: &[Checkpoint],
    survivors: &[&Checkpoint],
    drop_bases: bool,
    amend: Amend,
) -> Result<()> {
    let Some(old_tip) = all.last() else {
        return Ok(());
    };
    let old_notes = Notes::open(repo, &log.address)?;
    let mut gone = dropped(repo, &log.note)?;
    gone.extend(all.iter().map(|checkpoint| checkpoint.uid));
    for survivor in survivors {
        gone.remove(&survivor.uid);
    }
    let list: String = gone.iter().map(|uid| format!("{uid}\n")).collect();
    let dropped_list = (!gone.is_empty())
        .then(|| repo.stage(Kind::Blob, list.into_bytes()))
        .transpose()?
        .map(BlobId);
    let mut bases = HashSet::default();
    for checkpoint in all.iter().filter(|_| !drop_bases) {
        bases.extend(repo.commit_parents(checkpoint.commit)?);
    }
    let (mut attached, mut blobs) = (Vec::new(), HashSet::default());
    let (mut last, mut turn_tree): (Option<Checkpoint>, Option<(u64, ObjectId)>) = (None, None);
    let mut last_original: Option<&Checkpoint> = None;
    for (done, original) in survivors.iter().enumerate() {
        repo.observer
            .progress("Rewriting checkpoints", done, survivors.len());
        let (mut checkpoint, mut note) = ((*original).clone(), old_notes.try_read(original)?);
        amend(&mut checkpoint, note.as_mut())?;
        let same_predecessor = original.previous == last_original.map(|last| last.commit)
            && last_original.map(|last| last.tree) == last.as_ref().map(|last| last.tree);
        let before = last.as_ref().map_or_else(
            || repo.tree_or_empty(checkpoint.head.commit),
            |last| last.tree,
        );
        if let Some(turn) = checkpoint
            .turn
            .filter(|turn| turn_tree.is_none_or(|(known, _)| known != *turn))
        {
            turn_tree = Some((
                turn,
                if turn == checkpoint.number {
                    checkpoint.tree
                } else {
                    before
                },
            ));
        }
        if !same_predecessor || checkpoint.tree != original.tree {
            let changes = repo.diff_trees(before, checkpoint.tree)?;
            checkpoint.changes = repo.measure(&changes);
            if let (Some((_, start)), Some(_)) = (turn_tree, checkpoint.turn_changes) {
                checkpoint.turn_changes =
                    Some(repo.measure(&repo.diff_trees(start, checkpoint.tree)?));
            }
            if let Some(note) = &mut note {
                note.files_changed = changes
                    .into_iter()
                    .take(PATHS_IN_NOTE)
                    .map(|change| change.path)
                    .collect();
            }
        }
        checkpoint.previous = last.as_ref().map(|last| last.commit);
        checkpoint.epoch = old_tip.epoch + 1;
        checkpoint.highest = if done + 1 == survivors.len() {
            old_tip.highest
        } else {
            checkpoint.number
        };
        let moved = last
            .as_ref()
            .is_none_or(|last| last.head.commit != checkpoint.head.commit);
        let with_base = moved
            && checkpoint
                .head
                .commit
                .is_some_and(|base| bases.contains(&base));
        checkpoint.commit = repo.stage(Kind::Commit, commit::encode(&checkpoint, with_base))?;
        if let Some(mut note) = note {
            note.dropped = dropped_list.filter(|_| done + 1 == survivors.len());
            notes::blobs_of(repo, &note, &mut blobs)?;
            attached.push((checkpoint.commit, notes::stage_note(repo, &note)?));
        }
        (last, last_original) = (Some(checkpoint), Some(*original));
    }
    repo.observer
        .progress("Rewriting checkpoints", survivors.len(), survivors.len());
    let Some(tip) = last else {
        return log.delete(repo);
    };
    attached.extend(blobs.into_iter().map(|blob| (blob, blob)));
    // The old notes stay until the session has moved, so that a crash leaves either version whole.
    log.publish_notes(repo, &attached, &tip, false)?;
    if !log.swap(
        repo,
        &log.address.session_ref(),
        RefValue::At(old_tip.commit),
        tip.commit,
    )? {
        bail!(moved_meanwhile(&log.address));
    }
    log.publish_notes(repo, &attached, &tip, true)?;
    [log.address.session_ref(), log.address.notes_ref()]
        .iter()
        .try_for_each(|name| crate::git::refs::drop_reflog(repo, name))?;
    log.reload(repo)
}
