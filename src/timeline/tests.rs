//! Each table has a session, as `Timeline::of` reads it, and the right answer for it.

use std::collections::BTreeSet;

use super::divergence::{Divergence, SyncState};
use super::lineage::{Part, lineage};
use super::overlap::edit_by_another_session;
use super::testing::Timeline;
use super::undo::{self, Stride, Undo, UndoTarget};
use super::{spans, turns};
use crate::model::{Checkpoint, Uid};

fn numbers<'a>(checkpoints: impl IntoIterator<Item = &'a Checkpoint>) -> String {
    let numbers: Vec<String> = checkpoints
        .into_iter()
        .map(|found| found.number.to_string())
        .collect();
    numbers.join(" ")
}

/// `3` goes to checkpoint 3, and `3 reversing 5` also reverses checkpoint 5.
fn describe(target: &UndoTarget) -> String {
    let number = target.checkpoint.number;
    if target.reverses.is_empty() {
        return number.to_string();
    }
    format!("{number} reversing {}", numbers(&target.reverses))
}

#[test]
fn the_origin_is_the_checkpoint_that_made_the_files() {
    let cases = [
        ("manual:a", 1),
        ("manual:a manual:b task:b task:b", 2),
        ("manual:a manual:b undo:a>1", 1),
        ("manual:a manual:b undo:a>1 redo:b>2", 2),
        ("manual:a manual:b restore:a>1", 3),
        ("manual:a restore:a>1", 2),
    ];
    for (session, origin) in cases {
        let timeline = Timeline::of(session);
        let position = undo::position(&timeline, timeline.tip()).unwrap();
        assert_eq!(position.origin.number, origin, "{session}");
    }
}

#[test]
fn undo_goes_to_the_state_before_the_origin() {
    let turn = "manual:a prompt:b tool:c tool:d turn:d";
    let cases = [
        ("manual:a", Stride::Turn, "oldest"),
        ("manual:a task:a", Stride::Turn, "oldest"),
        ("manual:a manual:b manual:c undo:b>2", Stride::Turn, "1"),
        (turn, Stride::Turn, "2"),
        (turn, Stride::Step, "3"),
        // This turn ends with the files that it began with.
        ("manual:a prompt:b tool:c tool:b turn:b", Stride::Turn, "1"),
        (
            "manual:a manual:b restore:a>1",
            Stride::Turn,
            "2 reversing 3",
        ),
        (
            "manual:a manual:b restore:a>1 undo:b>2 redo:a>3",
            Stride::Turn,
            "2 reversing 5 3",
        ),
    ];
    for (session, stride, expected) in cases {
        let timeline = Timeline::of(session);
        let answer = match undo::undo_target(&timeline, timeline.tip(), stride).unwrap() {
            Undo::To(target) => describe(&target),
            Undo::AtOldest(_) => "oldest".to_owned(),
        };
        assert_eq!(answer, expected, "{session} by {stride:?}");
    }
}

#[test]
fn redo_reverses_the_latest_open_undo() {
    let undone_twice = "manual:a manual:b manual:c undo:b>2 undo:a>1";
    let undone_turn = "prompt:a tool:b tool:c turn:c undo:a>1";
    let cases = [
        ("manual:a manual:b".to_owned(), Stride::Turn, "nothing"),
        (undone_twice.to_owned(), Stride::Turn, "4 reversing 5"),
        (
            format!("{undone_twice} task:a"),
            Stride::Turn,
            "4 reversing 5",
        ),
        (
            format!("{undone_twice} redo:b>4"),
            Stride::Turn,
            "3 reversing 4",
        ),
        (
            format!("{undone_twice} safety:x redo:b>4"),
            Stride::Turn,
            "3 reversing 4",
        ),
        (
            format!("{undone_twice} redo:b>4 redo:c>3"),
            Stride::Turn,
            "nothing",
        ),
        (format!("{undone_twice} manual:d"), Stride::Turn, "nothing"),
        (undone_turn.to_owned(), Stride::Turn, "4 reversing 5"),
        (undone_turn.to_owned(), Stride::Step, "2"),
        (
            format!("{undone_turn} redo:b>2"),
            Stride::Step,
            "4 reversing 5",
        ),
    ];
    for (session, stride, expected) in cases {
        let timeline = Timeline::of(&session);
        let target = undo::redo_target(&timeline, timeline.tip(), stride).unwrap();
        let answer = target.as_ref().map_or("nothing".to_owned(), describe);
        assert_eq!(answer, expected, "{session} by {stride:?}");
    }
}

#[test]
fn the_end_of_a_turn_stands_for_the_whole_turn() {
    let cases = [
        ("manual:a", None),
        ("manual:a prompt:a tool:b tool:c", Some(3)),
        ("manual:a prompt:a tool:b turn:b", Some(2)),
        ("manual:a manual:b turn:b", Some(2)),
    ];
    for (session, expected) in cases {
        let timeline = Timeline::of(session);
        let before = turns::state_before(&timeline, timeline.tip()).unwrap();
        assert_eq!(before.map(|before| before.number), expected, "{session}");
    }
}

