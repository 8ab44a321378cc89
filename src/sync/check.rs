//! Deciding whether a session may replace the one of the same name at a remote.

use anyhow::{Result, bail};
use gix::ObjectId;
use schemars::JsonSchema;
use serde::Serialize;

use super::{divergence, forgotten};
use crate::git::{Objects, Repo};
use crate::model::text::{count, listing};
use crate::model::{Checkpoint, Error, ErrorKind};
use crate::store::Address;
use crate::timeline::divergence::Divergence;

/// How a session stood to the remote's before the push.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PushState {
    /// The remote did not have it.
    New,
    /// It has checkpoints that the remote lacked.
    Ahead,
    /// It has been rewritten here, and replaces the remote's.
    Rewritten,
    /// The remote's is newer, so nothing is sent.
    Behind,
    UpToDate,
}

/// What to do with a session that has been rewritten here since it was pushed.
#[derive(Clone, Copy, PartialEq)]
pub enum IfRewritten {
    Refuse,
    Replace,
}

/// How the session whose newest checkpoint is `ours` stands to the remote's, or why it must not replace that.
///
/// `their_commit` is what the session's ref holds at the remote. The caller has fetched it.
pub fn check_push(
    repo: &Repo,
    remote: &str,
    ours: &Checkpoint,
    their_commit: Option<ObjectId>,
    if_rewritten: IfRewritten,
) -> Result<PushState> {
    let Some(their_commit) = their_commit else {
        return Ok(PushState::New);
    };
    if their_commit == ours.commit {
        return Ok(PushState::UpToDate);
    }
    let name = &ours.session;
    let Some(theirs) = load_theirs(repo, remote, ours, their_commit)? else {
        let ref_name = Address::local(name).session_ref();
        let message = format!("{remote} has something else at {ref_name}");
        bail!(must_fork(ours, message));
    };

    let Divergence {
        ahead,
        behind,
        rewritten,
    } = divergence::between(repo, ours, &theirs)?;
    if rewritten && ahead > 0 && theirs.epoch >= ours.epoch {
        check_forgotten_paths(repo, remote, ours, &theirs)?;
    }
    if ahead > 0 && behind > 0 {
        let only_here = count(ahead, "checkpoint");
        let message = format!(
            "the session {name} has diverged: {only_here} only here, and {behind} only at {remote}"
        );
        bail!(must_fork(ours, message));
    }

    if rewritten && theirs.epoch > ours.epoch {
        check_rewritten_there(remote, ours, ahead)
    } else if rewritten {
        check_rewritten_here(remote, ours, behind, if_rewritten)
    } else if ahead > 0 {
        Ok(PushState::Ahead)
    } else if behind > 0 {
        Ok(PushState::Behind)
    } else {
        Ok(PushState::UpToDate)
    }
}

/// `None` if `commit` is not a checkpoint of that session, or a fetch did not bring it.
fn load_theirs(
    repo: &Repo,
    remote: &str,
    ours: &Checkpoint,
    commit: ObjectId,
) -> Result<Option<Checkpoint>> {
    if !repo.contains(commit) {
        return Ok(None);
    }
    Address::at(remote, &ours.session).load(repo, commit)
}

/// Our new checkpoints may hold files that were forgotten at the remote, and so would a fork of them.
fn check_forgotten_paths(
    repo: &Repo,
    remote: &str,
    ours: &Checkpoint,
    theirs: &Checkpoint,
) -> Result<()> {
    let mut only_there = forgotten::paths(repo, theirs)?;
    for path in forgotten::paths(repo, ours)? {
        only_there.remove(&path);
    }
    if only_there.is_empty() {
        return Ok(());
    }
    let message = format!(
        "the session {} at {remote} has forgotten {}, which this may bring back",
        ours.session,
        listing(&only_there, 10)
    );
    let command = forgotten::command(&only_there);
    let hint = format!(
        "before you push or fork it, do the same here: {command} --session {}",
        ours.session
    );
    bail!(Error::new(ErrorKind::Diverged, message).hint(hint))
}

fn check_rewritten_there(remote: &str, ours: &Checkpoint, ahead: u64) -> Result<PushState> {
    if ahead == 0 {
        return Ok(PushState::Behind);
    }
    let message = format!(
        "the session {} was rewritten at {remote}, and this would bring back what that removed",
        ours.session
    );
    let hint = "a fork still has what was removed; if 'forget' did that, run the same on the fork before you push it";
    bail!(must_fork(ours, message).hint(hint))
}

fn check_rewritten_here(
    remote: &str,
    ours: &Checkpoint,
    behind: u64,
    if_rewritten: IfRewritten,
) -> Result<PushState> {
    let name = &ours.session;
    if behind > 0 {
        let only_there = count(behind, "new checkpoint");
        let message =
            format!("the session {name} was rewritten here, but {remote} has {only_there} since");
        bail!(must_fork(ours, message));
    }
    if if_rewritten == IfRewritten::Refuse {
        let message = format!("the session {name} has been rewritten since it was pushed");
        let hint = format!(
            "replace the copy at {remote} with 'git checkpoint push --rewrite {remote} --session {name}'"
        );
        bail!(Error::new(ErrorKind::Diverged, message).hint(hint));
    }
    Ok(PushState::Rewritten)
}

/// The error for a session that can be pushed only under another name.
fn must_fork(ours: &Checkpoint, message: String) -> Error {
    Error::new(ErrorKind::Diverged, message).hint(format!(
        "keep both: 'git checkpoint fork {} NEW-NAME' and push that; 'git checkpoint delete {}' then frees the name for theirs",
        ours.id(),
        ours.session
    ))
}
