//! Saying who else had a hand in the files during a checkpoint's work.

use crate::engine::work::Others;
use crate::model::Checkpoint;
use crate::model::text::listing;

const MAX_NAMED_SESSIONS: usize = 5;

/// Names both sides, if another agent's tools ran during the work of `checkpoint`.
pub fn describe_overlap(checkpoint: &Checkpoint, others: &Others) -> Option<String> {
    if others.overlaps.is_empty() {
        return None;
    }
    let sessions = others.overlaps.iter().map(|other| &other.session);
    Some(format!(
        "tools of {} and {} ran at the same time, so these changes may be from either",
        checkpoint.session,
        listing(sessions, MAX_NAMED_SESSIONS)
    ))
}
