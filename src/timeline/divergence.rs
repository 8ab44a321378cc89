//! How two copies of a session stand to each other.

use std::collections::BTreeSet;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Checkpoint, History, Uid};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Divergence {
    /// How many checkpoints only our copy has.
    pub ahead: u64,
    /// How many checkpoints only their copy has.
    pub behind: u64,
    /// One side has been rewritten since they last agreed.
    pub rewritten: bool,
}

/// How a session stands to the same session at a remote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SyncState {
    UpToDate,
    Ahead,
    Behind,
    Diverged,
    Rewritten,
}

/// The ids of the checkpoints that rewrites have dropped from the session with this newest checkpoint.
pub type DroppedFrom<'a> = &'a dyn Fn(&Checkpoint) -> Result<BTreeSet<Uid>>;

impl Divergence {
    pub fn between(
        history: &impl History,
        ours: &Checkpoint,
        theirs: &Checkpoint,
        dropped_from: DroppedFrom,
    ) -> Result<Self> {
        if let Some(divergence) = Self::from_shared_commit(history, ours, theirs)? {
            return Ok(divergence);
        }
        // A rewrite changes the commits and keeps the ids. What one side has dropped is not new on the other.
        let our_checkpoints = history.oldest_first(ours)?;
        let their_checkpoints = history.oldest_first(theirs)?;
        Ok(Self {
            ahead: count_new(&our_checkpoints, &their_checkpoints, dropped_from(theirs)?),
            behind: count_new(&their_checkpoints, &our_checkpoints, dropped_from(ours)?),
            rewritten: ours.session_id == theirs.session_id,
        })
    }

    /// Walks back only as far as the newest commit that both have. `None` if they share none.
    fn from_shared_commit(
        history: &impl History,
        ours: &Checkpoint,
        theirs: &Checkpoint,
    ) -> Result<Option<Self>> {
        let mut divergence = Self::default();
        let mut ours = ours.clone();
        let mut theirs = theirs.clone();
        while ours.epoch == theirs.epoch {
            if ours.commit == theirs.commit {
                return Ok(Some(divergence));
            }
            let later = if theirs.number > ours.number {
                divergence.behind += 1;
                &mut theirs
            } else {
                divergence.ahead += 1;
                &mut ours
            };
            let Some(previous) = history.previous(later)? else {
                break;
            };
            *later = previous;
        }
        Ok(None)
    }

    pub fn state(&self) -> SyncState {
        if self.ahead > 0 && self.behind > 0 {
            SyncState::Diverged
        } else if self.rewritten {
            SyncState::Rewritten
        } else if self.ahead > 0 {
            SyncState::Ahead
        } else if self.behind > 0 {
            SyncState::Behind
        } else {
            SyncState::UpToDate
        }
    }
}

/// How many of `side` the `other` side neither has nor has `dropped`.
fn count_new(side: &[Checkpoint], other: &[Checkpoint], dropped: BTreeSet<Uid>) -> u64 {
    let mut known = dropped;
    known.extend(other.iter().map(|checkpoint| checkpoint.uid));
    let new = side
        .iter()
        .filter(|checkpoint| !known.contains(&checkpoint.uid));
    new.count() as u64
}
