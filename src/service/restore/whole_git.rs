//! `restore --git`: making all of git's own state what it was at a checkpoint.

use anyhow::{Result, bail};

use crate::engine::restore::{GitPlanner, GitRestore, PushedCommits};
use crate::engine::{Access, WorkingState};
use crate::model::text::listing;
use crate::model::{Checkpoint, Error, ErrorKind, RepoPath};
use crate::store::Session;

#[derive(Default)]
pub(super) struct WholeGit {
    pub restore: Option<GitRestore>,
    /// The ignored paths that cannot come back.
    pub gone: Vec<RepoPath>,
}

pub(super) fn plan<A: Access>(
    access: &mut A,
    session: &Session,
    present: &WorkingState,
    target: &Checkpoint,
    force: bool,
) -> Result<WholeGit> {
    let pushed = if force {
        PushedCommits::TakeOff
    } else {
        PushedCommits::Refuse
    };
    let Some(planner) = GitPlanner::new(access, session, present, pushed) else {
        bail!(
            Error::new(ErrorKind::Damaged, "git's present state cannot be read")
                .hint("leave out --git to change only the files")
        );
    };
    let restore = planner.everything(target)?;
    if restore.plan.head != target.head && !force {
        let reasons = restore
            .plan
            .left
            .iter()
            .map(|left| format!("{}: {}", left.name, left.reason));
        let message = format!(
            "HEAD cannot go back to {} ({})",
            target.head,
            listing(reasons, 3)
        );
        bail!(Error::new(ErrorKind::Conflict, message).hint(
            "nothing was changed; with --force, HEAD and the index stay and the rest goes back"
        ));
    }
    Ok(WholeGit {
        restore: Some(restore),
        gone: planner.gone_since(std::slice::from_ref(target))?,
    })
}
