//! Saving git's own state beside a checkpoint. If that fails, the user is told, and the files are still saved.

use anyhow::{Result, ensure};

use super::draft::Draft;
use super::worktree::Worktree;
use crate::git::Repo;
use crate::git_state::log::{self, Entry};
use crate::git_state::{Snapshot, Step};
use crate::model::checkpoint::now;
use crate::model::{Checkpoint, Head, Kind, Uid};
use crate::store::Session;

/// What a checkpoint's trailers say of git's state.
#[derive(Clone, Copy, Default)]
pub(super) struct Recorded {
    pub id: Option<Uid>,
    pub changes: u64,
}

/// The step from a session's newest checkpoint to the present.
pub struct Unsaved {
    pub step: Step,
    /// How many things this worktree has changed in it.
    pub changes: u64,
}

/// `started` is by the filesystem's clock.
pub(super) fn record(
    worktree: &mut Worktree,
    session: &Session,
    draft: &Draft,
    head: &Head,
    started: i64,
) -> Recorded {
    try_record(worktree, session, draft, head, started).unwrap_or_else(|error| {
        report(worktree.workspace.repo(), &error);
        Recorded::default()
    })
}

pub(super) fn report(repo: &Repo, error: &anyhow::Error) {
    repo.observer.damage(&format!(
        "the index, refs, stash and precious files are not saved, so undo cannot bring them back: {error:#}"
    ));
}

fn try_record(
    worktree: &mut Worktree,
    session: &Session,
    draft: &Draft,
    head: &Head,
    started: i64,
) -> Result<Recorded> {
    let Some(mut snapshot) = worktree.git_state(head, started)? else {
        return Ok(Recorded::default());
    };
    let repo = worktree.workspace.repo.clone();
    let mut recorded = Recorded {
        id: Some(snapshot.id),
        changes: draft.git_changes,
    };
    let is_unchanged = session
        .tip
        .as_ref()
        .is_some_and(|tip| tip.git_state == recorded.id);
    // An undo goes back to these two kinds, so they make sure that nobody has deleted the log.
    if is_unchanged && draft.kind != Kind::PROMPT && draft.kind != Kind::SAFETY {
        return Ok(recorded);
    }
    let newest = log::walk(&repo, session.name()).next().and_then(Result::ok);
    if is_unchanged && newest.as_ref().is_some_and(|entry| entry.id == snapshot.id) {
        return Ok(recorded);
    }

    let kept = newest.as_ref().map(|entry| &entry.state);
    if !snapshot.freshen(&worktree.objects, kept)? {
        worktree.discard_git_cache();
        snapshot = worktree.git_state(head, started)?.unwrap_or(snapshot);
        ensure!(
            snapshot.freshen(&worktree.objects, kept)?,
            "an object that they name cannot be read"
        );
        recorded.id = Some(snapshot.id);
    }
    let is_agents = draft.is_agents_step();
    let mut unsaved = compare(
        worktree,
        session.tip.as_ref(),
        newest.as_ref(),
        &snapshot,
        is_agents,
    )?;
    if is_agents {
        recorded.changes = unsaved.changes;
    }
    if let Some(own) = &draft.git_changed
        && let Some(before) = &newest
    {
        let step = &mut unsaved.step;
        step.limit_to(&worktree.objects, &before.state, &snapshot.state, own)?;
    }
    log::append(
        &worktree.objects,
        session.name(),
        draft.uid,
        &snapshot,
        unsaved.step,
    )?;
    Ok(recorded)
}

/// `newest` is the last entry of the session's log. The changes are counted only if `counts` is set.
pub(super) fn compare(
    worktree: &Worktree,
    tip: Option<&Checkpoint>,
    newest: Option<&Entry>,
    snapshot: &Snapshot,
    counts: bool,
) -> Result<Unsaved> {
    let objects = &worktree.objects;
    let previous = newest.map(|entry| entry.step.clone()).unwrap_or_default();
    let before = newest.filter(|entry| {
        tip.is_some_and(|tip| tip.git_state == Some(entry.id))
            && entry.state.worktree == snapshot.state.worktree
    });
    let before = before.map(|entry| &entry.state);
    let since = tip.map_or_else(now, |tip| tip.time).unix_timestamp();
    let step = Step::between(objects, before, &snapshot.state, since, &previous)?;
    let changes = match before {
        Some(before) if counts => step.count_own_changes(objects, before, &snapshot.state)?,
        _ => 0,
    };
    Ok(Unsaved { step, changes })
}
