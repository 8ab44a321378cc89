//! `prune --set-author`: giving the user's identity to checkpoints that were made without one.

use anyhow::{Result, bail};

use super::removal::checkpoints_of;
use crate::engine::{self, Access, Workspace};
use crate::git::{Repo, identity};
use crate::model::{Checkpoint, Error, ErrorKind, Name};
use crate::store::Session;
use crate::store::rewrite::rewrite_all;

/// Those of the sessions that `set` would rewrite.
pub fn preview(repo: &Repo, names: &[Name]) -> Result<Vec<Name>> {
    if !identity::of_user(repo).has_addresses() {
        let message = "git has no address for you";
        let hint = "set one with 'git config --global user.email ADDRESS'";
        bail!(Error::new(ErrorKind::Config, message).hint(hint));
    }
    let mut anonymous = Vec::new();
    for name in names {
        let all = checkpoints_of(repo, &Session::read(repo, name)?)?;
        if has_anonymous(repo, &all)? {
            anonymous.push(name.clone());
        }
    }
    Ok(anonymous)
}

/// Returns the sessions that have been rewritten. They lose nothing.
pub fn set(workspace: &Workspace, names: &[Name]) -> Result<Vec<Name>> {
    let transaction = engine::begin(workspace)?;
    let anonymous = preview(transaction.repo(), names)?;
    for name in &anonymous {
        let mut session = transaction.open_session(name)?;
        let all = checkpoints_of(transaction.repo(), &session)?;
        // Every rewrite replaces the placeholder.
        rewrite_all(transaction.objects(), &mut session, &all, None)?;
    }
    Ok(anonymous)
}

fn has_anonymous(repo: &Repo, checkpoints: &[Checkpoint]) -> Result<bool> {
    for checkpoint in checkpoints {
        if !identity::of_commit(repo, checkpoint.commit)?.has_addresses() {
            return Ok(true);
        }
    }
    Ok(false)
}
