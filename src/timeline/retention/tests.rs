//! What each clean-up may drop.

use std::collections::HashSet;

use time::Duration;

use crate::model::{Name, Uid};
use crate::timeline::retention::{self, Limits, Outside, Policy, Trigger};
use crate::timeline::testing::Timeline;

const FOUR: &str = "manual:a manual:b manual:c manual:d";

fn keep(count: u64) -> Limits {
    Limits {
        keep: Some(count),
        before: None,
    }
}

fn before(minute: i64) -> Limits {
    Limits {
        keep: None,
        before: Some(Timeline::minute(minute)),
    }
}

fn policy(limits: Limits, trigger: Trigger) -> Policy {
    Policy {
        limits,
        trigger,
        now: Timeline::minute(1000),
    }
}

fn numbers(timeline: &Timeline, ids: &HashSet<Uid>) -> String {
    let all = timeline.checkpoints.iter();
    let chosen = all.filter(|checkpoint| ids.contains(&checkpoint.uid));
    let numbers: Vec<String> = chosen.map(|chosen| chosen.number.to_string()).collect();
    numbers.join(" ")
}

fn ids(timeline: &Timeline, numbers: &[u64]) -> HashSet<Uid> {
    let id_of = |number: &u64| timeline.get("s", *number).uid;
    numbers.iter().map(id_of).collect()
}

fn going(timeline: &Timeline, policy: Policy, outside: &Outside) -> String {
    let expired = retention::expired(timeline, &timeline.checkpoints, policy, outside).unwrap();
    numbers(timeline, &expired)
}

#[test]
fn a_checkpoint_expires_only_if_every_limit_lets_it_and_nothing_needs_it() {
    let both = Limits {
        keep: Some(2),
        ..before(1)
    };
    // The session, the limits, what a command drops, and what a setting drops.
    #[rustfmt::skip]
    let cases = [
        (FOUR, Limits::default(), "", ""),
        (FOUR, keep(2), "1 2", "1 2"),
        (FOUR, keep(0), "1 2 3", "1 2 3"),
        (FOUR, before(3), "1 2 3", "1 2"),
        (FOUR, both, "1", ""),
        ("manual:a prompt:a tool:b tool:c tool:d", keep(1), "1", "1"),
        ("prompt:a tool:b turn:b prompt:b tool:c turn:c", keep(1), "1 2 3", "1 2 3"),
        ("prompt:a tool:b turn:b prompt:b tool:c turn:c", keep(4), "", ""),
        ("prompt:a tool:b turn:b prompt:b turn:b", keep(1), "1 2 3", ""),
        ("manual:a manual:b manual:c restore:a>1", keep(1), "1 2", "1 2"),
        ("manual:a manual:b restore:a>1 manual:c", before(2), "1", "1"),
        ("manual:a manual:b restore:a>1 manual:c", keep(1), "1 2 3", "1"),
        ("manual:a manual:b revert:c manual:d", before(999), "1 2 3", "1"),
        ("manual:a safety:b manual:c", keep(1), "1 2", "1"),
        ("manual:z manual:a manual:b undo:a>2", keep(1), "1", "1"),
        ("manual:z manual:a safety:b undo:a>2 task:a", keep(1), "1", "1"),
        ("manual:z prompt:a tool:b turn:b undo:a>2 manual:c", keep(2), "1", "1"),
    ];
    for (session, limits, by_command, by_setting) in cases {
        let timeline = Timeline::of(session);
        let going = |trigger| going(&timeline, policy(limits, trigger), &Outside::default());
        assert_eq!(going(Trigger::Command), by_command, "command: {session}");
        assert_eq!(going(Trigger::Setting), by_setting, "setting: {session}");
    }
}

#[test]
fn labels_outer_checkpoints_and_restores_elsewhere_protect() {
    let mut timeline = Timeline::of(&format!("{FOUR} manual:e"));
    timeline.checkpoints[0].label = Name::parse("good", "label").ok();
    let outside = Outside {
        named: ids(&timeline, &[2]),
        replaced: [(timeline.get("s", 3).uid, Timeline::minute(500))].into(),
        ..Outside::default()
    };
    let going = |limits, trigger| going(&timeline, policy(limits, trigger), &outside);
    assert_eq!(going(before(100), Trigger::Command), "4");
    assert_eq!(going(before(600), Trigger::Command), "3 4");
    assert_eq!(going(keep(1), Trigger::Setting), "4");
}

#[test]
fn a_setting_drops_a_replaced_state_only_when_it_is_old_and_far_back() {
    let timeline = Timeline::of(&format!("safety:a {}", "manual:b ".repeat(100)));
    let drops_it = |policy| going(&timeline, policy, &Outside::default()).starts_with("1 ");
    let today = policy(keep(1), Trigger::Setting);
    let next_month = Policy {
        now: today.now + Duration::days(30),
        ..today
    };
    assert!(!drops_it(today));
    assert!(drops_it(next_month));
    assert!(drops_it(policy(before(50), Trigger::Setting)));
}

#[test]
fn a_wrong_clock_makes_no_checkpoint_older_than_those_before_it() {
    // The minute of each checkpoint, and those that are older than minute 100 at minute 1000.
    let cases = [
        ([200, 5, 6, 201], ""),
        ([10, 200, 5, 201], "1"),
        ([10, 9000, 20, 201], "1 3"),
    ];
    for (minutes, expected) in cases {
        let mut timeline = Timeline::of(FOUR);
        for (checkpoint, minute) in timeline.checkpoints.iter_mut().zip(minutes) {
            checkpoint.time = Timeline::minute(minute);
        }
        let policy = policy(before(100), Trigger::Command);
        assert_eq!(going(&timeline, policy, &Outside::default()), expected);
    }
}

#[test]
fn a_nested_session_loses_only_what_was_made_for_the_outer_one() {
    // The session, what is released, what is still named, and what goes.
    let cases: [(&str, &[u64], &[u64], &str); 5] = [
        ("auto:a auto:b auto:c", &[1, 2], &[2, 3], "1"),
        ("auto:a auto:b auto:c", &[2], &[], "1 2"),
        ("auto:a auto:b", &[1, 2], &[], "1 2"),
        ("manual:a auto:b auto:c", &[1, 2], &[3], "2"),
        ("auto:a auto:b restore:a", &[1, 2], &[3], "1"),
    ];
    for (session, released, named, expected) in cases {
        let timeline = Timeline::of(session);
        let released = ids(&timeline, released);
        let going = retention::released(&timeline.checkpoints, &released, &ids(&timeline, named));
        assert_eq!(numbers(&timeline, &going), expected, "{session}");
    }
}
