//! Which checkpoints a clean-up may drop. The rule for what is protected is here, and nowhere else.
//!
//! Whatever the limits say, these stay:
//!
//! - the newest checkpoint, labelled ones, and unsaved edits that await a redo;
//! - those that a checkpoint of an outer repository names;
//! - for each restore, undo, redo or revert that stays, the state that it replaced, and where an undo or redo went;
//! - the steps that the caller has found to explain committed lines, and the checkpoint before each;
//! - the whole of each turn of which any part stays.
//!
//! A clean-up that a setting starts is one that nobody is watching, so it also spares what `Trigger::Setting` lists.

#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use time::{Duration, OffsetDateTime};

use super::undo::{awaiting_redo, position};
use crate::model::{Checkpoint, History, Kind, Uid};

/// With no limit on age, a setting leaves a replaced state for as long as git leaves an unreachable object.
const REPLACED_STATE_AGE: Duration = Duration::weeks(2);
/// A setting also leaves it until this many checkpoints follow, which no jump of the clock can bring about.
const REPLACED_STATE_FOLLOWERS: u64 = 100;

/// A checkpoint goes only if every limit that is set lets it. With no limit, none goes.
#[derive(Clone, Copy, Default)]
pub struct Limits {
    /// How many of the newest checkpoints stay.
    pub keep: Option<u64>,
    /// Checkpoints made at this time or later stay.
    pub before: Option<OffsetDateTime>,
}

impl Limits {
    pub fn is_set(&self) -> bool {
        self.keep.is_some() || self.before.is_some()
    }

    fn let_go(&self, age: Age) -> bool {
        self.is_set()
            && self.keep.is_none_or(|keep| age.followers >= keep)
            && self.before.is_none_or(|before| age.since < before)
    }
}

/// What has started a clean-up.
#[derive(Clone, Copy, PartialEq)]
pub enum Trigger {
    Command,
    /// A checkpoint's age counts from when the next was made, since the files were its files until then. The last
    /// turn that changed files stays, and replaced states stay longer.
    Setting,
}

#[derive(Clone, Copy)]
pub struct Policy {
    pub limits: Limits,
    pub trigger: Trigger,
    pub now: OffsetDateTime,
}

/// What a session's own checkpoints do not show.
#[derive(Default)]
pub struct Outside {
    /// The checkpoints that those of an outer repository name.
    pub named: HashSet<Uid>,
    /// When a restore in another session replaced the files of these checkpoints.
    pub replaced: HashMap<Uid, OffsetDateTime>,
    /// The steps that wrote lines which are to stay explained.
    pub explaining: HashSet<Uid>,
}

#[derive(Clone, Copy)]
struct Age {
    since: OffsetDateTime,
    /// How many checkpoints come after it.
    followers: u64,
}

/// The ids of those of `checkpoints`, a whole session oldest first, that may be dropped.
pub fn expired(
    history: &impl History,
    checkpoints: &[Checkpoint],
    policy: Policy,
    outside: &Outside,
) -> Result<HashSet<Uid>> {
    let Some(tip) = checkpoints.last() else {
        return Ok(HashSet::new());
    };
    let mut staying = HashSet::from([tip.uid]);
    staying.extend(awaiting_redo(history, tip)?);
    if policy.trigger == Trigger::Setting {
        let origin = position(history, tip)?.origin;
        if origin.turn.is_some() {
            staying.insert(origin.uid);
        }
    }
    for (checkpoint, mut age) in checkpoints.iter().zip(ages(checkpoints, policy)) {
        let replaced_at = outside.replaced.get(&checkpoint.uid);
        if let Some(&replaced_at) = replaced_at {
            age.since = age.since.max(replaced_at);
        }
        // A restore that stays keeps the state before it.
        let guards_replaced_state = replaced_at.is_some()
            || checkpoint.kind == Kind::SAFETY
            || checkpoint.kind.restores_files();
        if !policy.limits.let_go(age) || (guards_replaced_state && is_in_grace(policy, age)) {
            staying.insert(checkpoint.uid);
        }
    }
    staying.extend(&outside.explaining);
    // What a step wrote is its difference from the checkpoint before it.
    for [before, step] in checkpoints.array_windows() {
        if outside.explaining.contains(&step.uid) {
            staying.insert(before.uid);
        }
    }
    Ok(all_but_needed(checkpoints, staying, &outside.named))
}

