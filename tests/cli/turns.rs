//! Naming a turn, showing its number, and going back while its agent is open.

use serde_json::json;

use crate::support::*;

const SESSION: &str = "claude-aaaaaaaa";

/// Turn N has the checkpoints 3N-2 (its prompt), 3N-1 (its tool) and 3N (its end).
fn after(prompts: &[&str]) -> StandInAgent {
    let agent = StandInAgent(Project::new().session(""));
    for prompt in prompts {
        agent.turn(prompt);
    }
    agent
}

fn number(p: &Project, selector: &str) -> u64 {
    let shown = p.json(&format!("show {selector}"));
    shown["number"].as_u64().unwrap()
}

#[test]
fn a_turn_and_the_state_before_it_can_be_named() {
    let p = after(&["one", "two", "three"]).0;
    let cases = [
        ("@t2", 6),
        ("claude-aaaaaaaa@t3", 9),
        ("@t2^", 4),
        ("6^", 4),
        ("5^", 4),
        ("@t2^^", 3),
        ("last^", 7),
    ];
    for (selector, expected) in cases {
        assert_eq!(number(&p, selector), expected, "{selector}");
    }
    p.ok("restore @t2^");
    assert_eq!(p.read("src/b.txt"), "one");
    p.ok("restore @t3");
    assert_eq!(p.read("src/b.txt"), "three");

    has(&p.refused("show @t4"), "its turns run from 1 to 3");
    has(&p.refused("show @t0"), "there is no turn 0");
    has(&p.refused("show t2"), "'@t7'");
    has(&p.refused("show 1^"), "no checkpoint before");
}

#[test]
fn an_interrupted_turn_ends_before_the_next_one_changes_anything() {
    let agent = after(&["one"]);
    agent.prompt("again");
    agent.shell("touch a");
    agent.shell("touch b");
    agent.turn("again");
    let p = &agent.0;
    assert_eq!([number(p, "@t2^"), number(p, "@t2")], [4, 6]);
    assert_eq!(p.json("show @t3^")["turn"], 3);
    assert_eq!(p.json("history")[2]["checkpoint"], p.json("show @t3")["id"]);
    assert_eq!(p.ok("diff @t2 --name-status"), "A\ta\nA\tb\n");
    p.ok("revert @t2");
    assert!(!p.exists("a") && !p.exists("b"));
}

#[test]
fn reverting_a_turn_that_did_nothing_keeps_the_edits_before_it() {
    let agent = after(&["one"]);
    agent.0.write("mine", "");
    agent.prompt("interrupted");
    let p = &agent.0;
    assert_eq!(
        [number(p, "@t2^"), number(p, "@t2"), number(p, "@t2^^")],
        [4, 4, 3]
    );
    has(&p.ok("revert @t2"), "Nothing is left to revert of @t2");
    assert!(p.exists("mine"));
}

#[test]
fn a_conversation_that_is_saved_by_hand_has_turns_too() {
    let p = Project::new();
    p.save(chat(&["one"]));
    p.write("a", "").ok("create");
    p.save(chat(&["one", "two", "three"]));
    assert_eq!([number(&p, "@t1"), number(&p, "@t3")], [1, 3]);
    has(&p.refused("show @t2"), "no checkpoint at the end of turn 2");
}

#[test]
fn the_number_is_shown_wherever_a_turn_is() {
    let p = after(&["one", "two"]).0;
    assert_eq!(p.json("list")[0]["turn"], 2);
    assert_eq!(p.json("blame src/b.txt")[0]["turn"], 2);
    for line in [
        "list",
        "search two",
        "blame src/b.txt",
        "export",
        "status",
        "undo",
        "redo",
    ] {
        has(&p.ok(line), "turn 2");
    }
    has(&p.ok("show @t2"), "Turn:");
    let offered = p.ok("complete -- restore @t");
    assert_eq!(offered, "@t2\ttwo\n@t1\tone\n");
}

#[test]
fn restore_says_when_a_number_is_not_that_turn_and_how_to_get_before_one() {
    let p = after(&["one", "two", "three"]).0;
    let said = p.ok("restore 3");
    has(&said, "which is turn 1. For turn 3, write @t3.");
    has(&said, &format!("The state before it is {SESSION}@3^"));
    lacks(&p.ok("restore 6"), "@t6");
    lacks(&p.ok("restore @t3^"), "The state before it");
}

#[test]
fn going_back_says_that_an_open_agent_remembers() {
    let agent = after(&["one", "two"]);
    let p = &agent.0;
    lacks(&p.ok("undo --dry-run"), "remembers");
    let restart = format!("restore {SESSION}@4 --only conversation");
    has(&p.ok("undo"), &restart);
    for line in ["redo", "revert @t2", "restore @t2"] {
        has(&p.ok(line), "claude-code is still open, it remembers");
    }
    has(&p.ok(&restart), "claude --resume");

    agent.hook("SessionEnd");
    lacks(&p.ok("restore @t1"), "remembers");
}

#[test]
fn going_back_names_a_tool_that_may_be_running_and_is_not_refused() {
    let agent = after(&["one"]);
    let p = &agent.0;
    agent.prompt("two");
    agent.hook_with("PreToolUse", &json!({}));
    p.write("half-done", "");
    has(&p.ok("undo"), "tool Bash, started");
    assert!(!p.exists("half-done"));

    agent.turn("three");
    lacks(&p.ok("undo"), "tool Bash");
}

#[test]
fn a_turn_keeps_its_end_after_going_back() {
    for back in ["restore @t2^", "restore 5", "restore @t1", "undo"] {
        let p = after(&["one", "two"]).0;
        p.ok(back);
        assert_eq!([number(&p, "@t2^"), number(&p, "@t2")], [4, 6], "{back}");
        has(&p.refused("show @t3"), "from 1 to 2");
        p.ok("restore @t2");
        assert_eq!(p.read("src/b.txt"), "two");
    }
}

#[test]
fn a_turn_that_was_dropped_is_an_error() {
    for (dropped, turn) in [("1 2 3", 1), ("4 5 6", 2), ("5 6", 2)] {
        let p = after(&["one", "two", "three"]).0;
        for number in dropped.split(' ') {
            p.ok(&format!("delete {SESSION}@{number}"));
        }
        let left = p.ids("list --steps");
        for command in ["show", "restore", "revert", "delete"] {
            let said = p.refused(&format!("{command} @t{turn}"));
            has(&said, "was pruned or deleted");
        }
        assert_eq!(p.ids("list --steps"), left);
    }
}
