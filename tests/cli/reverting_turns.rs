//! Taking out an agent's turns, and keeping the user's edits.

use git_checkpoint::{Checkpoints, Revert};
use serde_json::json;

use crate::api::with_scratch_home;
use crate::own_changes::behind_remote;
use crate::support::*;

fn agent() -> StandInAgent {
    StandInAgent(Project::new().session(""))
}

#[test]
fn each_revert_with_no_id_takes_out_one_more_turn() {
    let agent = agent();
    let p = &agent.0;
    agent.turn("one");
    agent.turn("two");
    agent.prompt("A question");
    agent.answer();
    p.write("a.txt", "mine\n");

    assert_eq!(p.json("revert --dry-run")["turn_summary"], "two");
    p.ok("revert");
    assert_eq!(p.read("src/b.txt"), "one");
    p.ok("undo");
    p.ok("revert");
    assert_eq!(p.read("src/b.txt"), "one");
    p.ok("revert");
    assert_eq!(p.read("src/b.txt"), "b\n");
    assert!(p.refused("revert").contains("no turn"));
    assert_eq!(p.read("a.txt"), "mine\n");
}

#[test]
fn a_turn_that_was_undone_is_passed_over_and_one_that_never_ended_is_not() {
    let agent = agent();
    let p = &agent.0;
    agent.prompt("Interrupted");
    for name in ["x", "y"] {
        p.write(name, name);
        agent.hook("PostToolUse");
    }
    agent.turn("two");
    p.ok("undo");
    assert_eq!(column(&p.json("revert")["changes"], "path"), ["x", "y"]);
}

/// A turn that changes lines 1 and 5 of `long` and adds `written`. Meanwhile the user changes line 9 and two files.
fn turn_with_edits_by_the_user() -> StandInAgent {
    let agent = agent();
    let p = &agent.0;
    let edit = |from: &str, to: &str| format!("sed s/{from}/{to}/ long >next; mv next long");
    p.sh("seq 1 9 >long");
    agent.prompt("Work");
    agent.shell(&edit("1", "one"));
    p.sh(&edit("9", "nine"));
    p.write("between", "mine\n");
    agent.shell(&edit("5", "five"));
    let call = json!({"tool_name": "Write", "tool_input": {"file_path": p.dir.join("written")}});
    agent.hook_with("PreToolUse", &call);
    p.write("written", "agent\n").write("during", "mine\n");
    agent.hook_with("PostToolUse", &call);
    agent.answer();
    agent
}

#[test]
fn the_users_edits_during_a_turn_are_neither_counted_nor_reverted() {
    for revert in ["revert", "revert last"] {
        let agent = turn_with_edits_by_the_user();
        let p = &agent.0;
        let counts = json!({"files": 2, "insertions": 3, "deletions": 2});
        assert_eq!(p.json("list")[0]["changes"], counts);
        let shown = p.json("show");
        assert_eq!(shown["files_changed"], json!(["long", "written"]));
        assert_eq!(
            shown["edited_by_user"],
            json!(["between", "during", "long"])
        );
        assert!(!p.ok("diff").contains("+nine"));
        assert_eq!(p.json("blame long")[8]["origin"], "user");
        assert_eq!(p.json("blame during")[0]["prompt"], json!(null));

        p.ok(revert);
        assert_eq!(p.read("long"), "1\n2\n3\n4\n5\n6\n7\n8\nnine\n");
        assert!(p.exists("between") && p.exists("during") && !p.exists("written"));
    }
}

#[test]
fn the_users_files_stay_theirs_when_the_steps_of_a_turn_are_dropped() {
    let agent = turn_with_edits_by_the_user();
    let p = &agent.0;
    let steps = p.ids("list --steps");
    for id in &steps[1..steps.len() - 1] {
        p.ok(&format!("delete {id}"));
    }
    assert_eq!(p.json("show")["files_changed"], json!(["long", "written"]));
    p.ok("revert");
    assert!(p.exists("between") && p.exists("during") && !p.exists("written"));
}

#[test]
fn two_agents_whose_tools_overlap_are_both_named() {
    let agent = agent();
    let p = &agent.0;
    let other = json!({"session_id": "bbbbbbbb-1", "prompt": "Other"});
    agent.hook_with("UserPromptSubmit", &other);
    agent.prompt("Work");
    agent.hook_with("PreToolUse", &other);
    agent.shell("echo either >new");
    agent.answer();

    let row = &p.json("list")[0];
    let ours = row["session"].as_str().unwrap();
    let theirs = row["overlaps"][0]["session"].as_str().unwrap();
    let both = format!("{ours} and {theirs}");
    assert!(p.ok("list").contains("[overlap]"));
    assert!(p.ok("show").contains(&both));
    for command in ["diff", "revert"] {
        assert!(p.run(command).ok().err.contains(&both), "{command}");
    }
}

