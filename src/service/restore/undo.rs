//! `undo` and `redo`. `timeline::undo` says where they go.

use anyhow::{Result, bail};

use super::shared::{default_options, same_conversation};
use crate::engine::restore::{
    self, BranchToDelete, FileAction, FileChange, RestoreOptions, RestoreReport, Restorer, Switch,
    Target, unsaved,
};
use crate::engine::{self, Preview, WorkingState, capture};
use crate::git::{Objects, Repo, commit, head};
use crate::model::note::Omission;
use crate::model::text::listing;
use crate::model::{BlobId, Checkpoint, Error, ErrorKind, Kind, RepoPath, Scope, Uid};
use crate::platform;
use crate::secrets::Redactor;
use crate::service::Repository;
use crate::store::{self, Notes, Resumed, resolve};
use crate::timeline::overlap::edit_by_another_session;
use crate::timeline::retention;
use crate::timeline::undo::{self, Stride, Undo, UndoTarget};
use crate::worktree::checkout::rescue;

#[derive(Clone, Copy, Default)]
pub struct UndoRequest {
    /// Go by tool call, not by whole turns.
    pub steps: bool,
    /// Cross a change of HEAD or another session's edits, or go ahead during a merge.
    pub force: bool,
    pub dry_run: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Undo,
    Redo,
}

impl Direction {
    fn kind(self) -> Kind {
        match self {
            Self::Undo => Kind::UNDO,
            Self::Redo => Kind::REDO,
        }
    }

    fn summary(self, destination: &Checkpoint) -> String {
        match self {
            Self::Undo => format!("Undo to {}", destination.id()),
            Self::Redo => format!("Redo to {}", destination.id()),
        }
    }
}

pub fn undo(repository: &Repository, request: UndoRequest) -> Result<RestoreReport> {
    step(repository, request, Direction::Undo)
}

pub fn redo(repository: &Repository, request: UndoRequest) -> Result<RestoreReport> {
    step(repository, request, Direction::Redo)
}

fn step(
    repository: &Repository,
    request: UndoRequest,
    direction: Direction,
) -> Result<RestoreReport> {
    let repo = repository.repo();
    repo.workdir()?;
    if request.dry_run {
        step_with(
            Preview::new(&repository.workspace)?,
            repo,
            request,
            direction,
        )
    } else {
        step_with(
            engine::begin(&repository.workspace)?,
            repo,
            request,
            direction,
        )
    }
}

fn step_with<A: Restorer>(
    mut access: A,
    repo: &Repo,
    request: UndoRequest,
    direction: Direction,
) -> Result<RestoreReport> {
    let mut session = access.current_session()?;
    let Some(tip) = session.as_ref().tip.clone() else {
        bail!(resolve::no_current_session(repo));
    };
    let present = capture(&mut access, session.as_ref())?;
    let stride = if request.steps {
        Stride::Step
    } else {
        Stride::Turn
    };
    let goal = match direction {
        Direction::Undo => undo_target(repo, &tip, &present, stride)?,
        Direction::Redo => redo_target(repo, &tip, stride)?,
    };
    let resumed = access.worktree().state.resumed.clone();
    let resumed = resumed.filter(|resumed| undo::is_unchanged_since(repo, &tip, resumed.tip));
    let mut switch = switch_back(repo, &present, &goal)?;
    if !request.force {
        if switch.is_none() {
            check_same_head(&present, &goal.checkpoint, direction)?;
        }
        // What others did before a restore is not crossed by reversing it. A resume has set their files aside.
        let since = match goal.reverses.first() {
            Some(reversed) if resumed.is_none() => reversed,
            _ => &goal.checkpoint,
        };
        check_no_other_session(repo, since, direction)?;
    }
    if let Some(to) = switch.as_ref().map(Switch::head)
        && let Some(obstacle) = head::obstacle_to_switch(repo, &to)?
    {
        if !request.force {
            bail!(cannot_switch(direction, &obstacle));
        }
        let notice = format!("{obstacle}, so HEAD and the index stay as they are");
        repo.observer.notice(&notice);
        switch = None;
    }

    let target = Target::load(repo, &goal.checkpoint)?;
    let mut draft = target.draft(repo, session.as_ref(), direction.kind(), scope_of(&goal))?;
    // To say that it went to an undo would tell the user nothing.
    let destination = undo::destination(repo, &goal.checkpoint)?;
    draft.set_summary(Redactor::built_in().text(&direction.summary(&destination)));
    let uid = draft.uid;
    let conversation_restored = !same_conversation(draft.note(), &session.as_ref().note);

    let options = RestoreOptions {
        force: request.force,
        reverses: goal.reverses.iter().map(|reversed| reversed.uid).collect(),
        switch,
        ..default_options()
    };
    let plan = restore::plan(&mut access, &present, &target.state, &options)?;
    let mut report = access.restore(&mut session, &present, plan, draft)?;
    if !request.dry_run {
        report
            .changes
            .extend(return_file_outside(repo, &options.reverses, uid)?);
    }
    if direction == Direction::Undo {
        let unsaved = report.unmentioned(changes_to_omitted(repo, &tip)?);
        report.left.extend(unsaved);
        name_other_ways_back(repo, &goal, resumed.as_ref())?;
    }
    report.target = Some(destination);
    report.conversation_restored = conversation_restored;
    Ok(report)
}

