//! Sessions as one list of rows, newest first, in which an agent's turn can be one row.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};
use std::mem;

use time::OffsetDateTime;

use super::bookkeeping::{holds_nothing_new, is_rename, marks_a_moment};
use super::turns::{BEFORE_PROMPT, turn_start};
use crate::model::{Checkpoint, History, Kind, Uid};

/// What gets a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// A turn is one row: its end, or its latest tool call if it has not ended.
    Turns,
    /// As `Turns`, without bookkeeping. What such a checkpoint found between turns becomes a row of the kind `edit`.
    Work,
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
    has_rows: bool,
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
                has_rows: false,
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
            let row = cursor.row(self.history, self.detail);
            cursor.has_rows |= row.is_some();
            let is_new = self.seen.insert(cursor.next.uid);
            self.advance(index);
            if row.is_some() && is_new {
                return row;
            }
        }
    }
}

impl Cursor {
    /// The row of `next`, if it gets one.
    fn row(&mut self, history: &impl History, detail: Detail) -> Option<Checkpoint> {
        if detail == Detail::Work && self.is_at_bookkeeping() {
            return self.row_of_what_was_found(history);
        }
        if detail != Detail::Steps && !self.needs_row(history) {
            return None;
        }
        Some(row_for(history, &self.next, detail))
    }

    fn is_in_shown_turn(&self) -> bool {
        self.next.turn.is_some() && self.next.turn == self.shown_turn
    }

    /// A prompt that nothing has followed is not bookkeeping: it is the turn so far.
    fn is_at_bookkeeping(&self) -> bool {
        let kind = &self.next.kind;
        let is_answered_prompt = *kind == Kind::PROMPT && self.is_in_shown_turn();
        let is_bookkeeping = marks_a_moment(&self.next)
            || is_answered_prompt
            || [Kind::SAFETY, Kind::EDIT].contains(kind);
        is_bookkeeping && self.next.label.is_none()
    }

    fn row_of_what_was_found(&mut self, history: &impl History) -> Option<Checkpoint> {
        let next = &self.next;
        // Damage is reported when the walk reaches it.
        if holds_nothing_new(history, next).unwrap_or(false) {
            // Otherwise a session that has nothing else would seem not to exist.
            let is_alone = next.previous.is_none() && !self.has_rows;
            return is_alone.then(|| next.clone());
        }
        let mut row = next.clone();
        if [Kind::SAFETY, Kind::EDIT].contains(&next.kind) || is_rename(next) {
            return Some(row);
        }
        if next.kind != Kind::PROMPT && next.turn.is_some() && next.is_agents_step() {
            // It is a step of its turn like any other.
            if mem::replace(&mut self.shown_turn, next.turn) == next.turn {
                return None;
            }
            row.kind = Kind::TOOL;
            return Some(row_for(history, &row, Detail::Work));
        }
        let summary = if next.previous.is_none() {
            "Before the session"
        } else if next.kind != Kind::PROMPT && self.is_in_shown_turn() {
            "During the turn"
        } else {
            "Between turns"
        };
        row.summary = summary.to_owned();
        row.kind = Kind::EDIT;
        row.turn = None;
        row.turn_number = None;
        Some(row)
    }

    /// Whether `next` says something that the rows so far do not. If it is to stand for its turn, that is noted.
    fn needs_row(&mut self, history: &impl History) -> bool {
        let next = &self.next;
        let is_found = next.kind == Kind::PROMPT || next.kind == Kind::RECOVERY;
        if is_found && next.git_changes > 0 {
            return true;
        }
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
        Ok(Some(previous)) => !previous.has_files() || !previous.same_files(checkpoint),
        Ok(None) => true,
        Err(_) => false,
    }
}

