//! The work that a checkpoint stands for: its step, or for the end of an agent's turn, all the steps of the turn.

use std::collections::BTreeSet;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use crate::git::{ObjectBuffer, Objects, Repo, diff};
use crate::model::note::AgentSession;
use crate::model::provenance::{GitAction, GitPart};
use crate::model::{Checkpoint, History, Kind, RepoPath};
use crate::store::Notes;
use crate::store::compare::{OwnChanges, Sides, may_involve_git, recorded_git_part};
use crate::timeline::spans::changes_git;

pub struct Work {
    /// `None` is the commit that a session's first checkpoint was made on.
    before: Option<Checkpoint>,
    /// Oldest first. There is at least one.
    steps: Vec<Checkpoint>,
}

/// Who else had a hand in the files meanwhile.
#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct Others {
    /// How git brought in changes from commits. Those are left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub git: Vec<GitAction>,
    /// The other agents whose tools ran at the same time. Some of the changes may be theirs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overlaps: Vec<AgentSession>,
}

/// The paths that others changed meanwhile, in the outermost repository.
#[derive(Default)]
pub struct OthersPaths {
    pub by_git: BTreeSet<RepoPath>,
    pub by_user: BTreeSet<RepoPath>,
}

impl Work {
    pub fn of(repo: &Repo, checkpoint: &Checkpoint) -> Result<Self> {
        // The turn has only its prompt, whose own change came before it.
        if checkpoint.selected_as_turn && checkpoint.kind == Kind::PROMPT {
            return Ok(Self {
                before: Some(checkpoint.clone()),
                steps: vec![checkpoint.clone()],
            });
        }
        if checkpoint.stands_for_turn() {
            return Self::of_turn(repo, checkpoint);
        }
        Self::of_step(repo, checkpoint)
    }

    pub fn of_step(repo: &Repo, checkpoint: &Checkpoint) -> Result<Self> {
        Ok(Self {
            before: repo.previous_with_files(checkpoint)?,
            steps: vec![checkpoint.clone()],
        })
    }

    /// The turn of `checkpoint`, as far as that.
    pub fn of_turn(repo: &Repo, checkpoint: &Checkpoint) -> Result<Self> {
        let work = match checkpoint.turn {
            Some(turn) if turn < checkpoint.number => Self::after(repo, turn, checkpoint)?,
            _ => return Self::of_step(repo, checkpoint),
        };
        // The start of the turn has been dropped, with all before it.
        if work.before.is_none() {
            return Self::of_step(repo, checkpoint);
        }
        Ok(work)
    }

    /// The steps after the checkpoint with the number `start`, up to `end`.
    pub fn after(repo: &Repo, start: u64, end: &Checkpoint) -> Result<Self> {
        let mut work = Self {
            before: None,
            steps: vec![end.clone()],
        };
        for checkpoint in repo.walk(end).skip(1) {
            let checkpoint = checkpoint?;
            if checkpoint.number <= start {
                work.before = Some(checkpoint);
                break;
            }
            work.steps.push(checkpoint);
        }
        work.steps.reverse();
        Ok(work)
    }

    /// Each step that has a checkpoint before it, as that checkpoint and its own.
    fn pairs(&self) -> impl Iterator<Item = [&Checkpoint; 2]> {
        let skipped = usize::from(self.before.is_none());
        let befores = self.before.iter().chain(&self.steps);
        befores
            .zip(&self.steps[skipped..])
            .map(|(before, after)| [before, after])
    }

    fn is_by_user_meanwhile(&self, step: &Checkpoint) -> bool {
        self.steps.len() > 1 && step.is_users_step()
    }

    /// Whether it changed the index, refs, stash or precious files.
    pub fn changes_git_state(&self) -> bool {
        self.pairs().any(|[before, after]| {
            !self.is_by_user_meanwhile(after) && changes_git(Some(before), after)
        })
    }

    /// Whether the counts and the paths that were saved with the last step are those of `sides`. It reads nothing.
    pub fn is_as_recorded(&self) -> bool {
        self.pairs().all(|[before, after]| {
            // What is saved for a whole turn has git's part in it.
            let is_measured = self.steps.len() == 1
                && after.turn.is_none()
                && recorded_git_part(before, after).is_some();
            !after.provenance.is_shared
                && !self.is_by_user_meanwhile(after)
                && (is_measured || !may_involve_git(before, after))
        })
    }

    /// The sides of the own change. `objects` gets the trees that no checkpoint has.
    pub fn sides(&self, objects: &ObjectBuffer) -> Result<Sides> {
        let own = OwnChanges::new(objects);
        match (&self.before, self.steps.as_slice()) {
            (Some(start), steps @ [_, _, ..]) => own.of_work(start, steps),
            (before, steps) => own.of_step(before.as_ref(), &steps[steps.len() - 1]),
        }
    }

    pub fn others(&self, objects: &ObjectBuffer) -> Result<Others> {
        let mut git = GitPart::default();
        let mut overlaps = Vec::new();
        for [before, after] in self.pairs() {
            git.extend(&OwnChanges::new(objects).git_part(before, after)?);
            if !after.provenance.is_shared {
                continue;
            }
            let note = Notes::of(objects.repo(), after).unwrap_or_default();
            for other in note.overlaps() {
                if !overlaps.contains(&other) {
                    overlaps.push(other);
                }
            }
        }
        Ok(Others {
            git: git.actions,
            overlaps,
        })
    }

    pub fn others_paths(&self, objects: &ObjectBuffer) -> Result<OthersPaths> {
        let own = OwnChanges::new(objects);
        let between = |old, new| -> Result<Vec<RepoPath>> {
            let changes = diff::trees(objects, old, new)?;
            Ok(changes.into_iter().map(|change| change.path).collect())
        };
        let mut paths = OthersPaths::default();
        for [before, after] in self.pairs() {
            let carried = own.without_git(Some(before), after)?.old.tree;
            paths.by_git.extend(between(before.tree, carried)?);
            if self.is_by_user_meanwhile(after) {
                paths.by_user.extend(between(carried, after.tree)?);
            } else {
                paths.by_user.extend(own.edited_by_user(after));
            }
        }
        Ok(paths)
    }
}
