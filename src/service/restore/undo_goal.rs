//! Where an undo or a redo goes from the present state, and what that takes back.

use anyhow::{Result, bail};

use super::undo_commit::include_its_apply;
use crate::engine::restore::{GitPlanner, GitRestore, RestoreReport, Span, YourEdits, unsaved};
use crate::engine::since::Since;
use crate::engine::{Access, WorkingState};
use crate::git::{ObjectBuffer, Repo};
use crate::git_state::Step;
use crate::model::note::Omission;
use crate::model::text::{count, listing};
use crate::model::{Checkpoint, Error, ErrorKind, History, RepoPath};
use crate::store::{Notes, running_tools};
use crate::timeline::retention;
use crate::timeline::turns::latest_in_turn;
use crate::timeline::undo::{self, Stride, Transition, Undo, UndoTarget};

/// How far back an agent's work is looked for, to tell whether `revert` would be of any use.
const MAX_CHECKPOINTS_SINCE_AGENT: usize = 200;

pub(super) struct Goal {
    pub target: UndoTarget,
    pub git: Option<GitRestore>,
    /// The turn of the tool that was interrupted, if the unsaved changes are its work.
    pub unsaved_turn: Option<u64>,
    pub your_edits: Option<YourEdits>,
    /// The ignored paths that cannot come back.
    pub gone: Vec<RepoPath>,
}

pub(super) struct Search<'a, A> {
    pub repo: &'a Repo,
    pub tip: &'a Checkpoint,
    pub present: &'a WorkingState,
    /// `None` if git's state cannot be read.
    pub planner: Option<&'a GitPlanner<'a, A>>,
    pub stride: Stride,
    /// `--git`
    pub all_of_git: bool,
}

/// What a tool has done that no hook came after, as when the user pressed Esc.
struct Interrupted {
    turn: u64,
    step: Option<Step>,
}