fn row_for(history: &impl History, checkpoint: &Checkpoint, detail: Detail) -> Checkpoint {
    let mut row = checkpoint.clone();
    let is_unfinished_turn = detail != Detail::Steps && row.kind == Kind::TOOL;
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

#[cfg(test)]
mod tests {
    use anyhow::{Result, bail};

    use super::*;
    use crate::model::Changes;
    use crate::timeline::testing::Timeline;

    fn ids(rows: impl Iterator<Item = Checkpoint>) -> String {
        let ids: Vec<String> = rows.map(|row| row.id()).collect();
        ids.join(" ")
    }

    #[test]
    fn a_turn_is_one_row() {
        let cases = [
            ("manual:a prompt:a tool:b tool:c turn:c", "s@5 s@1"),
            ("manual:a prompt:a tool:b tool:c", "s@4 s@1"),
            ("manual:a prompt:a", "s@2 s@1"),
            ("manual:a prompt:b tool:c turn:c", "s@4 s@2 s@1"),
            ("prompt:a turn:b prompt:b tool:c turn:c", "s@5 s@2 s@1"),
            ("manual:a prompt:a prompt:a turn:b", "s@4 s@2 s@1"),
            ("manual:a tool:b tool:c", "s@3 s@2 s@1"),
            ("manual:a recovery:a recovery:b", "s@3 s@1"),
            (
                "manual:a prompt:a tool:b other/manual:x turn:b",
                "s@4 other@1 s@1",
            ),
        ];
        for (words, expected) in cases {
            let timeline = Timeline::of(words);
            let turns = Rows::new(&timeline, timeline.tips(), Detail::Turns, None);
            assert_eq!(ids(turns), expected, "{words}");

            let steps = Rows::new(&timeline, timeline.tips(), Detail::Steps, None);
            let newest_first = timeline.checkpoints.iter().rev().cloned();
            assert_eq!(ids(steps), ids(newest_first), "{words}");
        }
    }

    #[test]
    fn bookkeeping_gets_a_row_only_for_what_it_alone_has() {
        let cases = [
            ("prompt:a tool:b turn:b session_end:b", "s@3"),
            ("prompt:a tool:b turn:b session_end:c", "s@4 s@3"),
            ("prompt:a turn:b pressure:b pre_compact:b recovery:b", "s@2"),
            ("prompt:a turn:b prompt:c turn:d rename:d", "s@4 s@3 s@2"),
            ("manual:a safety:a restore:a", "s@3 s@1"),
            ("manual:a safety:b restore:a", "s@3 s@2 s@1"),
            ("prompt:a", "s@1"),
            ("pressure:a session_end:a", "s@1"),
        ];
        for (words, expected) in cases {
            let timeline = Timeline::of(words);
            let rows = Rows::new(&timeline, timeline.tips(), Detail::Work, None);
            assert_eq!(ids(rows), expected, "{words}");
        }
    }

    #[test]
    fn the_row_of_a_turn_has_its_prompt_and_all_its_changes() {
        let whole_turn = Changes {
            files: 7,
            ..Changes::default()
        };
        let cases = [
            ("prompt:a tool:b", Detail::Turns, "Fix it", 7),
            ("prompt:a tool:b", Detail::Steps, "tool:b", 0),
            ("prompt:a turn:b", Detail::Turns, "turn:b", 7),
            ("prompt:a turn:b", Detail::Steps, "turn:b", 7),
        ];
        for (words, detail, summary, files) in cases {
            let mut timeline = Timeline::of(words);
            timeline.checkpoints[0].summary = format!("{BEFORE_PROMPT}Fix it");
            timeline.checkpoints[1].turn_changes = Some(whole_turn);
            let mut rows = Rows::new(&timeline, timeline.tips(), detail, None);
            let row = rows.next().unwrap();
            assert_eq!(row.summary, summary, "{words} {detail:?}");
            assert_eq!(row.changes.files, files, "{words} {detail:?}");
        }
    }

    #[test]
    fn since_keeps_what_was_made_at_that_very_time() {
        let timeline = Timeline::of("manual:a other/manual:b manual:c");
        for (minute, expected) in [(0, "s@2 other@1 s@1"), (1, "s@2 other@1"), (3, "")] {
            let since = Some(Timeline::minute(minute));
            let rows = Rows::new(&timeline, timeline.tips(), Detail::Steps, since);
            assert_eq!(ids(rows), expected);
        }
    }

    #[test]
    fn a_fetched_copy_adds_only_what_the_local_session_lacks() {
        let timeline = Timeline::of("manual:a manual:b");
        let mut fetched = timeline.tip().clone();
        fetched.remote = Some("origin".to_owned());
        for (local_tip, expected) in [(2, "s@2 s@1"), (1, "origin/s@2 s@1")] {
            let tips = vec![timeline.get("s", local_tip).clone(), fetched.clone()];
            assert_eq!(
                ids(Rows::new(&timeline, tips, Detail::Turns, None)),
                expected
            );
        }
    }

    /// Nothing before the newest checkpoint of the session `s` can be read.
    struct Damaged(Timeline);

    impl History for Damaged {
        fn previous(&self, checkpoint: &Checkpoint) -> Result<Option<Checkpoint>> {
            if checkpoint.uid == self.0.tip().uid {
                bail!("unreadable");
            }
            self.0.previous(checkpoint)
        }
    }

    #[test]
    fn damage_ends_only_its_own_session() {
        let history = Damaged(Timeline::of(
            "other/manual:a manual:b other/manual:c manual:d",
        ));
        let mut rows = Rows::new(&history, history.0.tips(), Detail::Turns, None);
        assert_eq!(ids(rows.by_ref()), "s@2 other@2 other@1");
        assert_eq!(rows.into_errors().len(), 1);
    }

    #[test]
    fn a_row_stands_for_the_origin_if_it_is_no_older_and_has_its_files() {
        let timeline = Timeline::of("manual:b prompt:a tool:b turn:b manual:c");
        let origin = timeline.get("s", 3);
        let rows = timeline
            .checkpoints
            .iter()
            .filter(|row| stands_for(row, origin));
        assert_eq!(ids(rows.cloned()), "s@3 s@4");
    }
}
