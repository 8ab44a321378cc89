//! Making a local session what a remote has, without losing what it had here.

use anyhow::{Result, bail};
use gix::hashtable::HashSet;
use schemars::JsonSchema;
use serde::Serialize;

use crate::engine::nested::REPLACED_PREFIX;
use crate::engine::{Access, Transaction};
use crate::git::{Repo, refs};
use crate::model::text::count;
use crate::model::{Checkpoint, Error, ErrorKind, History, Name, RepoPath};
use crate::store::copy::copy;
use crate::store::{self, Address, LockedSession, Notes, Session};
use crate::sync::{divergence, partial};
use crate::timeline::divergence::Divergence;

/// A local session that a fetched one has replaced, and that has been kept under another name.
#[derive(Serialize, JsonSchema)]
pub struct KeptSession {
    /// Its new name.
    pub session: Name,
    /// The nested repository that it is in, if any.
    pub repository: Option<RepoPath>,
}

/// The newest checkpoint of the fetched session that `target` is in, if the local session is to become that one.
pub(super) fn fetched_tip_to_adopt(
    repo: &Repo,
    local: &Session,
    target: &Checkpoint,
) -> Result<Option<Checkpoint>> {
    if target.remote.is_none() {
        return Ok(None);
    }
    let Some(theirs) = Address::of(target).tip(repo)? else {
        return Ok(None);
    };
    make_readable(repo, &theirs)?;

    let Some(ours) = &local.tip else {
        return Ok(Some(theirs));
    };
    let divergence = divergence::between(repo, ours, &theirs)?;
    if supersedes(&theirs, ours, divergence) {
        return Ok(Some(theirs));
    }
    if divergence.behind > 0 {
        let name = &ours.session;
        let message = format!(
            "the session {name} has diverged from {}",
            theirs.session_label()
        );
        let id = target.id();
        bail!(
            Error::new(ErrorKind::Diverged, message)
                .hint(format!(
                    "keep both: 'git checkpoint fork {id} NEW-NAME', then resume that"
                ))
                .hint(format!(
                    "or fork yours, and free the name with 'git checkpoint delete {name}'"
                ))
        );
    }
    Ok(None)
}

/// A local session with checkpoints of its own is not replaced, so it still has whatever a rewrite took out.
pub(super) fn warn_if_rewritten_elsewhere(repo: &Repo, name: &Name) -> Result<()> {
    let Some(ours) = Address::local(name).tip(repo)? else {
        return Ok(());
    };
    for theirs in store::tips(repo, store::TRACKING)? {
        if theirs.session != *name || theirs.epoch <= ours.epoch {
            continue;
        }
        if divergence::between(repo, &ours, &theirs)?.ahead == 0 {
            continue;
        }
        let label = theirs.session_label();
        let id = ours.id();
        repo.observer.alert(&format!(
            "{label} has been rewritten, but your {name} has checkpoints of its own, so it still has what was removed and cannot be pushed; to keep yours and take theirs, run 'git checkpoint fork {id} NEW-NAME', 'git checkpoint delete {name}' and 'git checkpoint resume {label}'"
        ));
    }
    Ok(())
}

/// The local session is resumed, and the user may not know that it lacks what was done elsewhere.
pub(super) fn warn_if_diverged(repo: &Repo, name: &Name) -> Result<()> {
    let Some(ours) = Address::local(name).tip(repo)? else {
        return Ok(());
    };
    for theirs in store::tips(repo, store::TRACKING)? {
        if theirs.session != *name || theirs.epoch != ours.epoch {
            continue;
        }
        let divergence = divergence::between(repo, &ours, &theirs)?;
        if divergence.ahead > 0 && divergence.behind > 0 {
            let label = theirs.session_label();
            repo.observer.notice(&format!(
                "{label} has {} that yours lacks; 'git checkpoint fork {label} NEW-NAME' gives that side a name to resume",
                count(divergence.behind, "checkpoint")
            ));
        }
    }
    Ok(())
}

/// Whether `theirs` is a later version of `ours`, made by someone who had all of our checkpoints.
pub(super) fn supersedes(theirs: &Checkpoint, ours: &Checkpoint, divergence: Divergence) -> bool {
    let is_later = theirs.epoch > ours.epoch || (divergence.behind > 0 && !divergence.rewritten);
    divergence.ahead == 0 && is_later
}

/// Whatever a fetched session will need must be here, and readable, before it becomes ours.
pub(super) fn make_readable(repo: &Repo, theirs: &Checkpoint) -> Result<()> {
    if let Err(error) = partial::complete(repo, theirs) {
        repo.observer.notice(&format!(
            "some content of {} is only at the remote, and could not be fetched: {error:#}",
            theirs.session_label()
        ));
    }
    let notes = Notes::open(repo, &Address::of(theirs))?;
    notes.collect_blobs(repo, &notes.read(theirs)?, &mut HashSet::default())
}

/// Makes `session` the fetched one whose newest checkpoint is `theirs`.
///
/// Unless that only adds to it, what it had is first kept under another name. Returns the newest checkpoint of that.
pub(super) fn adopt(
    transaction: &Transaction,
    session: &mut LockedSession,
    theirs: &Checkpoint,
) -> Result<Option<Checkpoint>> {
    let repo = transaction.repo();
    let mut kept = None;
    if let Some(ours) = &session.tip
        && !continues(repo, theirs, ours)?
    {
        let stem = format!("{REPLACED_PREFIX}{}", ours.session);
        let name = transaction.worktree().workspace.fresh_name(Some(&stem))?;
        let destination = transaction.open_session(&name)?;
        kept = Some(copy(transaction.objects(), ours, &destination)?);
    }
    session.adopt(repo, theirs)?;
    Ok(kept)
}

/// Whether both refs of the session `later` descend from those of `earlier`.
fn continues(repo: &Repo, later: &Checkpoint, earlier: &Checkpoint) -> Result<bool> {
    let at_same_number = repo.find(later, |other| other.number <= earlier.number)?;
    if at_same_number.is_none_or(|found| found.commit != earlier.commit) {
        return Ok(false);
    }
    let Some(earlier_notes) = refs::read(repo, &Address::of(earlier).notes_ref())? else {
        return Ok(true);
    };
    let later_notes = refs::read(repo, &Address::of(later).notes_ref())?;
    Ok(later_notes.is_some_and(|notes| divergence::notes_continue(repo, notes, earlier_notes)))
}