fn undo_target(
    repo: &Repo,
    tip: &Checkpoint,
    present: &WorkingState,
    stride: Stride,
) -> Result<UndoTarget> {
    // Another worktree's usual modes may differ from ours, and that is no edit.
    let has_unsaved_edits = if tip.worktree == present.worktree {
        !present.same_files(tip)
    } else {
        present.files.tree != tip.tree
    };
    if has_unsaved_edits {
        return Ok(UndoTarget::files_of(tip.clone()));
    }
    match undo::undo_target(repo, tip, stride)? {
        Undo::To(target) => {
            if retention::undo_crosses_dropped(repo, tip, &target.checkpoint)? {
                repo.observer.notice(&format!(
                    "checkpoints around {} were pruned or deleted, so this may take back more or less than one step",
                    target.checkpoint.id()
                ));
            }
            Ok(target)
        }
        Undo::AtOldest(oldest) => {
            let mut message = format!(
                "nothing to undo: the files are as they were at {}, the oldest checkpoint",
                oldest.id()
            );
            if oldest.number > 1 {
                message.push_str("; those before it were pruned or deleted");
            }
            let mut error = Error::new(ErrorKind::NothingToDo, message);
            let unsaved = RestoreReport::default().unmentioned(changes_to_omitted(repo, tip)?);
            if !unsaved.is_empty() {
                let paths = listing(unsaved.iter().map(|omission| &omission.path), 10);
                error = error.hint(format!(
                    "no checkpoint holds these, so changes to them cannot be undone: {paths}"
                ));
            }
            bail!(error.hint("'git checkpoint sessions' shows the other sessions"))
        }
    }
}

/// A step that changed only omitted paths is no step to undo. The user must still hear what does not come back.
fn changes_to_omitted(repo: &Repo, tip: &Checkpoint) -> Result<Vec<Omission>> {
    let mut changed = Vec::new();
    for checkpoint in undo::passed_over(repo, tip)? {
        let note = Notes::of(repo, &checkpoint).unwrap_or_default();
        changed.extend(unsaved::changed_since(repo, &checkpoint, &note.omitted)?);
    }
    Ok(changed)
}

/// After a resume, or a redo over unsaved edits, an undo does not lead to the files that those replaced.
fn name_other_ways_back(repo: &Repo, goal: &UndoTarget, resumed: Option<&Resumed>) -> Result<()> {
    if let Some(Resumed { return_to, .. }) = resumed {
        repo.observer.notice(&format!(
            "undo stays within this session; 'git checkpoint resume {return_to}' returns to the files from before the resume"
        ));
    }
    if let Some(reversed) = goal.reverses.first()
        && let Some(saved) = undo::saved_by_redo(repo, reversed)?
    {
        repo.observer.notice(&format!(
            "the edits that redo replaced do not come back; 'git checkpoint restore {}' has them",
            saved.id()
        ));
    }
    Ok(())
}

fn redo_target(repo: &Repo, tip: &Checkpoint, stride: Stride) -> Result<UndoTarget> {
    let Some(target) = undo::redo_target(repo, tip, stride)? else {
        bail!(
            Error::new(ErrorKind::NothingToDo, "nothing to redo")
                .hint("redo retraces undos, until the files are checkpointed with other changes")
        );
    };
    Ok(target)
}