impl<A: Access> Search<'_, A> {
    pub fn undo(&self, steps: u32) -> Result<Goal> {
        let interrupted = self.interrupted_tool()?;
        let mut target = match &interrupted {
            Some(_) if self.stride == Stride::Turn => {
                UndoTarget::start_of_turn(self.repo, self.tip)?
            }
            Some(_) => UndoTarget::files_of(self.tip.clone()),
            None if self.has_unsaved_edits() => UndoTarget::files_of(self.tip.clone()),
            None => self.first_saved_step()?,
        };
        include_its_apply(self.repo, &mut target)?;
        for taken in 1..steps {
            match undo::undo_target(self.repo, &target.checkpoint, self.stride)? {
                Undo::To(further) => target.go_on_to(further),
                Undo::AtOldest(_) => bail!(too_few_steps(taken)),
            }
            include_its_apply(self.repo, &mut target)?;
        }
        if target.checkpoint.uid != self.tip.uid
            && retention::undo_crosses_dropped(self.repo, self.tip, &target.checkpoint)?
        {
            self.repo.observer.notice(&format!(
                "checkpoints around {} were pruned or deleted, so this may take back more or less than one step",
                target.checkpoint.id()
            ));
        }

        let unsaved_turn = interrupted.as_ref().map(|tool| tool.turn);
        let git = match self.planner {
            Some(planner) if self.all_of_git => Some(planner.everything(&target.checkpoint)?),
            Some(planner) => {
                let unsaved = interrupted.and_then(|tool| tool.step);
                let span = if steps > 1 {
                    Span::SeveralSteps
                } else {
                    Span::OneStep
                };
                planner.along(unsaved, &target.transitions, &target.checkpoint, span)?
            }
            None if self.all_of_git => bail!(
                Error::new(ErrorKind::Damaged, "git's present state cannot be read")
                    .hint("leave out --git to change only the files")
            ),
            None => None,
        };
        Ok(Goal {
            your_edits: self.your_edits(&target, unsaved_turn.is_some()),
            gone: self.gone_since(&target.checkpoint)?,
            target,
            git,
            unsaved_turn,
        })
    }

    pub fn redo(&self) -> Result<Goal> {
        let Some(target) = undo::redo_target(self.repo, self.tip, self.stride)? else {
            bail!(
                Error::new(ErrorKind::NothingToDo, "nothing to redo").hint(
                    "redo retraces undos, until the files are checkpointed with other changes"
                )
            );
        };
        let git = match self.planner {
            Some(planner) => {
                planner.along(None, &target.transitions, &target.checkpoint, Span::OneStep)?
            }
            None => None,
        };
        Ok(Goal {
            target,
            git,
            unsaved_turn: None,
            your_edits: None,
            gone: Vec::new(),
        })
    }

    fn has_unsaved_edits(&self) -> bool {
        // Another worktree's usual modes may differ from ours, and that is no edit.
        if self.tip.worktree != self.present.worktree {
            return self.present.files.tree != self.tip.tree;
        }
        !self.present.same_files(self.tip)
    }

    /// `None` if no tool is unfinished, or it has changed nothing.
    fn interrupted_tool(&self) -> Result<Option<Interrupted>> {
        if running_tools::unfinished(self.repo, &self.tip.session).is_empty() {
            return Ok(None);
        }
        let Some(turn) = latest_in_turn(self.repo, self.tip).and_then(|latest| latest.turn) else {
            return Ok(None);
        };
        let unsaved = self.planner.map(GitPlanner::unsaved).transpose()?;
        let step = unsaved
            .filter(|unsaved| unsaved.changes > 0)
            .map(|unsaved| unsaved.step);
        if step.is_none() && !self.has_unsaved_edits() {
            return Ok(None);
        }
        Ok(Some(Interrupted { turn, step }))
    }

    fn first_saved_step(&self) -> Result<UndoTarget> {
        let oldest = match undo::undo_target(self.repo, self.tip, self.stride)? {
            Undo::To(target) => return Ok(target),
            Undo::AtOldest(oldest) => oldest,
        };
        // The files are as they were, but git's state may not be.
        if self.all_of_git
            && let Some(planner) = self.planner
            && !planner.everything(&oldest)?.is_empty()
        {
            return Ok(UndoTarget::files_of(oldest));
        }
        bail!(self.nothing_to_undo(&oldest)?)
    }

    fn nothing_to_undo(&self, oldest: &Checkpoint) -> Result<Error> {
        let mut message = format!(
            "nothing to undo: the files are as they were at {}, the oldest checkpoint",
            oldest.id()
        );
        if oldest.number > 1 {
            message.push_str("; those before it were pruned or deleted");
        }
        let mut error = Error::new(ErrorKind::NothingToDo, message);
        let unsaved =
            RestoreReport::default().unmentioned(changes_to_omitted(self.repo, self.tip)?);
        let mut paths: Vec<RepoPath> = unsaved.into_iter().map(|omission| omission.path).collect();
        paths.extend(self.gone_since(oldest)?);
        if !paths.is_empty() {
            error = error.hint(format!(
                "no checkpoint holds these, so changes to them cannot be undone: {}",
                listing(paths, 10)
            ));
        }
        if self
            .planner
            .is_some_and(|planner| planner.everything(oldest).is_ok_and(|git| !git.is_empty()))
        {
            error = error.hint("the index, refs, stash or precious files have changed since; 'git checkpoint undo --git' puts them back");
        }
        Ok(error.hint("'git checkpoint sessions' shows the other sessions"))
    }

    /// A turn that only deleted ignored files is no step, so those that the undo passes over count too.
    fn gone_since(&self, target: &Checkpoint) -> Result<Vec<RepoPath>> {
        let Some(planner) = self.planner else {
            return Ok(Vec::new());
        };
        let mut checkpoints = undo::passed_over(self.repo, self.tip)?;
        checkpoints.push(target.clone());
        planner.gone_since(&checkpoints)
    }

    fn your_edits(&self, target: &UndoTarget, is_unsaved_agents: bool) -> Option<YourEdits> {
        let mut edits: Vec<&Transition> = target.transitions.iter().collect();
        edits.retain(|each| !each.from.kind.restores_files());
        edits.retain(|each| !each.from.same_files(&each.to) || each.changes_git());
        let has_yours = (self.has_unsaved_edits() && !is_unsaved_agents)
            || edits.iter().any(|each| self.has_users_edits(&each.from));
        if !has_yours {
            return None;
        }
        if is_unsaved_agents || edits.iter().any(|each| each.from.is_agents_step()) {
            return Some(YourEdits::Too);
        }
        has_agents_turn(self.repo, self.tip).then_some(YourEdits::Only)
    }

    fn has_users_edits(&self, step: &Checkpoint) -> bool {
        !step.is_agents_step()
            || Notes::of(self.repo, step).is_ok_and(|note| !note.edited_by_user().is_empty())
    }
}

pub(super) fn has_agents_turn(repo: &Repo, tip: &Checkpoint) -> bool {
    let mut recent = repo.walk(tip).take(MAX_CHECKPOINTS_SINCE_AGENT).flatten();
    recent.any(|earlier| earlier.turn.is_some() && earlier.is_agents_step())
}

/// What was not the agent's may have come from a pull or a switch since `target`, and not from the user's edits.
pub(super) fn with_gits_part(
    edits: YourEdits,
    objects: &ObjectBuffer,
    target: &Checkpoint,
    present: &WorkingState,
) -> YourEdits {
    let part = Since::new(objects, target, present).and_then(|since| since.git_part());
    if part.unwrap_or_default().moves.is_empty() {
        return edits;
    }
    match edits {
        YourEdits::Only | YourEdits::GitOnly => YourEdits::GitOnly,
        YourEdits::Too | YourEdits::GitToo => YourEdits::GitToo,
    }
}

fn too_few_steps(available: u32) -> Error {
    let message = format!(
        "there {} only {} to undo",
        if available == 1 { "is" } else { "are" },
        count(available, "step")
    );
    Error::new(ErrorKind::NothingToDo, message).hint(format!(
        "nothing was changed; 'git checkpoint undo {available}' goes back to the oldest checkpoint"
    ))
}

/// A step that changed only omitted paths is no step to undo. The user must still hear what does not come back.
pub(super) fn changes_to_omitted(repo: &Repo, tip: &Checkpoint) -> Result<Vec<Omission>> {
    let mut changed = Vec::new();
    for checkpoint in undo::passed_over(repo, tip)? {
        let note = Notes::of(repo, &checkpoint).unwrap_or_default();
        changed.extend(unsaved::changed_since(repo, &checkpoint, &note.omitted)?);
    }
    Ok(changed)
}
