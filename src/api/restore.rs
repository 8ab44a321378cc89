//! The options and results of the calls that change the working tree.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::bail;

use super::checkpoint::{Checkpoint, Omitted};
use super::git_state::{GitChange, GitLeft};
use crate::service::restore::checkpoint::{Part, RestoreRequest, RestoredCheckpoint};
use crate::service::restore::resume::{ResumeReport, ResumeRequest};
use crate::service::restore::revert::{RevertReport, RevertRequest};
use crate::service::restore::undo::UndoRequest;
use crate::service::restore::{FileAction, RestoreReport};
use crate::service::system::native_path;

/// The options of [`Checkpoints::restore`](crate::Checkpoints::restore).
#[derive(Default)]
#[must_use]
pub struct Restore(RestoreRequest);

impl Restore {
    /// The files, the conversation and the task.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only reports what would change.
    pub fn dry_run(mut self) -> Self {
        self.0.dry_run = true;
        self
    }

    /// Leaves files that were made after the checkpoint.
    pub fn keep_new(mut self) -> Self {
        self.0.keep_new = true;
        self
    }

    /// Goes ahead during a merge or rebase.
    pub fn force(mut self) -> Self {
        self.0.force = true;
        self
    }

    /// Also makes the index, HEAD, branches, tags, the stash and precious ignored files what they were.
    pub fn git(mut self) -> Self {
        self.0.git = true;
        self
    }

    /// Keeps what a pull, merge, rebase or switch has brought in since. If that conflicts with going back, nothing
    /// changes and the restore fails with [`ErrorKind::Conflict`](crate::ErrorKind::Conflict).
    pub fn rebase(mut self) -> Self {
        self.0.rebase = true;
        self
    }

    /// With [`rebase`](Self::rebase), writes conflict markers instead of failing.
    pub fn merge(mut self) -> Self {
        self.0.merge = true;
        self
    }

    /// Leaves the conversation and the task as they are.
    pub fn only_files(mut self) -> Self {
        self.0.only = Some(Part::Files);
        self
    }

    /// Leaves the files as they are.
    pub fn only_conversation(mut self) -> Self {
        self.0.only = Some(Part::Conversation);
        self
    }

    /// Switches to a new branch at the checkpoint's base.
    pub fn branch(mut self, name: impl Into<String>) -> Self {
        self.0.branch = Some(name.into());
        self
    }

    /// Adds a pathspec; then only the files that match one are restored.
    pub fn path(mut self, pathspec: impl Into<OsString>) -> Self {
        self.0.paths.push(pathspec.into());
        self
    }

    pub(super) fn request(mut self, id: &str) -> RestoreRequest {
        self.0.id = Some(id.to_owned());
        self.0
    }
}

/// What a restore, undo or redo did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Restored {
    /// The checkpoint that records it; none for a dry run, or if there was nothing to do.
    pub checkpoint: Option<Checkpoint>,
    /// The checkpoint that was made of unsaved work.
    pub saved: Option<Checkpoint>,
    /// The files that were written.
    pub written: Vec<PathBuf>,
    /// The files that were removed.
    pub removed: Vec<PathBuf>,
    /// Files that no checkpoint holds, which were moved aside; an undo moves them back.
    pub rescued: Vec<Omitted>,
    /// Files that should have been changed and could not be. Check that this is empty.
    pub failed: Vec<Omitted>,
    /// Paths that differ from the target and stay as they are, such as one that it omitted and that is now missing.
    pub left: Vec<Omitted>,
    /// The files in which a restore took back what git had brought in since. [`Restore::rebase`] keeps that.
    pub taken_back: Vec<PathBuf>,
    /// After a restore, the paths with staged changes that the files lack. The next commit would have them.
    pub staged: Vec<PathBuf>,
    /// The files that have conflicts to resolve, after [`Restore::merge`].
    pub conflicts: Vec<PathBuf>,
    /// The changes to HEAD, branches, tags, the stash and the index.
    pub git: Vec<GitChange>,
    /// What stays as it is in git, on purpose.
    pub git_left: Vec<GitLeft>,
    /// What should have been changed in git and could not be. Check that this is empty too.
    pub git_failed: Vec<GitLeft>,
    /// Ignored paths that have vanished, and of which there is no copy.
    pub gone: Vec<PathBuf>,
}

impl Restored {
    pub(super) fn of_restore(report: RestoredCheckpoint) -> anyhow::Result<Self> {
        if let Some(refusal) = report.refusal(ToString::to_string) {
            bail!(refusal);
        }
        Ok(Self {
            taken_back: report.takes_back.iter().map(native_path).collect(),
            staged: report.staged.iter().map(native_path).collect(),
            conflicts: report.conflicts.iter().map(native_path).collect(),
            ..Self::of(report.restored)
        })
    }

    pub(super) fn of(report: RestoreReport) -> Self {
        let mut written = Vec::new();
        let mut removed = Vec::new();
        for change in &report.changes {
            let path = native_path(&change.path);
            match change.action {
                FileAction::Added | FileAction::Modified => written.push(path),
                FileAction::Removed => removed.push(path),
            }
        }
        Self {
            checkpoint: report.checkpoint.as_ref().map(Checkpoint::of),
            saved: report.saved.as_ref().map(Checkpoint::of),
            written,
            removed,
            rescued: report.rescued.into_iter().map(Omitted::of).collect(),
            failed: report.failed.into_iter().map(Omitted::of).collect(),
            left: report.left.into_iter().map(Omitted::of).collect(),
            taken_back: Vec::new(),
            staged: Vec::new(),
            conflicts: Vec::new(),
            git: report.git.into_iter().map(GitChange::of).collect(),
            git_left: report.git_left.into_iter().map(GitLeft::of).collect(),
            git_failed: report.git_failed.into_iter().map(GitLeft::of).collect(),
            gone: report.gone.iter().map(native_path).collect(),
        }
    }
}

