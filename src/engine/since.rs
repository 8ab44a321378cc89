//! What has happened to the files since a checkpoint: what git brought in, and the own changes.

use anyhow::Result;
use gix::ObjectId;

use super::changes::working_tree;
use super::measure::end_at;
use super::reverse::{self, Step};
use super::working_state::WorkingState;
use crate::git::{ObjectBuffer, Objects};
use crate::model::provenance::{GitAction, GitPart};
use crate::model::{Checkpoint, History};
use crate::store::Address;
use crate::store::compare::{End, OwnChanges, Side, Sides, Split, position_of};

/// The steps of a session after one of its checkpoints, and then the step to the present files.
pub struct Since<'a> {
    objects: &'a ObjectBuffer,
    /// That checkpoint, and the later ones, oldest first.
    checkpoints: Vec<Checkpoint>,
    present: &'a WorkingState,
}

/// What git has done to the files since the newest checkpoint.
pub struct UnsavedGitPart {
    pub actions: Vec<GitAction>,
    /// The files of that checkpoint, with git's changes and no others.
    pub tree: ObjectId,
}

impl<'a> Since<'a> {
    pub fn new(
        objects: &'a ObjectBuffer,
        target: &Checkpoint,
        present: &'a WorkingState,
    ) -> Result<Self> {
        let repo = objects.repo();
        let mut checkpoints = Vec::new();
        if let Some(tip) = Address::of(target).tip(repo)? {
            for checkpoint in repo.walk(&tip) {
                let checkpoint = checkpoint?;
                if checkpoint.number <= target.number {
                    break;
                }
                checkpoints.push(checkpoint);
            }
        }
        checkpoints.push(target.clone());
        checkpoints.reverse();
        Ok(Self {
            objects,
            checkpoints,
            present,
        })
    }

    /// All that git has done to the files.
    pub fn git_part(&self) -> Result<GitPart> {
        let mut part = GitPart::default();
        for [before, after] in self.checkpoints.array_windows() {
            part.extend(&match self.restore_that_moved_head(before, after) {
                Some(split) => split.find_git_part()?,
                None => OwnChanges::new(self.objects).git_part(before, after)?,
            });
        }
        part.extend(&self.unsaved_step().find_git_part()?);
        Ok(part)
    }

    /// `None` if git has brought in nothing since the newest checkpoint.
    pub fn unsaved_git_part(&self) -> Result<Option<UnsavedGitPart>> {
        let step = self.unsaved_step();
        let part = step.find_git_part()?;
        if part.moves.is_empty() {
            return Ok(None);
        }
        Ok(Some(UnsavedGitPart {
            tree: step.carry(&part.moves)?.tree,
            actions: part.actions,
        }))
    }

    /// The own changes, the user's too, newest first.
    pub fn own_steps(&self) -> Result<Vec<Step>> {
        let mut changes = Vec::new();
        for [before, after] in self.checkpoints.array_windows() {
            changes.push(match self.restore_that_moved_head(before, after) {
                Some(split) => own_sides(split)?,
                None => OwnChanges::new(self.objects).without_git(Some(before), after)?,
            });
        }
        changes.push(own_sides(self.unsaved_step())?);
        let label = self.checkpoints[0].id();
        let steps = changes.into_iter().map(|sides| Step {
            sides,
            label: label.clone(),
        });
        Ok(reverse::join(steps.collect()))
    }

    /// Git's state is to stay as such a restore left it, and so are the files that came and went with it.
    fn restore_that_moved_head(
        &self,
        before: &Checkpoint,
        after: &Checkpoint,
    ) -> Option<Split<'a>> {
        let has_moved = !position_of(before).is_same_place(&position_of(after));
        (after.kind.restores_files() && has_moved).then(|| Split {
            objects: self.objects,
            before: End::of(before),
            after: End::of(after),
            omitted: &[],
        })
    }

    fn unsaved_step(&self) -> Split<'a> {
        let present = self.present;
        let tip = &self.checkpoints[self.checkpoints.len() - 1];
        let mut after = end_at(self.objects, Some(tip), present);
        // A preview has made no checkpoint in the nested repositories.
        if !self.objects.is_durable() {
            let tree = present.files.tree;
            after.side = Side::on_disk(tree, present.details, &present.links, working_tree);
        }
        Split {
            objects: self.objects,
            before: End::of(tip),
            after,
            omitted: &present.files.omitted,
        }
    }
}

fn own_sides(split: Split) -> Result<Sides> {
    Ok(Sides {
        old: split.carry(&split.find_git_part()?.moves)?,
        new: split.after.side,
    })
}
