//! How far one undo goes, and what it says of the user's own edits.

use super::scene::*;
use crate::support::*;

#[test]
fn several_turns_go_at_once_and_one_redo_brings_them_back() {
    let p = busy(Project::new());
    turn(&p, "echo 1 >draft.txt");
    let before = (state(&p), p.files());
    turn(&p, "git add -A; git commit -qm two");
    turn(&p, "git branch -qD side; rm .env");
    p.write("draft.txt", "unsaved");
    let after = (state(&p), p.files());

    has(&p.refused("undo 5"), "only 4 steps");
    p.misused("undo 0");
    p.ok("undo 3");
    assert_eq!((state(&p), p.files()), before);
    p.ok("redo");
    assert_eq!((state(&p), p.files()), after);
}

#[test]
fn tool_calls_go_back_and_forth_one_by_one() {
    let p = busy(Project::new());
    let agent = StandInAgent(p.clone());
    agent.prompt("Tidy up");
    let mut states = vec![(state(&p), p.files())];
    for script in [
        "git branch -qD side",
        "git add -A; git commit -qm work",
        "rm .env; echo x >x",
    ] {
        tool(&p, script);
        states.push((state(&p), p.files()));
    }
    agent.answer();

    for expected in states[..3].iter().rev() {
        p.ok("undo --steps");
        assert_eq!((state(&p), p.files()), *expected);
    }
    for expected in &states[1..] {
        p.ok("redo --steps");
        assert_eq!((state(&p), p.files()), *expected);
    }
    p.ok("undo");
    for expected in &states[1..] {
        p.ok("redo --steps");
        assert_eq!((state(&p), p.files()), *expected);
    }
}

#[test]
fn after_esc_one_undo_takes_back_the_whole_turn() {
    for last_tool in [RAMPAGE, "git branch -qD side"] {
        let p = busy(Project::new());
        let before = (state(&p), p.files());
        let agent = StandInAgent(p.clone());
        agent.prompt("Tidy up");
        tool(&p, "git branch theirs; echo x >x");
        agent.hook("PreToolUse");
        p.sh(last_tool);
        let after = (state(&p), p.files());

        for (command, expected) in [("undo", &before), ("redo", &after), ("undo", &before)] {
            lacks(&p.ok(command), "your own edits");
            assert_eq!(
                (state(&p), p.files()),
                *expected,
                "{command} of {last_tool}"
            );
        }
    }
}

#[test]
fn undo_says_when_the_edits_are_the_users() {
    let p = Project::new();
    p.ok("create");
    p.write("mine", "1");
    lacks(&p.ok("undo"), "your own edits");

    let agent = StandInAgent(p.clone());
    agent.prompt("Work");
    tool(&p, "echo x >theirs");
    p.write("mine", "during");
    tool(&p, "echo y >theirs");
    agent.answer();
    p.write("mine", "after");

    let said = p.ok("undo");
    has(&said, "your own edits, not the agent's");
    has(&said, "git checkpoint revert");
    assert_eq!(p.json("undo")["your_edits"], "too");
}
