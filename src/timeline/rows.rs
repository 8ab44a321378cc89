//! Sessions as one list of rows, newest first, in which an agent's turn can be one row.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};
use std::mem;

use time::OffsetDateTime;

use super::turns::{BEFORE_PROMPT, turn_start};
use crate::model::{Checkpoint, History, Kind, Uid};

/// What gets a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// A turn is one row: its end, or its latest tool call if it has not ended.
    Turns,
    /// Every checkpoint.
    Steps,
}

/// Merges sessions by time. A checkpoint is read only when the one after it has been reached.
///
/// A row that stands for a turn has the changes of the whole turn, and the prompt as its summary.
pub struct Rows<'a, H> {
    history: &'a H,
    detail: Detail,
    since: Option<OffsetDateTime>,
    cursors: Vec<Cursor>,
    queue: BinaryHeap<Waiting>,
    /// A checkpoint may be both in a local session and in a fetched copy.
    seen: HashSet<Uid>,
    errors: Vec<anyhow::Error>,
}

/// A session that has checkpoints left. The greatest has the newest, and of equals, the one that was given first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Waiting {
    time: OffsetDateTime,
    cursor: Reverse<usize>,
}

/// The place in one session.
struct Cursor {
    next: Checkpoint,
    /// The turn that a later checkpoint already stands for.
    shown_turn: Option<u64>,
}

impl<'a, H: History> Rows<'a, H> {
    /// The rows of the sessions that end in `tips`, back to `since`. Of two copies of a checkpoint, the one from the
    /// earlier tip gets the row.
    pub fn new(
        history: &'a H,
        tips: Vec<Checkpoint>,
        detail: Detail,
        since: Option<OffsetDateTime>,
    ) -> Self {
        let mut cursors = Vec::with_capacity(tips.len());
        let mut queue = BinaryHeap::with_capacity(tips.len());
        for (index, tip) in tips.into_iter().enumerate() {
            queue.push(Waiting {
                time: tip.time,
                cursor: Reverse(index),
            });
            cursors.push(Cursor {
                next: tip,
                shown_turn: None,
            });
        }
        Self {
            history,
            detail,
            since,
            cursors,
            queue,
            seen: HashSet::new(),
            errors: Vec::new(),
        }
    }

    /// Why sessions ended early. A checkpoint that cannot be read ends its own session, and no other.
    pub fn into_errors(self) -> Vec<anyhow::Error> {
        self.errors
    }

    fn advance(&mut self, index: usize) {
        let cursor = &mut self.cursors[index];
        match self.history.previous(&cursor.next) {
            Ok(Some(previous)) => {
                self.queue.push(Waiting {
                    time: previous.time,
                    cursor: Reverse(index),
                });
                cursor.next = previous;
            }
            Ok(None) => {}
            Err(error) => self.errors.push(error),
        }
    }
}

impl<H: History> Iterator for Rows<'_, H> {
    type Item = Checkpoint;

    fn next(&mut self) -> Option<Checkpoint> {
        loop {
            let waiting = self.queue.pop()?;
            if self.since.is_some_and(|since| waiting.time < since) {
                return None;
            }
            let Reverse(index) = waiting.cursor;
            let cursor = &mut self.cursors[index];
            let is_wanted = self.detail == Detail::Steps || cursor.needs_row(self.history);
            let is_new = self.seen.insert(cursor.next.uid);
            if is_wanted && is_new {
                let row = row_for(self.history, &cursor.next, self.detail);
                self.advance(index);
                return Some(row);
            }
            self.advance(index);
        }
    }
}

impl Cursor {
    /// Whether `next` says something that the rows so far do not. If it is to stand for its turn, that is noted.
    fn needs_row(&mut self, history: &impl History) -> bool {
        let next = &self.next;
        if next.kind == Kind::PROMPT {
            // A prompt that nothing has followed is the turn so far. One that found edits is the only trace of them.
            return self.shown_turn != next.turn || changes_files(history, next);
        }
        if next.kind == Kind::RECOVERY {
            return changes_files(history, next);
        }
        let is_work = next.kind == Kind::TOOL || next.kind == Kind::TURN;
        if is_work && next.turn.is_some() {
            let shown_turn = mem::replace(&mut self.shown_turn, next.turn);
            return shown_turn != next.turn;
        }
        true
    }
}

/// The first checkpoint of a session counts as a change.
fn changes_files(history: &impl History, checkpoint: &Checkpoint) -> bool {
    match history.previous(checkpoint) {
        Ok(Some(previous)) => !previous.same_files(checkpoint),
        Ok(None) => true,
        Err(_) => false,
    }
}

fn row_for(history: &impl History, checkpoint: &Checkpoint, detail: Detail) -> Checkpoint {
    let mut row = checkpoint.clone();
    let is_unfinished_turn = detail == Detail::Turns && row.kind == Kind::TOOL;
    if (is_unfinished_turn || row.kind == Kind::TURN)
        && let Some(changes) = row.turn_changes
    {
        row.changes = changes;
    }
    // The end of a turn has the prompt as its summary already.
    if is_unfinished_turn && let Some(prompt) = prompt_of(history, checkpoint) {
        row.summary = prompt;
    }
    row
}

fn prompt_of(history: &impl History, checkpoint: &Checkpoint) -> Option<String> {
    let start = turn_start(history, checkpoint).ok()??;
    let prompt = start.summary.strip_prefix(BEFORE_PROMPT)?;
    Some(prompt.to_owned())
}

/// Whether `row` can mark the undo position, whose origin is `origin`. The origin itself may be a step that has no
/// row, so the oldest row for which this holds is the one to mark.
pub fn stands_for(row: &Checkpoint, origin: &Checkpoint) -> bool {
    row.remote.is_none()
        && row.session == origin.session
        && row.number >= origin.number
        && row.same_files(origin)
}