/// The conversation goes back only if what is being reversed had changed it.
fn scope_of(goal: &UndoTarget) -> Scope {
    match goal.reverses.last().and_then(|reversed| reversed.scope) {
        Some(scope) if scope.has_conversation() => Scope::All,
        _ => Scope::Files,
    }
}

/// The move of HEAD that reverses `--branch`, if HEAD is still where that left it.
fn switch_back(repo: &Repo, present: &WorkingState, goal: &UndoTarget) -> Result<Option<Switch>> {
    let Some(reversed) = goal.reverses.first() else {
        return Ok(None);
    };
    let old_head = &goal.checkpoint.head;
    let is_where_it_was_left =
        reversed.head == present.head && reversed.worktree == present.worktree;
    if !is_where_it_was_left || *old_head == present.head {
        return Ok(None);
    }
    // Only a restore that switched has recorded the index.
    let Some(old_index) = Notes::of(repo, reversed).unwrap_or_default().index_before else {
        return Ok(None);
    };

    let mut new_head = old_head.clone();
    if let Some(branch) = &old_head.branch
        && let Some(tip) = head::branch_tip(repo, branch)?
    {
        new_head.commit = Some(tip);
    }
    let mut switch = Switch::to(&new_head);
    // On a branch that has moved since, the old index would stage the reverse of its new commits.
    if new_head == *old_head && repo.contains(old_index.0) {
        switch.index = Some(old_index);
    } else if old_index.0 != commit::tree_or_empty(repo, old_head.commit) {
        let why = if new_head == *old_head {
            "git has removed it since"
        } else {
            "the branch has moved since"
        };
        repo.observer.notice(&format!(
            "what was staged, the tree {}, is not staged again: {why}",
            old_index.0
        ));
    }
    // An undo returns to a branch of the user's, where a restore or a redo has made one.
    if reversed.kind != Kind::UNDO
        && let Some(name) = present.head.branch.clone()
        && let Some(commit) = present.head.commit
    {
        let commit = BlobId(commit);
        switch.delete = Some(BranchToDelete { name, commit });
    }
    Ok(Some(switch))
}

fn cannot_switch(direction: Direction, obstacle: &str) -> Error {
    let kind = direction.kind();
    let command = kind.as_str();
    let message = format!("{command} cannot switch branches: {obstacle}");
    Error::new(ErrorKind::Conflict, message).hint(format!(
        "nothing was changed; to change the files and not HEAD, run 'git checkpoint {command} --force'"
    ))
}

fn check_same_head(
    present: &WorkingState,
    target: &Checkpoint,
    direction: Direction,
) -> Result<()> {
    if target.head == present.head {
        return Ok(());
    }
    let obstacle = format!(
        "a change of HEAD: {} was made on {}, and this is {}",
        target.id(),
        target.head,
        present.head
    );
    bail!(would_cross(direction, &obstacle))
}

fn check_no_other_session(repo: &Repo, since: &Checkpoint, direction: Direction) -> Result<()> {
    let tips = store::tips(repo, store::SESSIONS)?;
    let edit = edit_by_another_session(repo, &tips, &since.session, repo.worktree_id(), since);
    let Some(other) = edit.map(|checkpoint| checkpoint.id()) else {
        return Ok(());
    };
    let obstacle = format!(
        "the edits of another session in this worktree, {other}, to which 'git checkpoint resume {other}' returns"
    );
    bail!(would_cross(direction, &obstacle))
}

fn would_cross(direction: Direction, obstacle: &str) -> Error {
    let kind = direction.kind();
    let command = kind.as_str();
    Error::new(
        ErrorKind::Conflict,
        format!("{command} would cross {obstacle}"),
    )
    .hint(format!(
        "nothing was changed; to go ahead, run 'git checkpoint {command} --force'"
    ))
}

/// Reverses what the newest of the `reversed` restores did to a file outside the working tree, if any did.
fn return_file_outside(repo: &Repo, reversed: &[Uid], restore: Uid) -> Result<Option<FileChange>> {
    for earlier in reversed {
        let Some(path) = rescue::return_outside(repo, *earlier, restore)? else {
            continue;
        };
        let action = if path.exists() {
            FileAction::Modified
        } else {
            FileAction::Removed
        };
        let path = RepoPath::new(platform::to_bytes(path));
        return Ok(Some(FileChange { path, action }));
    }
    Ok(None)
}