/// As `expired`, for the session of a nested repository, once the outer checkpoints that named `released` are gone.
pub fn released(
    checkpoints: &[Checkpoint],
    released: &HashSet<Uid>,
    still_named: &HashSet<Uid>,
) -> HashSet<Uid> {
    let mut staying = HashSet::new();
    let mut has_reached_released = false;
    for checkpoint in checkpoints.iter().rev() {
        has_reached_released |= released.contains(&checkpoint.uid);
        if !has_reached_released || !may_be_for_outer(checkpoint) {
            staying.insert(checkpoint.uid);
        }
    }
    all_but_needed(checkpoints, staying, still_named)
}

/// Whether an outer repository makes checkpoints of this kind in a nested one. The user has made any other there.
pub fn may_be_for_outer(checkpoint: &Checkpoint) -> bool {
    checkpoint.kind == Kind::AUTO || checkpoint.kind == Kind::RESTORE
}

/// The checkpoints of a temporary session that may have the only copy of something, so that it must stay.
/// `own` are those whose files are known to be elsewhere.
pub fn only_copies<'a>(checkpoints: &'a [Checkpoint], own: &HashSet<Uid>) -> Vec<&'a Checkpoint> {
    let is_needed =
        |checkpoint: &&Checkpoint| checkpoint.label.is_some() || !own.contains(&checkpoint.uid);
    checkpoints.iter().filter(is_needed).collect()
}

/// Whether checkpoints have been dropped from the way back from `tip` to `target`, which is where an undo goes.
pub fn undo_crosses_dropped(
    history: &impl History,
    tip: &Checkpoint,
    target: &Checkpoint,
) -> Result<bool> {
    let mut later = position(history, tip)?.origin;
    // An undo or redo is an origin only if the checkpoint that it went to is gone.
    if later.kind.is_undo_or_redo() && later.number > target.number {
        return Ok(true);
    }
    while later.number > target.number {
        match history.previous(&later)? {
            Some(previous) if previous.number + 1 == later.number => later = previous,
            _ => return Ok(true),
        }
    }
    let Some(turn) = target.turn else {
        return Ok(false);
    };
    let start = history.find(target, |earlier| earlier.number <= turn)?;
    Ok(start.is_none_or(|start| start.number != turn))
}

fn is_in_grace(policy: Policy, age: Age) -> bool {
    let is_recent = policy.limits.before.is_none() && policy.now - age.since < REPLACED_STATE_AGE;
    policy.trigger == Trigger::Setting && (is_recent || age.followers < REPLACED_STATE_FOLLOWERS)
}

/// The age of each checkpoint. None is older than one before it, whatever the clock said when it was made.
fn ages(checkpoints: &[Checkpoint], policy: Policy) -> Vec<Age> {
    let mut ages = Vec::new();
    let mut latest = None;
    for (place, checkpoint) in checkpoints.iter().enumerate() {
        // A time in the future is wrong, and would keep every later checkpoint from ageing.
        if checkpoint.time <= policy.now {
            latest = latest.max(Some(checkpoint.time));
        }
        let mut since = checkpoint.time.max(latest.unwrap_or(checkpoint.time));
        if policy.trigger == Trigger::Setting
            && let Some(next) = checkpoints.get(place + 1)
        {
            since = since.max(next.time);
        }
        let followers = (checkpoints.len() - 1 - place) as u64;
        ages.push(Age { since, followers });
    }
    ages
}

/// The ids of the checkpoints that are not `staying`, `named` or labelled, and that none of those needs.
fn all_but_needed(
    checkpoints: &[Checkpoint],
    mut staying: HashSet<Uid>,
    named: &HashSet<Uid>,
) -> HashSet<Uid> {
    for (place, checkpoint) in checkpoints.iter().enumerate().rev() {
        if checkpoint.label.is_some() || named.contains(&checkpoint.uid) {
            staying.insert(checkpoint.uid);
        }
        if !staying.contains(&checkpoint.uid) || !checkpoint.kind.restores_files() {
            continue;
        }
        if let Some(replaced) = checkpoints[..place].last() {
            staying.insert(replaced.uid);
        }
        if checkpoint.kind.is_undo_or_redo() {
            staying.extend(checkpoint.to);
        }
    }

    let turns_staying: HashSet<u64> = checkpoints
        .iter()
        .filter(|checkpoint| staying.contains(&checkpoint.uid))
        .filter_map(|checkpoint| checkpoint.turn)
        .collect();
    let mut going = HashSet::new();
    // What comes between two steps of a turn is part of it, though it may name no turn.
    let mut turn_start = u64::MAX;
    for checkpoint in checkpoints.iter().rev() {
        if let Some(turn) = checkpoint.turn
            && turns_staying.contains(&turn)
        {
            turn_start = turn_start.min(turn);
        }
        if checkpoint.number < turn_start && !staying.contains(&checkpoint.uid) {
            going.insert(checkpoint.uid);
        }
    }
    going
}