#[test]
fn a_restore_ends_the_turn_that_later_checkpoints_could_join() {
    let cases = [
        ("manual:a", None),
        ("prompt:a tool:b task:b", Some(2)),
        ("prompt:a tool:b undo:a>1 task:a", None),
    ];
    for (session, expected) in cases {
        let timeline = Timeline::of(session);
        let latest = turns::latest_in_turn(&timeline, timeline.tip());
        assert_eq!(latest.map(|latest| latest.number), expected, "{session}");
    }
}

#[test]
fn a_lineage_skips_what_was_undone_of_its_own_part() {
    let timeline = Timeline::of("manual:a manual:b manual:c undo:b>2 manual:d");
    let cases = [(Part::Files, "5 2 1"), (Part::Conversation, "5 4 3 2 1")];
    for (part, expected) in cases {
        let found: Vec<Checkpoint> = lineage(&timeline, timeline.tip(), part).collect();
        assert_eq!(numbers(&found), expected);
    }
}

#[test]
fn another_session_counts_only_if_it_left_the_files_changed() {
    let cases = [
        ("manual:a manual:b", None),
        ("manual:a other/manual:b manual:c", Some("other@1")),
        ("manual:a other/manual:b other/manual:a manual:c", None),
        ("other/manual:x manual:a manual:b", None),
    ];
    for (sessions, expected) in cases {
        let timeline = Timeline::of(sessions);
        let since = timeline.get("s", 1);
        let edit = edit_by_another_session(
            &timeline,
            &timeline.tips(),
            &since.session,
            since.worktree,
            since,
        );
        assert_eq!(
            edit.map(|edit| edit.id()).as_deref(),
            expected,
            "{sessions}"
        );
    }
}

#[test]
fn the_own_work_of_a_session_leaves_out_the_edits_of_others() {
    let cases = [
        ("manual:a manual:b", "base..s@1 s@1..s@2"),
        ("prompt:a tool:b turn:b", "s@1..s@2 s@2..s@3"),
        ("prompt:a tool:b prompt:c tool:d", "s@1..s@2 s@3..s@4"),
        (
            "prompt:a tool:b other/tool:c tool:d",
            "s@1..s@2 other@1..s@3",
        ),
    ];
    for (sessions, expected) in cases {
        let timeline = Timeline::of(sessions);
        let work = spans::own_work(&timeline, timeline.tip(), &timeline.tips()).unwrap();
        let mut ranges = Vec::new();
        for span in work {
            let before = span.before.map_or("base".to_owned(), |before| before.id());
            ranges.push(format!("{before}..{}", span.after.id()));
        }
        assert_eq!(ranges.join(" "), expected, "{sessions}");
    }
}

#[test]
fn two_copies_of_a_session_are_compared_by_commit() {
    // `t` is made a second line of the session `s`, which branches off after its first checkpoint.
    let mut timeline = Timeline::of("manual:a manual:b manual:c t/manual:x");
    timeline.checkpoints[3].previous = Some(timeline.checkpoints[0].commit);
    timeline.checkpoints[3].number = 2;
    let cases = [
        (2, 2, SyncState::UpToDate, [0, 0]),
        (2, 0, SyncState::Ahead, [2, 0]),
        (1, 2, SyncState::Behind, [0, 1]),
        (2, 3, SyncState::Diverged, [2, 1]),
    ];
    for (ours, theirs, state, counts) in cases {
        let [ours, theirs] = [ours, theirs].map(|place: usize| &timeline.checkpoints[place]);
        let found = Divergence::between(&timeline, ours, theirs, &|_| Ok(BTreeSet::new())).unwrap();
        assert_eq!(found.state(), state);
        assert_eq!([found.ahead, found.behind], counts);
    }
}

#[test]
fn what_a_rewrite_dropped_is_not_new_at_the_remote() {
    // `t` is made the session `s` with its first checkpoint dropped.
    let mut timeline = Timeline::of("manual:a manual:b t/manual:b");
    let [first, theirs] = [0, 1].map(|place| timeline.checkpoints[place].clone());
    let rewritten = &mut timeline.checkpoints[2];
    rewritten.uid = theirs.uid;
    rewritten.session_id = theirs.session_id;
    rewritten.epoch = 1;
    let ours = rewritten.clone();

    let cases: [(BTreeSet<Uid>, u64); 2] = [([first.uid].into(), 0), ([].into(), 1)];
    for (dropped, behind) in cases {
        let found =
            Divergence::between(&timeline, &ours, &theirs, &|_| Ok(dropped.clone())).unwrap();
        assert_eq!(found.behind, behind);
        assert_eq!(found.state(), SyncState::Rewritten);
    }
}