/// The options of [`Checkpoints::undo_with`](crate::Checkpoints::undo_with) and
/// [`redo_with`](crate::Checkpoints::redo_with).
#[derive(Default)]
#[must_use]
pub struct Undo(pub(super) UndoRequest);

impl Undo {
    /// One whole turn of an agent, or one checkpoint outside a turn.
    pub fn new() -> Self {
        Self::default()
    }

    /// Goes by tool call, not by whole turns.
    pub fn steps(mut self) -> Self {
        self.0.steps = true;
        self
    }

    /// An undo takes back this many steps at once.
    pub fn count(mut self, count: NonZeroU32) -> Self {
        self.0.count = Some(count);
        self
    }

    /// An undo makes the index, HEAD, refs, stash and precious files what they were, whoever has changed them.
    pub fn git(mut self) -> Self {
        self.0.git = true;
        self
    }

    /// Crosses a change of HEAD or another session's edits, takes a pushed commit off its branch, or goes ahead
    /// during a merge.
    pub fn force(mut self) -> Self {
        self.0.force = true;
        self
    }

    /// Only reports what would change.
    pub fn dry_run(mut self) -> Self {
        self.0.dry_run = true;
        self
    }
}

/// What [`Checkpoints::revert`](crate::Checkpoints::revert) is to take out.
#[must_use]
pub struct Revert(pub(super) RevertRequest);

impl Revert {
    /// The change of one checkpoint, or of a range `A..B`.
    pub fn new(id: impl Into<String>) -> Self {
        Self(RevertRequest::default()).and(id)
    }

    /// The agent's last turn that changed files, without the user's edits during it. Each time, it is the one before.
    pub fn last_turn() -> Self {
        Self(RevertRequest::default())
    }

    /// All that the session did. It must have been chosen with [`session`](crate::Checkpoints::session).
    pub fn whole_session() -> Self {
        Self(RevertRequest {
            whole_session: true,
            ..RevertRequest::default()
        })
    }

    /// Adds another checkpoint or range.
    pub fn and(mut self, id: impl Into<String>) -> Self {
        self.0.ids.push(id.into());
        self
    }

    /// Adds a pathspec; then only the files that match one are reverted.
    pub fn path(mut self, pathspec: impl Into<OsString>) -> Self {
        self.0.paths.push(pathspec.into());
        self
    }

    /// Writes conflict markers where later changes conflict, instead of failing.
    pub fn merge(mut self) -> Self {
        self.0.merge = true;
        self
    }

    /// Goes ahead during a merge or rebase.
    pub fn force(mut self) -> Self {
        self.0.force = true;
        self
    }

    /// Only reports what would change.
    pub fn dry_run(mut self) -> Self {
        self.0.dry_run = true;
        self
    }
}

/// What a revert did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reverted {
    /// The ids of the checkpoints whose changes were taken out.
    pub ids: Vec<String>,
    /// The files that have conflicts to resolve, after [`Revert::merge`].
    pub conflicts: Vec<PathBuf>,
    /// What happened to the files.
    pub restored: Restored,
}

impl Reverted {
    pub(super) fn of(report: RevertReport) -> anyhow::Result<Self> {
        if let Some(refusal) = report.refusal(ToString::to_string) {
            bail!(refusal);
        }
        Ok(Self {
            ids: report.reverted,
            conflicts: report.conflicts.iter().map(native_path).collect(),
            restored: Restored::of(report.restored),
        })
    }
}

/// The options of [`Checkpoints::resume`](crate::Checkpoints::resume).
#[derive(Default)]
#[must_use]
pub struct Resume(ResumeRequest);

impl Resume {
    /// On the present branch, and for the agent that had the conversation.
    pub fn new() -> Self {
        Self::default()
    }

    /// Switches to a new branch at the checkpoint's base, or to the branch that the work was on.
    pub fn branch(mut self, name: impl Into<String>) -> Self {
        self.0.branch = Some(name.into());
        self
    }

    /// Resumes in a new worktree at this path, and leaves the present one alone.
    pub fn worktree(mut self, directory: impl Into<PathBuf>) -> Self {
        self.0.worktree = Some(directory.into());
        self
    }

    /// Hands the work to this agent, such as `codex`.
    pub fn agent(mut self, name: impl Into<String>) -> Self {
        self.0.agent = Some(name.into());
        self
    }

    /// Leaves files that the checkpoint does not have.
    pub fn keep_new(mut self) -> Self {
        self.0.keep_new = true;
        self
    }

    /// Goes ahead during a merge or rebase.
    pub fn force(mut self) -> Self {
        self.0.force = true;
        self
    }

    pub(super) fn request(mut self, id: &str) -> ResumeRequest {
        self.0.id = Some(id.to_owned());
        self.0
    }
}

/// What a resume did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resumed {
    /// The checkpoint that was resumed. Its session is now the working tree's current one.
    pub target: Checkpoint,
    /// What happened to the files.
    pub restored: Restored,
    /// The id of the checkpoint that has the work that was here before.
    pub return_to: Option<String>,
    /// HEAD is not the commit that the checkpoint was made on.
    pub base_differs: bool,
    /// What an agent needs to go on.
    pub briefing: Option<String>,
    /// The shell command that continues the work in a coding agent.
    pub command: Option<String>,
}

impl Resumed {
    pub(super) fn of(report: ResumeReport) -> Self {
        Self {
            target: Checkpoint::of(&report.target),
            restored: Restored::of(report.restored),
            return_to: report.return_to,
            base_differs: report.base_differs,
            briefing: report.briefing,
            command: report.continuation.map(|continuation| continuation.command),
        }
    }
}
