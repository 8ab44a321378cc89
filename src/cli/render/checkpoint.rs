//! Short descriptions of a checkpoint or a session.

use crate::cli::output::{Line, Tone, paint, spans};
use crate::model::text::count;
use crate::model::{Changes, Checkpoint, Kind};
use crate::service::inspect::sessions::{RemoteCopy, SyncState};

/// What takes the place of an empty list of checkpoints or sessions.
pub const NO_CHECKPOINTS: &str = "No checkpoints yet. Make one with 'git checkpoint create', or get some with 'git checkpoint fetch'.";

/// The line that announces a new checkpoint.
pub fn created(checkpoint: &Checkpoint) -> Line {
    headline("Created", checkpoint)
}

/// `verb`, then the checkpoint's id and summary.
pub fn headline(verb: &str, checkpoint: &Checkpoint) -> Line {
    spans![
        verb,
        " ",
        id(checkpoint),
        ": ",
        &checkpoint.summary,
        turn_suffix(checkpoint)
    ]
}

/// Where the checkpoint is in an agent's turn: `before turn 7`, `in turn 7`, or at its end, `turn 7`.
pub fn place_in_turn(checkpoint: &Checkpoint) -> Option<String> {
    let number = checkpoint.turn_number?;
    let place = if checkpoint.kind == Kind::PROMPT {
        "before turn"
    } else if checkpoint.kind == Kind::TURN {
        "turn"
    } else {
        "in turn"
    };
    Some(format!("{place} {number}"))
}

/// As in ` (turn 7)`. It is empty outside a turn.
pub fn turn_suffix(checkpoint: &Checkpoint) -> String {
    let place = place_in_turn(checkpoint);
    place.map(|place| format!(" ({place})")).unwrap_or_default()
}

pub fn id(checkpoint: &Checkpoint) -> Line {
    paint(Tone::Id, checkpoint.id())
}

/// As in `3 files +10 -2`. It is empty if no file changed.
pub fn changes(changes: &Changes) -> Line {
    if changes.files == 0 {
        return Line::default();
    }
    let mut line = Line::from(count(changes.files, "file"));
    if let Some(insertions @ 1..) = changes.insertions {
        line.push(" ");
        line.push(paint(Tone::Added, format!("+{insertions}")));
    }
    if let Some(deletions @ 1..) = changes.deletions {
        line.push(" ");
        line.push(paint(Tone::Removed, format!("-{deletions}")));
    }
    line
}

/// The size of a conversation, as in `2 turns, 5 tool calls`.
pub fn work(turns: u64, tool_calls: u64) -> String {
    format!(
        "{}, {}",
        count(turns, "turn"),
        count(tool_calls, "tool call")
    )
}

/// How a session compares with a remote's copy of it.
pub fn divergence(copy: &RemoteCopy) -> String {
    let RemoteCopy {
        remote,
        state,
        ahead,
        behind,
    } = copy;
    match state {
        SyncState::UpToDate => format!("up to date with {remote}"),
        SyncState::Ahead => format!("{ahead} ahead of {remote}"),
        SyncState::Behind => format!("{behind} behind {remote}"),
        SyncState::Diverged => format!("diverged from {remote} ({ahead} ahead, {behind} behind)"),
        SyncState::Rewritten => format!("differs from {remote} by a rewrite"),
    }
}
