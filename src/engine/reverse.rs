//! Merging the reverse of an earlier change into the files of one repository.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::restore::unsaved;
use super::working_state::WorkingState;
use crate::git::diff::{self, Change};
use crate::git::merge;
use crate::git::tree::{self, Entry, TreeEdit};
use crate::git::{ObjectBuffer, Objects, Repo};
use crate::model::note::Omission;
use crate::model::{Checkpoint, RepoPath};
use crate::store::compare::Sides;
use crate::store::{Address, Notes};
use crate::worktree::{DetailChange, Files};

/// A change that is to be taken out.
pub struct Step {
    pub sides: Sides,
    /// What conflict markers call the old side.
    pub label: String,
}

/// Makes one of `steps` that follow on from each other. They are oldest first, and the result is newest first.
pub fn join(steps: Vec<Step>) -> Vec<Step> {
    let mut joined: Vec<Step> = Vec::new();
    for step in steps {
        match joined.last_mut() {
            Some(last) if last.sides.new.same_files(&step.sides.old) => {
                last.sides.new = step.sides.new;
                last.label = step.label;
            }
            _ => joined.push(step),
        }
    }
    joined.reverse();
    joined
}

pub(super) struct Reversed {
    pub conflicts: BTreeSet<RepoPath>,
    /// The paths at which the step added, removed or moved a gitlink. They stay as they are.
    pub gitlinks: Vec<RepoPath>,
    /// The paths that one side did not save. They stay too.
    pub omitted: BTreeSet<RepoPath>,
    /// Those of them that the step may have changed.
    pub unsaved: Vec<Omission>,
}

/// Takes `step` out of `files`, at the paths that `selects` accepts.
pub(super) fn reverse_step(
    objects: &ObjectBuffer,
    files: &mut Files,
    step: &Step,
    selects: &dyn Fn(&RepoPath) -> bool,
) -> Result<Reversed> {
    let StepFiles {
        before,
        after,
        unsaved,
    } = files_of(objects.repo(), &step.sides, files)?;

    // A path that one side omitted only seems to have been added or removed.
    let omissions = before.omitted.iter().chain(&after.omitted);
    let omitted: BTreeSet<RepoPath> = omissions.map(|omission| omission.path.clone()).collect();
    let is_selected =
        |path: &RepoPath| selects(path) && !path.lineage().any(|part| omitted.contains(part));
    let mut changes = diff::trees(objects, before.tree, after.tree)?;
    changes.retain(|change| is_selected(&change.path));
    let gitlinks = changes
        .extract_if(.., |change| !is_between_files(change))
        .map(|change| change.path)
        .collect();

    let mut old_entries: BTreeMap<RepoPath, Entry> = BTreeMap::new();
    for change in &changes {
        if let Some(old) = change.old {
            old_entries.insert(change.path.clone(), old);
        }
    }
    old_entries.extend(before.differing_details(objects, &after.details)?);
    old_entries.retain(|path, _| is_selected(path));
    // The old checkpoint knows nothing of the mode or the form of a file that git or the user has brought.
    if let Some(saved) = step.sides.old.checkpoint() {
        for brought in diff::trees(objects, saved.tree, before.tree)? {
            let is_own_too = changes
                .binary_search_by(|change| change.path.cmp(&brought.path))
                .is_ok();
            if brought.old.is_none() || !is_own_too {
                old_entries.remove(&brought.path);
            }
        }
    }
    for (path, old) in old_entries {
        let new_kind = tree::entry_at(objects, after.tree, &path)?.map(|new| new.kind);
        let change = DetailChange {
            before: &before.details,
            kind_before: old.kind,
            after: &after.details,
            kind_after: new_kind,
        };
        files.details.revert(&path, &change);
    }

    let undone = changes.into_iter().map(|change| TreeEdit {
        path: change.path,
        entry: change.old,
    });
    let sides = merge::Sides {
        base: after.tree,
        ours: files.tree,
        theirs: tree::edit(objects, after.tree, &Vec::from_iter(undone))?,
        their_label: step.label.clone(),
    };
    let merged = merge::trees(objects, &sides)?;
    files.tree = merged.tree;
    Ok(Reversed {
        conflicts: merged.conflicts,
        gitlinks,
        omitted,
        unsaved,
    })
}

/// Whether neither side is a nested repository.
fn is_between_files(change: &Change) -> bool {
    change.old.iter().chain(&change.new).all(Entry::has_blob)
}

struct StepFiles {
    before: Files,
    after: Files,
    unsaved: Vec<Omission>,
}

/// A side may be a commit, which says nothing of modes or line endings. Those then count as unchanged.
fn files_of(repo: &Repo, sides: &Sides, present: &Files) -> Result<StepFiles> {
    let load = |checkpoint| saved_state(repo, checkpoint);
    let before = sides.old.checkpoint().map(load).transpose()?;
    let after = sides.new.checkpoint().map(load).transpose()?;
    let mut unsaved = Vec::new();
    if let Some(before) = &before
        && let Some(after) = &after
    {
        unsaved = unsaved::changed_between(repo, before, after)?;
    }

    let like = |other: &Files, tree| Files {
        tree,
        details: other.details.clone(),
        omitted: Vec::new(),
    };
    // The old side may have been carried across what others did.
    let before = before.map(|state| Files {
        tree: sides.old.tree,
        ..state.files
    });
    let after = match after {
        Some(state) => state.files,
        None if sides.new.is_unsaved() && sides.new.tree == present.tree => present.clone(),
        None => like(before.as_ref().unwrap_or(present), sides.new.tree),
    };
    let before = before.unwrap_or_else(|| like(&after, sides.old.tree));
    Ok(StepFiles {
        before,
        after,
        unsaved,
    })
}

fn saved_state(repo: &Repo, checkpoint: &Checkpoint) -> Result<WorkingState> {
    let note = Notes::open(repo, &Address::of(checkpoint))?.try_read(checkpoint)?;
    if note.is_none() {
        repo.observer.notice(&format!(
            "the note of {} is missing, so its modes and the paths that it omitted are unknown",
            checkpoint.id()
        ));
    }
    WorkingState::of_checkpoint(repo, checkpoint, note.as_ref())
}
