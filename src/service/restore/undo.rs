//! `undo` and `redo`. `timeline::undo` says where they go.

use std::num::NonZeroU32;

use anyhow::{Result, bail};
use time::OffsetDateTime;

use super::shared::{default_options, same_conversation};
use super::undo_checks::{
    Direction, cannot_switch, check_head_returns, check_no_other_session, switch_back,
};
use super::undo_goal::{Goal, Search, changes_to_omitted, with_gits_part};
use super::work_elsewhere;
use crate::engine::restore::{
    self, FileAction, FileChange, GitPlanner, PushedCommits, RestoreOptions, RestoreReport,
    Restorer, Switch, Target,
};
use crate::engine::{self, Preview, capture};
use crate::git::{Repo, head};
use crate::model::error::kind_of;
use crate::model::{ErrorKind, Kind, RepoPath, Scope, Uid};
use crate::platform;
use crate::secrets::Redactor;
use crate::service::Repository;
use crate::store::{Resumed, resolve};
use crate::timeline::undo::{self, Stride, UndoTarget};
use crate::worktree::checkout::rescue;

#[derive(Clone, Copy, Default)]
pub struct UndoRequest {
    /// Go by tool call, not by whole turns.
    pub steps: bool,
    /// Cross a change of HEAD or another session's edits, take a pushed commit off its branch, or go ahead in a merge.
    pub force: bool,
    /// How many steps an undo takes back, if more than one.
    pub count: Option<NonZeroU32>,
    /// An undo makes all of git's state what it was, whoever has changed it.
    pub git: bool,
    pub dry_run: bool,
    /// The caller says itself what the agent has changed in other working trees.
    pub is_quiet: bool,
}

pub fn undo(repository: &Repository, request: UndoRequest) -> Result<RestoreReport> {
    let result = step(repository, request, Direction::Undo);
    // With nothing to undo here, all that the agent has done elsewhere is worth naming.
    let since = match &result {
        Ok(report) => report.target.as_ref().map(|target| target.time),
        Err(error) if kind_of(error) == ErrorKind::NothingToDo => Some(OffsetDateTime::UNIX_EPOCH),
        Err(_) => None,
    };
    if !request.is_quiet
        && let Some(since) = since
        && let Ok(Some(session)) = repository.workspace.current()
    {
        for work in work_elsewhere::since(repository.repo(), &session, since) {
            repository.repo().observer.notice(&work.notice());
        }
    }
    result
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
    tip.require_files()?;
    let present = capture(&mut access, session.as_ref())?;
    let pushed = if request.force {
        PushedCommits::TakeOff
    } else {
        PushedCommits::Refuse
    };
    let planner = GitPlanner::new(&mut access, session.as_ref(), &present, pushed);
    let search = Search {
        repo,
        tip: &tip,
        present: &present,
        planner: planner.as_ref(),
        stride: if request.steps {
            Stride::Step
        } else {
            Stride::Turn
        },
        all_of_git: request.git,
    };
    let Goal {
        target: goal,
        git,
        unsaved_turn,
        your_edits,
        gone,
    } = match direction {
        Direction::Undo => search.undo(request.count.map_or(1, NonZeroU32::get))?,
        Direction::Redo => search.redo()?,
    };

    let resumed = access.worktree().state.resumed.clone();
    let resumed = resumed.filter(|resumed| undo::is_unchanged_since(repo, &tip, resumed.tip));
    let mut switch = None;
    let mut switch_notice = None;
    if git.is_none()
        && let Some(back) = switch_back(repo, &present, &goal)?
    {
        switch = Some(back.switch);
        switch_notice = back.notice;
    }
    if !request.force {
        if switch.is_none() {
            check_head_returns(
                repo,
                &tip,
                &present,
                git.as_ref(),
                &goal.checkpoint,
                direction,
            )?;
        }
        // What others did before a restore is not crossed by reversing it. A resume has set their files aside.
        let since = match goal.reverses.first() {
            Some(reversed)
                if resumed.is_none() && request.count.is_none_or(|count| count.get() == 1) =>
            {
                reversed
            }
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
        switch_notice = None;
    }
    let operation_notice = git.as_ref().and_then(|git| git.operation_notice(repo));

    let your_edits =
        your_edits.map(|edits| with_gits_part(edits, access.objects(), &goal.checkpoint, &present));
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
        git,
        unsaved_turn,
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
    for notice in switch_notice.iter().chain(&operation_notice) {
        repo.observer.notice(notice);
    }
    report.set_gone(gone);
    report.your_edits = your_edits;
    report.target = Some(destination);
    report.conversation_restored = conversation_restored;
    Ok(report)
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

/// The conversation goes back only if what is being reversed had changed it.
fn scope_of(goal: &UndoTarget) -> Scope {
    let mut originals = goal
        .reverses
        .iter()
        .filter(|reversed| reversed.kind != Kind::REDO);
    let oldest = originals.next_back().or(goal.reverses.last());
    match oldest.and_then(|reversed| reversed.scope) {
        Some(scope) if scope.has_conversation() => Scope::All,
        _ => Scope::Files,
    }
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
