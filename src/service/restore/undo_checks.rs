//! What an undo or a redo must not cross without `--force`, and the way back from `--branch`.

use anyhow::{Result, bail};
use gix::ObjectId;

use super::undo_goal::has_agents_turn;
use crate::engine::WorkingState;
use crate::engine::restore::{BranchToDelete, GitRestore, Switch};
use crate::git::{Objects, Repo, commit, head};
use crate::git_state::GitItem;
use crate::model::text::shell_word;
use crate::model::{BlobId, Checkpoint, Error, ErrorKind, Head, Kind};
use crate::store::{self, Notes};
use crate::timeline::overlap::edit_by_another_session;
use crate::timeline::undo::UndoTarget;

/// How many commits of a branch are searched for the one that an index agreed with.
const MAX_COMMITS_SINCE: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Undo,
    Redo,
}

impl Direction {
    pub fn kind(self) -> Kind {
        match self {
            Self::Undo => Kind::UNDO,
            Self::Redo => Kind::REDO,
        }
    }

    pub fn summary(self, destination: &Checkpoint) -> String {
        match self {
            Self::Undo => format!("Undo to {}", destination.id()),
            Self::Redo => format!("Redo to {}", destination.id()),
        }
    }
}

pub(super) struct SwitchBack {
    pub switch: Switch,
    /// What to tell the user once the switch has been made.
    pub notice: Option<String>,
}

/// The move of HEAD that reverses `--branch`, if HEAD is still where that left it.
pub(super) fn switch_back(
    repo: &Repo,
    present: &WorkingState,
    goal: &UndoTarget,
) -> Result<Option<SwitchBack>> {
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
    let mut notice = None;
    // On a branch that has moved since, the old index would stage the reverse of its new commits.
    if new_head == *old_head && repo.contains(old_index.0) {
        switch.index = Some(old_index);
    } else if !is_committed(repo, old_index.0, old_head, &new_head) {
        let why = if new_head == *old_head {
            "git has removed it since"
        } else {
            "the branch has moved since"
        };
        notice = Some(format!(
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
    Ok(Some(SwitchBack { switch, notice }))
}

/// Whether `tree` is that of a commit from `old` to `new`. An index with that tree had nothing staged.
fn is_committed(repo: &Repo, tree: ObjectId, old: &Head, new: &Head) -> bool {
    let parent = |id: &ObjectId| commit::parents(repo, *id).ok()?.first().copied();
    let mut since = std::iter::successors(new.commit, parent)
        .take_while(|id| Some(*id) != old.commit)
        .take(MAX_COMMITS_SINCE);
    let has_tree = |id| commit::tree_or_empty(repo, id) == tree;
    has_tree(old.commit) || since.any(|id| has_tree(Some(id)))
}

pub(super) fn cannot_switch(direction: Direction, obstacle: &str) -> Error {
    let kind = direction.kind();
    let command = kind.as_str();
    let message = format!("{command} cannot switch branches: {obstacle}");
    Error::new(ErrorKind::Conflict, message).hint(format!(
        "nothing was changed; to change the files and not HEAD, run 'git checkpoint {command} --force'"
    ))
}

/// The files of `target` belong with its HEAD, so that must be where HEAD is, or where `git` puts it.
pub(super) fn check_head_returns(
    repo: &Repo,
    tip: &Checkpoint,
    present: &WorkingState,
    git: Option<&GitRestore>,
    target: &Checkpoint,
    direction: Direction,
) -> Result<()> {
    if target.head == *git.map_or(&present.head, |git| &git.plan.head) {
        return Ok(());
    }
    let mut obstacle = format!(
        "a change of HEAD: {} was made on {}, and this is {}",
        target.id(),
        target.head,
        present.head
    );
    if let Some(left) = git.and_then(|git| {
        git.plan
            .left
            .iter()
            .find(|left| left.item != GitItem::Index)
    }) {
        obstacle.push_str(&format!(" ({}: {})", left.name, left.reason));
    }
    let mut error = would_cross(direction, &obstacle);
    if direction == Direction::Undo && has_agents_turn(repo, tip) {
        error = error.hint(
            "to take out the agent's last turn and keep the rest, run 'git checkpoint revert'",
        );
    }
    error = error.hint(how_to_force(direction));
    let has_git_state = target.git_state.is_some() && target.worktree == present.worktree;
    if direction == Direction::Undo && has_git_state {
        error = error.hint("that changes only the files; 'git checkpoint undo --git' puts HEAD and the refs back too");
    }
    bail!(error)
}

pub(super) fn check_no_other_session(
    repo: &Repo,
    since: &Checkpoint,
    direction: Direction,
) -> Result<()> {
    let tips = store::tips(repo, store::SESSIONS)?;
    let edit = edit_by_another_session(repo, &tips, &since.session, repo.worktree_id(), since);
    let Some(edit) = edit else {
        return Ok(());
    };
    let other = edit.id();
    let mut option = String::new();
    if let Some(branch) = &edit.head.branch
        && head::read(repo)?.branch.as_ref() != Some(branch)
    {
        option = format!(" --branch={}", shell_word(branch));
    }
    let obstacle = format!(
        "the edits of another session in this worktree, {other}, to which 'git checkpoint resume {other}{option}' returns"
    );
    bail!(would_cross(direction, &obstacle).hint(how_to_force(direction)))
}

fn would_cross(direction: Direction, obstacle: &str) -> Error {
    let kind = direction.kind();
    let command = kind.as_str();
    Error::new(
        ErrorKind::Conflict,
        format!("{command} would cross {obstacle}"),
    )
}

fn how_to_force(direction: Direction) -> String {
    let kind = direction.kind();
    let command = kind.as_str();
    format!("nothing was changed; to go ahead, run 'git checkpoint {command} --force'")
}
