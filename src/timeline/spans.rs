//! The changes that a range of checkpoints made, or that a whole session made.

use anyhow::Result;

use super::lineage::detours;
use super::undo::Transition;
use crate::model::{Checkpoint, History, Kind};

/// The change from `before` to `after`. With no `before`, it starts from the commit that `after` was made on.
pub struct Span {
    pub before: Option<Checkpoint>,
    pub after: Checkpoint,
}

/// Whether the step to `after` changed git's state or precious files, as `undo` judges it.
pub fn changes_git(before: Option<&Checkpoint>, after: &Checkpoint) -> bool {
    before.is_some_and(|before| {
        let back = Transition {
            from: after.clone(),
            to: before.clone(),
        };
        back.changes_git()
    })
}

/// One span for each checkpoint after `start`, up to `end`, newest first.
pub fn in_range(
    history: &impl History,
    start: Option<&Checkpoint>,
    end: &Checkpoint,
) -> Result<Vec<Span>> {
    let mut spans = Vec::new();
    for after in history.walk(end) {
        let after = after?;
        if start.is_some_and(|start| after.number <= start.number) {
            break;
        }
        let before = history.previous_with_files(&after)?;
        spans.push(Span { before, after });
    }
    Ok(spans)
}

/// One span for each checkpoint of the session's own work, oldest first. That leaves out what the session found when
/// it was prompted, the user's edits, and what other sessions saved in between. `tips` are the newest checkpoints of all local sessions.
pub fn own_work(
    history: &impl History,
    tip: &Checkpoint,
    tips: &[Checkpoint],
) -> Result<Vec<Span>> {
    let checkpoints = history.oldest_first(tip)?;
    let others = overlapping(history, checkpoints.first().unwrap_or(tip), tips);
    let mut spans = Vec::new();
    let mut previous = None;
    let cancelled = detours(&checkpoints);
    for checkpoint in &checkpoints {
        if is_work(checkpoint, previous) && !cancelled.contains(&checkpoint.number) {
            let saved_by_other = latest_before(&others, checkpoint);
            let candidates = previous.into_iter().chain(saved_by_other);
            spans.push(Span {
                before: candidates.max_by_key(|before| before.time).cloned(),
                after: checkpoint.clone(),
            });
        }
        previous = Some(checkpoint);
    }
    Ok(spans)
}

fn is_work(checkpoint: &Checkpoint, previous: Option<&Checkpoint>) -> bool {
    // A first checkpoint that nobody asked for only records what was there.
    let is_baseline = previous.is_none() && checkpoint.kind != Kind::MANUAL;
    let is_found = checkpoint.kind == Kind::PROMPT || checkpoint.kind == Kind::SAFETY;
    !is_baseline && !is_found && !checkpoint.is_users_step()
}

/// The checkpoints of other sessions since `first`, and the last of each before it, oldest first.
fn overlapping(history: &impl History, first: &Checkpoint, tips: &[Checkpoint]) -> Vec<Checkpoint> {
    let mut others = Vec::new();
    for tip in tips.iter().filter(|tip| tip.session_id != first.session_id) {
        for checkpoint in history.walk(tip).flatten() {
            let is_before_first = checkpoint.time <= first.time;
            others.push(checkpoint);
            if is_before_first {
                break;
            }
        }
    }
    others.sort_by_key(|other| other.time);
    others
}

/// The latest of `others` that was made before `checkpoint`, in the same worktree and on the same HEAD.
fn latest_before<'a>(others: &'a [Checkpoint], checkpoint: &Checkpoint) -> Option<&'a Checkpoint> {
    let earlier = &others[..others.partition_point(|other| other.time < checkpoint.time)];
    earlier
        .iter()
        .rfind(|other| other.worktree == checkpoint.worktree && other.head == checkpoint.head)
}
