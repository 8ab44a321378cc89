//! Sessions that take turns in one worktree.

use crate::model::{Checkpoint, History, Name, Uid};

/// A checkpoint of another session, since `since`, that left the files of `worktree` other than it found them.
///
/// `tips` are the newest checkpoints of all local sessions.
pub fn edit_by_another_session(
    history: &impl History,
    tips: &[Checkpoint],
    session: &Name,
    worktree: Uid,
    since: &Checkpoint,
) -> Option<Checkpoint> {
    let mut timeline = vec![since.clone()];
    for tip in tips {
        let recent = history
            .walk(tip)
            .flatten()
            .take_while(|checkpoint| checkpoint.time > since.time)
            .filter(|checkpoint| checkpoint.worktree == worktree);
        timeline.extend(recent);
    }
    timeline.sort_by_key(|checkpoint| checkpoint.time);

    // Other sessions may have changed the files and put them back, so only the end of each of their spells counts.
    let is_ours = |checkpoint: &Checkpoint| checkpoint.session == *session;
    let spell_ends: Vec<&Checkpoint> = timeline
        .chunk_by(|a, b| is_ours(a) == is_ours(b))
        .filter_map(|spell| spell.last())
        .collect();
    for &[before, after] in spell_ends.array_windows() {
        if !is_ours(after) && !after.same_files(before) {
            return Some(after.clone());
        }
    }
    None
}
