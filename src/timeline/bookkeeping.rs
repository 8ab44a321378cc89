//! The checkpoints that only keep records, and that a person need not see unless something happened in them.

use anyhow::Result;

use crate::model::{Checkpoint, History, Kind};

/// The kind of the checkpoint that `rename` appends. In a session that has no files, it is an `import` instead.
pub const RENAME: &str = "rename";
/// How the summary of that checkpoint begins. The title follows.
pub const RENAMED_TO: &str = "Renamed to: ";

pub fn is_rename(checkpoint: &Checkpoint) -> bool {
    let follows_import = !checkpoint.has_files() && checkpoint.previous.is_some();
    checkpoint.kind.as_str() == RENAME
        || (follows_import && checkpoint.summary.starts_with(RENAMED_TO))
}

/// Whether it marks a moment in an agent's life. Any change that it has was only found then.
pub fn marks_a_moment(checkpoint: &Checkpoint) -> bool {
    let moments = [
        Kind::SESSION_END,
        Kind::PRESSURE,
        Kind::PRE_COMPACT,
        Kind::RECOVERY,
    ];
    let is_agents_task = checkpoint.kind == Kind::TASK && checkpoint.turn.is_some();
    moments.contains(&checkpoint.kind) || is_agents_task || is_rename(checkpoint)
}

/// Whether the files and HEAD are as they were before it, and no agent changed git's state in it.
pub fn holds_nothing_new(history: &impl History, checkpoint: &Checkpoint) -> Result<bool> {
    if checkpoint.git_changes > 0 {
        return Ok(false);
    }
    let Some(previous) = history.previous_with_files(checkpoint)? else {
        return Ok(checkpoint.changes.files == 0);
    };
    Ok(previous.same_files(checkpoint) && previous.head == checkpoint.head)
}
