//! The step that a rewrite makes of several, by dropping the checkpoints between them.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;

use super::compare::{
    End, Measured, NestedReader, OwnChanges, Side, Split, may_involve_git, measure, position_of,
};
use super::notes::{Notes, PATHS_IN_NOTE};
use crate::git::diff::Change;
use crate::git::{ObjectBuffer, Objects};
use crate::model::note::{EDITED_BY_USER, OVERLAPS};
use crate::model::provenance::{GitPart, MAX_MOVES, RecordedPart};
use crate::model::{Checkpoint, Note, RepoPath};

pub(super) struct JoinedStep<'a> {
    pub objects: &'a ObjectBuffer,
    /// The checkpoints at its two ends and those between them, as they were, oldest first.
    pub originals: &'a [Checkpoint],
    /// The files at its ends, as they are after the rewrite.
    pub before: &'a Side,
    pub after: &'a Side,
}

impl JoinedStep<'_> {
    /// Records git's part in `checkpoint`, which ends the step. If git had a part, it returns the own change.
    pub fn measure(
        &self,
        reader: &NestedReader,
        checkpoint: &mut Checkpoint,
        note: Option<&Note>,
    ) -> Result<Option<Measured>> {
        let Some(first) = self.originals.first() else {
            return Ok(None);
        };
        let record = |part| {
            Some(RecordedPart {
                since: first.number,
                part,
            })
        };
        let mut steps = self.originals.array_windows();
        if !steps.any(|[before, after]| may_involve_git(before, after)) {
            if !position_of(first).is_same_place(&position_of(checkpoint)) {
                checkpoint.provenance.git = record(GitPart::default());
            }
            return Ok(None);
        }

        let scratch = self.objects.scratch_on_top()?;
        let mut part = GitPart::default();
        for [before, after] in self.originals.array_windows() {
            part.extend(&OwnChanges::new(&scratch).git_part(before, after)?);
        }
        let end = |side: &Side, checkpoint: &Checkpoint| End {
            side: side.clone(),
            ..End::of(checkpoint)
        };
        let split = Split {
            objects: &scratch,
            before: end(self.before, first),
            after: end(self.after, checkpoint),
            omitted: note.map_or(&[], |note| &note.omitted),
        };
        if part.moves.len() > MAX_MOVES {
            part = split.find_git_part()?;
        }
        let carried = if split.can_follow(&part.moves) {
            split.carry(&part.moves)?
        } else if let Some(paths) = self.own_paths() {
            split.carry_by_paths(&paths)?
        } else {
            split.carry(&split.find_git_part()?.moves)?
        };
        let measured = measure(reader, &scratch, &carried, self.after)?;
        checkpoint.provenance.git = record(part);
        Ok(Some(measured))
    }

    /// Keeps the user's edits theirs, now that they are inside an agent's step. `changes` is its own change.
    pub fn keep_authors(&self, checkpoint: &mut Checkpoint, note: &mut Note, changes: &[Change]) {
        let steps = self.originals.get(1..).unwrap_or_default();
        let has_others = |step: &Checkpoint| {
            step.provenance.is_shared || (step.is_users_step() && step.changes.files > 0)
        };
        if !checkpoint.is_agents_step() || !steps.iter().any(has_others) {
            return;
        }
        let mut by_user = BTreeSet::new();
        let mut by_agent = BTreeSet::new();
        let mut overlaps = Vec::new();
        for step in steps {
            let old_note = Notes::of(self.objects.repo(), step).unwrap_or_default();
            let edited = BTreeSet::from_iter(old_note.edited_by_user());
            for other in old_note.overlaps() {
                if !overlaps.contains(&other) {
                    overlaps.push(other);
                }
            }
            for path in old_note.files_changed {
                if step.is_users_step() {
                    by_user.insert(path);
                } else if !edited.contains(&path) {
                    by_agent.insert(path);
                }
            }
            by_user.extend(edited);
        }
        let paths = changes.iter().map(|change| &change.path);
        let edited: Vec<&RepoPath> = paths
            .filter(|path| by_user.contains(*path) && !by_agent.contains(*path))
            .collect();
        checkpoint.provenance.is_shared = !edited.is_empty() || !overlaps.is_empty();
        note.unknown.set_own(note.id, EDITED_BY_USER, json!(edited));
        note.unknown.set_own(note.id, OVERLAPS, json!(overlaps));
    }

    /// The paths of the own changes of all the steps, if their notes list them all.
    fn own_paths(&self) -> Option<Vec<RepoPath>> {
        let mut paths = Vec::new();
        for checkpoint in self.originals.iter().skip(1) {
            let listed = Notes::of(self.objects.repo(), checkpoint)
                .ok()?
                .files_changed;
            if listed.len() >= PATHS_IN_NOTE {
                return None;
            }
            paths.extend(listed);
        }
        Some(paths)
    }
}
