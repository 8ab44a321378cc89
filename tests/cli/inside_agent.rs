//! Going back from inside an agent, as the skill has it do.

use serde_json::json;

use crate::support::*;

/// A turn in which the agent runs `command`. Returns what the user is shown after the tool.
fn ask(agent: &StandInAgent, command: &str) -> String {
    agent.prompt("/checkpoint");
    agent.hook("PreToolUse");
    agent.0.sh(command);
    let shown = agent.hook_with("PostToolUse", &json!({}));
    agent.answer();
    shown
}

const UNDO: &str = "git checkpoint undo --previous-turn";
const REDO: &str = "git checkpoint redo --previous-turn";

#[test]
fn each_request_goes_one_turn_further_back_with_gits_state() {
    let agent = StandInAgent(Project::new().session(""));
    let p = &agent.0;
    let start = p.git("rev-parse HEAD");
    agent.turn("one");
    agent.prompt("commit");
    agent.shell("echo two >a.txt && git commit -qam two");
    agent.answer();
    ask(&agent, "true");

    has(&ask(&agent, UNDO), "Took back turn 2 (commit): a.txt; ");
    assert_eq!(
        [p.git("rev-parse HEAD"), p.git("status --porcelain")],
        [&start, " M src/b.txt"]
    );
    has(&ask(&agent, UNDO), "Took back turn 1 (one): src/b.txt");
    assert_eq!(p.git("status --porcelain"), "");
    has(&p.refused("undo --previous-turn"), "no earlier turn");

    has(&ask(&agent, REDO), "Brought back");
    ask(&agent, REDO);
    assert_eq!(p.git("log -1 --format=%s"), "two");
    assert_eq!(
        agent.hook_with("UserPromptSubmit", &json!({"prompt": "next"})),
        ""
    );
}

#[test]
fn the_users_edits_and_the_work_of_the_turn_that_asks_stay() {
    let agent = StandInAgent(Project::new().session(""));
    let p = &agent.0;
    agent.turn("one");
    agent.turn("two");
    p.write("a.txt", "mine\n");
    agent.prompt("take that back");
    agent.shell("echo note >note");
    agent.hook("PreToolUse");
    let files = p.files();
    assert_eq!(
        p.call_tool("checkpoint_undo", json!({"dry_run": true}))["dry_run"],
        true
    );
    assert_eq!(p.files(), files);

    let contents = || ["a.txt", "note", "src/b.txt"].map(|path| p.read(path));
    p.call_tool("checkpoint_undo", json!({}));
    assert_eq!(contents(), ["mine\n", "note\n", "one"]);
    p.call_tool("checkpoint_redo", json!({}));
    assert_eq!(p.files(), files);
    p.call_tool("checkpoint_undo", json!({}));
    p.call_tool("checkpoint_undo", json!({}));
    assert_eq!(contents(), ["mine\n", "note\n", "b\n"]);
}

#[test]
fn a_turn_that_changed_only_gits_state_is_not_passed_over() {
    let agent = StandInAgent(Project::new().session(""));
    let p = &agent.0;
    p.git("branch precious");
    agent.turn("one");
    agent.prompt("tidy");
    agent.shell("git branch -qD precious");
    agent.answer();
    p.write("a.txt", "mine\n");
    has(
        &p.refused("undo --previous-turn"),
        "git checkpoint restore --git",
    );
    assert_eq!(p.read("src/b.txt"), "one");
}
