//! Which checkpoints a clean-up may drop. The rule for what is protected is here, and nowhere else.

use std::collections::HashSet;

use anyhow::Result;
use time::OffsetDateTime;

use super::undo::awaiting_redo;
use crate::model::{Checkpoint, History, Uid};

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

    /// `later` is how many checkpoints come after `checkpoint`.
    fn let_go(&self, checkpoint: &Checkpoint, later: u64) -> bool {
        self.is_set()
            && self.keep.is_none_or(|keep| later >= keep)
            && self.before.is_none_or(|before| checkpoint.time < before)
    }
}

/// The ids of those of `checkpoints`, a whole session oldest first, that may be dropped.
pub fn expired(
    history: &impl History,
    checkpoints: &[Checkpoint],
    limits: Limits,
) -> Result<HashSet<Uid>> {
    let protected = protected(history, checkpoints)?;
    let mut expired = HashSet::new();
    for (later, checkpoint) in (0..).zip(checkpoints.iter().rev()) {
        if limits.let_go(checkpoint, later) && !protected.contains(&checkpoint.uid) {
            expired.insert(checkpoint.uid);
        }
    }
    Ok(expired)
}

/// What stays whatever the limits: the newest checkpoint, labelled ones, and unsaved edits that await a redo.
fn protected(history: &impl History, checkpoints: &[Checkpoint]) -> Result<HashSet<Uid>> {
    let Some(tip) = checkpoints.last() else {
        return Ok(HashSet::new());
    };
    let mut ids = HashSet::from([tip.uid]);
    let labelled = checkpoints
        .iter()
        .filter(|checkpoint| checkpoint.label.is_some());
    ids.extend(labelled.map(|checkpoint| checkpoint.uid));
    ids.extend(awaiting_redo(history, tip)?);
    Ok(ids)
}
