//! What `diff` compares: checkpoints, git's revisions, and ranges of either.

use std::path::Path;

use anyhow::{Result, bail};
use gix::ObjectId;

use crate::engine::Workspace;
use crate::git::commit;
use crate::git::revision::{self, Revision};
use crate::model::error::{hints, kind_of};
use crate::model::text::{one_line, shell_word};
use crate::model::{Checkpoint, Error, ErrorKind};
use crate::store::compare::Side;

/// How much of the user's text an error repeats.
const QUOTED_LENGTH: usize = 80;
/// A shorter number is a checkpoint's, even if a commit's id begins with it.
const MIN_COMMIT_DIGITS: usize = 7;

pub(super) enum Operand {
    Checkpoint(Box<Checkpoint>),
    Revision(Revision),
}

impl Operand {
    /// A checkpoint's name comes before git's.
    pub fn resolve(workspace: &Workspace, text: &str) -> Result<Self> {
        let error = match workspace.resolve(Some(text)) {
            Ok(checkpoint) => return Ok(Self::Checkpoint(Box::new(checkpoint))),
            Err(error) => error,
        };
        if !may_be_revision(workspace, text, kind_of(&error)) {
            return Err(error);
        }
        if let Some(revision) = revision::find(workspace.repo(), text)? {
            return Ok(Self::Revision(revision));
        }
        let message = format!("{error:#}, and git knows no such revision");
        let mut unknown = Error::new(kind_of(&error), message);
        for hint in hints(&error) {
            unknown = unknown.hint(hint);
        }
        bail!(unknown)
    }

    pub fn head(workspace: &Workspace) -> Result<Self> {
        let repo = workspace.repo();
        let unborn = Revision {
            tree: repo.empty_tree(),
            commit: None,
        };
        let head = revision::find(repo, "HEAD")?;
        Ok(Self::Revision(head.unwrap_or(unborn)))
    }

    pub fn side(&self) -> Result<Side> {
        match self {
            Self::Checkpoint(checkpoint) => {
                checkpoint.require_files()?;
                Ok(Side::of(checkpoint))
            }
            Self::Revision(revision) => Ok(Side::committed(revision.tree)),
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Checkpoint(checkpoint) => checkpoint.id(),
            Self::Revision(revision) => revision.commit.unwrap_or(revision.tree).to_string(),
        }
    }

    /// Its place in the project's history. A checkpoint's is the commit that it was made on.
    fn commit(&self) -> Option<ObjectId> {
        match self {
            Self::Checkpoint(checkpoint) => checkpoint.head.commit,
            Self::Revision(revision) => revision.commit,
        }
    }
}

/// `error`, for an argument that named nothing. If that is a path, the hint says where a path goes.
pub(super) fn with_path_hint(error: anyhow::Error, text: &str) -> anyhow::Error {
    if kind_of(&error) != ErrorKind::NotFound || Path::new(text).symlink_metadata().is_err() {
        return error;
    }
    let quoted = one_line(text, QUOTED_LENGTH);
    let message = format!("'{quoted}' is not a checkpoint, a session, a label or a revision");
    let hint = format!(
        "a path goes after '--', as in 'git checkpoint diff -- {}'",
        shell_word(&quoted)
    );
    Error::new(ErrorKind::NotFound, message).hint(hint).into()
}

fn may_be_revision(workspace: &Workspace, text: &str, failure: ErrorKind) -> bool {
    let is_number = text.bytes().all(|byte| byte.is_ascii_digit());
    if is_number && text.len() < MIN_COMMIT_DIGITS {
        return false;
    }
    match failure {
        // A session that has no checkpoint so old must not be answered from git's reflog.
        ErrorKind::NotFound => match text.split_once("@{") {
            Some((_, "u}" | "upstream}" | "push}")) | None => true,
            Some((session, _)) => workspace
                .resolve_exactly(&format!("{session}@last"))
                .is_err(),
        },
        ErrorKind::Usage | ErrorKind::InvalidInput => true,
        _ => false,
    }
}

pub(super) struct Range {
    pub old: Operand,
    pub new: Operand,
}

impl Range {
    /// `A..B` or `A...B`. `None` if `text` is neither.
    pub fn parse(workspace: &Workspace, text: &str) -> Result<Option<Self>> {
        if let Some((start, end)) = text.split_once("...") {
            let range = Self::of_ends(workspace, start, end)?;
            return Ok(Some(range.since_fork(workspace, text)?));
        }
        match text.split_once("..") {
            Some((start, end)) => Ok(Some(Self::of_ends(workspace, start, end)?)),
            None => Ok(None),
        }
    }

    /// A missing end is HEAD, as in git. After a checkpoint it is that session's newest, as in `revert`.
    fn of_ends(workspace: &Workspace, start: &str, end: &str) -> Result<Self> {
        let old = if start.is_empty() {
            Operand::head(workspace)?
        } else {
            Operand::resolve(workspace, start)?
        };
        let new = match &old {
            Operand::Checkpoint(checkpoint) => {
                let same_session = workspace.requesting(Some(checkpoint.session_label()));
                Operand::resolve(&same_session, if end.is_empty() { "last" } else { end })?
            }
            Operand::Revision(_) if end.is_empty() => Operand::head(workspace)?,
            Operand::Revision(_) => Operand::resolve(workspace, end)?,
        };
        Ok(Self { old, new })
    }

    /// The range from where the two ends parted.
    fn since_fork(self, workspace: &Workspace, text: &str) -> Result<Self> {
        if let Operand::Checkpoint(old) = &self.old
            && let Operand::Checkpoint(new) = &self.new
            && old.session_id == new.session_id
        {
            let earlier = if old.number < new.number { old } else { new };
            return Ok(Self {
                old: Operand::Checkpoint(earlier.clone()),
                new: self.new,
            });
        }
        let repo = workspace.repo();
        let commits = self.old.commit().zip(self.new.commit());
        let Some(base) = commits.and_then(|(a, b)| commit::merge_base(repo, a, b)) else {
            let message = format!("'{}' has no merge base", one_line(text, QUOTED_LENGTH));
            bail!(
                Error::new(ErrorKind::NotFound, message)
                    .hint("fetch the history of both ends, or compare them directly with two dots")
            );
        };
        let revision = Revision {
            tree: commit::tree(repo, base)?,
            commit: Some(base),
        };
        Ok(Self {
            old: Operand::Revision(revision),
            new: self.new,
        })
    }
}