#[test]
fn the_number_of_an_interrupted_turn_stands_for_all_of_it() {
    let agent = agent();
    let p = &agent.0;
    agent.prompt("Interrupted");
    agent.shell("echo x >x");
    agent.shell("echo y >y");
    agent.turn("two");
    assert_eq!(p.json("show @t1")["files_changed"], json!(["x", "y"]));
    assert_eq!(column(&p.json("diff @t1")["files"], "path"), ["x", "y"]);
    assert_eq!(column(&p.json("revert @t1")["changes"], "path"), ["x", "y"]);

    p.write("mine", "mine\n");
    agent.prompt("Interrupted at once");
    assert_eq!(p.ok("diff @t3"), "");
}

#[test]
fn the_unsaved_work_of_an_interrupted_tool_is_part_of_the_last_turn() {
    let agent = agent();
    let p = &agent.0;
    agent.turn("one");
    agent.prompt("Interrupted");
    let call = json!({"tool_name": "Write", "tool_input": {"file_path": p.dir.join("written")}});
    agent.hook_with("PreToolUse", &call);
    p.write("written", "agent\n").write("during", "mine\n");
    for revert in ["revert --dry-run", "revert"] {
        assert_eq!(column(&p.json(revert)["changes"], "path"), ["written"]);
    }
    assert_eq!(column(&p.json("revert")["changes"], "path"), ["src/b.txt"]);
    assert!(p.exists("during"));
}

#[test]
fn the_command_under_run_is_a_turn() {
    let p = Project::new();
    p.ok("run -- touch one");
    p.write("mine", "mine\n");
    p.ok("run -- touch two");
    for path in ["two", "one"] {
        assert_eq!(column(&p.json("revert")["changes"], "path"), [path]);
    }
}

#[test]
fn the_library_reverts_the_last_turn() {
    with_scratch_home(|| {
        let agent = agent();
        agent.turn("one");
        agent.turn("two");
        let checkpoints = Checkpoints::open(&agent.0.dir).unwrap();
        let session = agent.0.json("show")["session"].as_str().unwrap().to_owned();
        checkpoints
            .session(&session)
            .revert(Revert::last_turn())
            .unwrap();
        assert_eq!(agent.0.read("src/b.txt"), "one");
    });
}

/// A whole turn of one shell command.
fn shell_turn(agent: &StandInAgent, script: &str) {
    agent.prompt(script);
    agent.shell(script);
    agent.answer();
}

#[test]
fn a_change_to_gits_state_is_marked_and_revert_says_that_it_stays() {
    let agent = agent();
    let p = &agent.0;
    shell_turn(&agent, "touch x");
    shell_turn(&agent, "touch y; git tag v1");
    shell_turn(&agent, "git tag -d v1");
    // The mark of turn 3 must outlast the step of its tool.
    p.ok(&format!("delete {}", p.ids("list --steps")[1]));
    for (turn, is_marked) in [(1, false), (2, true), (3, true)] {
        let show = format!("show @t{turn}");
        assert_eq!(
            p.json("list")[3 - turn]["changes_git_state"] == true,
            is_marked
        );
        assert_eq!(p.json(&show)["changes_git_state"] == true, is_marked);
        assert_eq!(p.ok(&show).contains("git's state"), is_marked);
    }
    assert_eq!(p.ok("list").matches("] ").count(), 2);

    has(&p.run("revert @t3").ok().err, "turn 3 changed git's state");
    let said = p.run("revert").ok().err;
    has(&said, "turn 3 changed git's state");
    has(&said, "turn 2 changed git's state");
    assert!(p.exists("x") && !p.exists("y"));
}

#[test]
fn after_a_pull_undo_points_to_revert_and_nothing_calls_it_an_edit() {
    let agent = StandInAgent(behind_remote("").session(""));
    let p = &agent.0;
    shell_turn(&agent, "touch x");
    p.sh("git pull -q; echo mine >>long");
    assert_eq!(p.json("status")["files_from_git"], json!(["theirs"]));
    has(&p.ok("status"), "(git pull):");
    let origins = column(&p.json("blame long -L 8,10"), "origin");
    assert_eq!(origins, ["before_session", "git", "unsaved"]);

    let said = p.refused("undo");
    let (before_force, _) = said.split_once("--force").unwrap();
    has(before_force, "git checkpoint revert");
    assert_eq!(p.json("undo 2 --force --dry-run")["your_edits"], "git_too");
    has(&p.ok("undo --force"), "took back what git brought in");
}

#[test]
fn a_line_keeps_its_turn_after_a_switch_back_that_is_not_saved_yet() {
    let agent = agent();
    let p = &agent.0;
    shell_turn(
        &agent,
        "git switch -qc side; echo x >x; git add x; git commit -qm x",
    );
    p.git("switch -q main");
    agent.turn("two");
    p.git("switch -q side");
    assert_eq!(p.json("blame x")[0]["turn"], 1);
}
