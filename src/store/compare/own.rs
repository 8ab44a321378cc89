//! The own changes of saved steps: their differences without what git brought in, and without the user's edits.

use std::collections::HashSet;

use anyhow::Result;

use super::side::{Side, Sides};
use super::split::{End, Split, position_of, take_paths};
use crate::git::carry::{Carry, Clash, Winner};
use crate::git::{ObjectBuffer, Objects, diff};
use crate::model::provenance::GitPart;
use crate::model::{Checkpoint, Note, RepoPath};
use crate::store::notes::{Notes, PATHS_IN_NOTE};

/// What the step's checkpoint says that git did, unless it is of a step from some other checkpoint.
pub fn recorded_git_part<'a>(before: &Checkpoint, after: &'a Checkpoint) -> Option<&'a GitPart> {
    let recorded = after.provenance.git.as_ref()?;
    let is_current = before.session_id == after.session_id && before.number == recorded.since;
    is_current.then_some(&recorded.part)
}

/// Whether git may have had a part in the step. It reads nothing. A restore that moves HEAD is all our own doing.
pub fn may_involve_git(before: &Checkpoint, after: &Checkpoint) -> bool {
    match recorded_git_part(before, after) {
        Some(part) => !part.actions.is_empty(),
        None => {
            before.has_files()
                && before.tree != after.tree
                && !after.kind.restores_files()
                && !position_of(before).is_same_place(&position_of(after))
        }
    }
}

/// Finds the sides of own changes. Their trees can be read only through its `objects`.
#[derive(Clone, Copy)]
pub struct OwnChanges<'a> {
    pub objects: &'a ObjectBuffer,
}

impl<'a> OwnChanges<'a> {
    pub fn new(objects: &'a ObjectBuffer) -> Self {
        Self { objects }
    }

    /// What git did in the step from `before` to `after`.
    pub fn git_part(self, before: &Checkpoint, after: &Checkpoint) -> Result<GitPart> {
        if !may_involve_git(before, after) {
            return Ok(GitPart::default());
        }
        match recorded_git_part(before, after) {
            Some(part) => Ok(part.clone()),
            None => self.split(before, after, &self.note(after)).find_git_part(),
        }
    }

    /// The sides of the step without git's part. With no `before`, it starts from the commit that `after` was made on.
    pub fn without_git(self, before: Option<&Checkpoint>, after: &Checkpoint) -> Result<Sides> {
        let mut sides = Sides::between(self.objects.repo(), before, after);
        let Some(before) = before else {
            return Ok(sides);
        };
        let moves = self.git_part(before, after)?.moves;
        if moves.is_empty() {
            return Ok(sides);
        }
        let note = self.note(after);
        let split = self.split(before, after, &note);
        if split.can_follow(&moves) {
            sides.old = split.carry(&moves)?;
            return Ok(sides);
        }

        let lists_all = note.id == after.uid && note.files_changed.len() < PATHS_IN_NOTE;
        sides.old = if lists_all {
            split.carry_by_paths(&note.files_changed)?
        } else {
            split.carry(&split.find_git_part()?.moves)?
        };
        let changes = diff::trees(self.objects, sides.old.tree, sides.new.tree)?;
        if diff::measure(self.objects, &changes) != after.changes {
            self.objects.repo().observer.notice(&format!(
                "a commit that HEAD passed before {} is not here, so git's part in that step is estimated",
                after.id()
            ));
        }
        Ok(sides)
    }

    /// The sides of what the step's author did.
    pub fn of_step(self, before: Option<&Checkpoint>, after: &Checkpoint) -> Result<Sides> {
        let mut sides = self.without_git(before, after)?;
        let edited = self.edited_by_user(after);
        if edited.is_empty() {
            return Ok(sides);
        }
        let edited: HashSet<&RepoPath> = edited.iter().collect();
        let is_edited = |path: &RepoPath| edited.contains(path);
        let tree = take_paths(self.objects, sides.old.tree, after.tree, &is_edited)?;
        // A nested repository goes whole, so it is the user's only if the agent changed nothing in it.
        let changed = self.note(after).files_changed;
        let is_users_alone = |root: &RepoPath| {
            let mut inside = changed.iter().filter(|path| path.is_within(root));
            Ok(edited.iter().any(|path| path.is_within(root)) && inside.all(is_edited))
        };
        let old = sides.old.with_tree(tree);
        sides.old = old.with_links_of(self.objects.repo(), &sides.new, &is_users_alone)?;
        Ok(sides)
    }

    /// `sides`, with no difference but at `paths` and in the nested repositories that have them.
    pub fn only_at(self, sides: Sides, paths: &[RepoPath]) -> Result<Sides> {
        let Sides { old, new } = sides;
        let is_elsewhere = |place: &RepoPath| !paths.iter().any(|path| path.is_within(place));
        let tree = take_paths(self.objects, old.tree, new.tree, &is_elsewhere)?;
        let old = old
            .with_tree(tree)
            .with_links_of(self.objects.repo(), &new, &|root| Ok(is_elsewhere(root)))?;
        Ok(Sides { old, new })
    }

    /// The paths of an agent's step that none of its tools touched.
    pub fn edited_by_user(self, checkpoint: &Checkpoint) -> Vec<RepoPath> {
        if !checkpoint.provenance.is_shared {
            return Vec::new();
        }
        self.note(checkpoint).edited_by_user()
    }

    /// The sides of the work in `steps`, which follow `start` and are oldest first. The old side is `start`, carried
    /// across all that git and the user did meanwhile.
    pub fn of_work(self, start: &Checkpoint, steps: &[Checkpoint]) -> Result<Sides> {
        let mut by_others: Vec<Sides> = Vec::new();
        let mut details_since = start.details;
        let mut before = start;
        for after in steps {
            let old = Side::of(before);
            let new = if after.is_users_step() {
                Side::of(after)
            } else {
                self.of_step(Some(before), after)?.old
            };
            let has_same_details = before.details == details_since;
            before = after;
            if new.same_files(&old) {
                continue;
            }
            // A switch to another branch and back must not take away the work that the first branch has.
            match by_others.last_mut() {
                Some(last) if last.new.tree == old.tree && has_same_details => last.new = new,
                _ => by_others.push(Sides { old, new }),
            }
            details_since = after.details;
        }
        let mut old = Side::of(start);
        for change in &by_others {
            old = self.carry_across(&old, change)?;
        }
        Ok(Sides {
            old,
            new: Side::of(before),
        })
    }

    fn carry_across(self, side: &Side, change: &Sides) -> Result<Side> {
        let objects = self.objects;
        let repo = objects.repo();
        let carry = Carry {
            ours: side.tree,
            base: change.old.tree,
            theirs: change.new.tree,
        };
        let settle = |clash: &Clash| Ok(clash.blend(objects, Winner::Theirs)?.entry);
        let carried = side.with_tree(carry.run(objects, &settle)?);
        let is_untouched_so_far = |path: &RepoPath| side.same_link(repo, &change.old, path);
        carried.with_links_of(repo, &change.new, &is_untouched_so_far)
    }

    fn split<'n>(self, before: &Checkpoint, after: &Checkpoint, note: &'n Note) -> Split<'n>
    where
        'a: 'n,
    {
        Split {
            objects: self.objects,
            before: End::of(before),
            after: End::of(after),
            omitted: &note.omitted,
        }
    }

    /// The files can be compared even if the note is lost.
    fn note(self, checkpoint: &Checkpoint) -> Note {
        Notes::of(self.objects.repo(), checkpoint).unwrap_or_default()
    }
}
