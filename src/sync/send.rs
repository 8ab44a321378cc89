//! Changing refs at a remote, and explaining a rejection.

use anyhow::{Result, bail};

use super::fetch::tracking_prefix;
use super::plan::PushPlan;
use crate::git::transport::{self, PushResult, RefPush, Rejection};
use crate::git::{Repo, refs};
use crate::model::text::one_line;
use crate::model::{Error, ErrorKind};

/// What git says when the remote's ref is not where our lease expects it.
const SIGNS_OF_A_RACE: [&str; 3] = ["stale info", "cannot lock ref", "failed to update ref"];

/// How much of each line from git or the server is shown.
const MAX_REMARK_LENGTH: usize = 300;

/// Carries out a plan, and updates our tracking refs. Returns whether anything changed at the remote.
pub fn send(repo: &Repo, plan: &PushPlan) -> Result<bool> {
    let pushes = plan.ref_pushes();
    send_refs(repo, &plan.remote, &pushes)?;
    refs::force_all(repo, &tracking_prefix(&plan.remote), &plan.tracking_updates)?;
    Ok(!pushes.is_empty())
}

/// Makes the `updates` at the remote. It checks nothing of what they publish.
pub(super) fn send_refs(repo: &Repo, remote: &str, updates: &[RefPush]) -> Result<()> {
    if updates.is_empty() {
        return Ok(());
    }
    match transport::push(repo, remote, updates)? {
        PushResult::Accepted => Ok(()),
        PushResult::Rejected(rejection) => bail!(rejection_error(remote, &rejection)),
    }
}

fn rejection_error(remote: &str, rejection: &Rejection) -> Error {
    let mut lines = vec![format!("the push to {remote} failed:")];
    for rejected in &rejection.refs {
        lines.push(format!("  {}: {}", rejected.name, rejected.reason));
    }
    for remark in rejection.stderr.lines() {
        if remark.starts_with("remote:") || remark.starts_with("fatal:") {
            lines.push(format!("  {}", one_line(remark, MAX_REMARK_LENGTH)));
        }
    }
    Error::new(ErrorKind::Remote, lines.join("\n")).hint(next_step(rejection))
}

fn next_step(rejection: &Rejection) -> &'static str {
    if mentions(rejection, "shallow update") {
        "this clone is shallow, and the remote lacks its history: run 'git fetch --unshallow', or 'git checkpoint prune --drop-bases'"
    } else if SIGNS_OF_A_RACE.iter().any(|sign| mentions(rejection, sign)) {
        "someone else has just pushed this session; run the command again to see how it stands"
    } else {
        "nothing here has changed; run the command again once that is put right"
    }
}

fn mentions(rejection: &Rejection, words: &str) -> bool {
    let mut reasons = rejection.refs.iter().map(|rejected| &rejected.reason);
    rejection.stderr.contains(words) || reasons.any(|reason| reason.contains(words))
}
