//! What `resume` prints, and where `--branch` and `--worktree` put the work.

use crate::support::*;

/// A session `s` with a draft on the branch `feature`, and a teammate's clone that is on `main`.
fn on_feature() -> (Project, Project) {
    let p = Project::new();
    p.add_remote();
    p.git("switch -qc feature");
    p.write("feature", "begun").commit();
    p.git("push -q origin feature");
    p.write("draft", "first").ok("create");
    p.write("draft", "second").ok("create");
    p.ok("push");
    let mate = p.clone_as("mate");
    (p, mate)
}

fn branches(p: &Project) -> String {
    p.git("for-each-ref refs/heads")
}

fn with_two_turns() -> Project {
    let p = Project::new().session("");
    p.ok("enable --agent claude-code --agent gemini-cli");
    let agent = StandInAgent(p.clone());
    agent.turn("one");
    agent.turn("two");
    p.ok("task write --task 'walk the walrus'");
    p
}

#[test]
fn the_text_ends_with_the_command_and_only_the_json_has_the_briefing() {
    let p = with_two_turns();
    let text = p.ok("resume");
    has(text.lines().last().unwrap(), "claude --resume ");
    lacks(&text, "Task (");
    let briefing = p.json("resume")["briefing"].clone();
    has(briefing.as_str().unwrap(), "walk the walrus");
}

#[test]
fn the_works_branch_is_made_if_it_is_not_here() {
    for option in ["--branch=feature", "--branch feature"] {
        let (p, mate) = on_feature();
        let resumed = mate.json(&format!("resume origin/s {option}"));
        assert_eq!(resumed["base_differs"], false);
        assert_eq!(mate.git("branch --show-current"), "feature");
        assert_eq!(mate.git("status --porcelain"), "?? draft");
        assert_eq!(mate.files(), p.files());
    }
}

/// Runs the command that `text` has after `lead`.
fn paste(p: &Project, text: &str, lead: &str) {
    has(text, lead);
    p.sh(text.split_once(lead).unwrap().1.lines().next().unwrap());
}

#[test]
fn the_printed_commands_lead_to_the_branches_too() {
    let (_, mate) = on_feature();
    mate.write("mine", "unsaved");
    let text = mate.ok("resume origin/s@1 --branch=try");
    paste(&mate, &text, "To return to what was here: ");
    assert_eq!(mate.git("branch --show-current"), "main");
    assert_eq!(mate.git("status --porcelain"), "?? mine");

    paste(&mate, &mate.ok("resume s@2"), "To work on its branch: ");
    assert_eq!(mate.git("branch --show-current"), "feature");
}

#[test]
fn an_undo_of_a_resume_warns_only_of_what_was_staged_and_only_if_it_goes_ahead() {
    for script in ["echo edit >>a.txt", "echo edit >>a.txt; git add a.txt"] {
        let p = with_two_turns();
        p.commit().sh(script);
        p.ok("resume @t1 --branch=try");
        let refusal = p.refused("undo");
        lacks(&refusal, "staged");
        has(&refusal, " --branch=main' returns");
        let warns = p.run("undo --force").ok().err.contains("not staged again");
        assert_eq!(warns, script.contains("git add"));
    }
}

#[test]
fn without_a_name_the_branch_is_a_new_one_of_our_own() {
    let (_, mate) = on_feature();
    mate.ok("resume origin/s@1 --branch");
    assert_eq!(mate.git("branch --show-current"), "checkpoint/s-1");
}

#[test]
fn the_works_branch_is_used_if_it_is_here_and_outlives_an_undo() {
    for arguments in ["s --branch feature", "s@1 --branch=feature"] {
        let (_, mate) = on_feature();
        mate.git("branch -q feature origin/feature");
        let before = branches(&mate);
        mate.write("mine", "unsaved");
        let resumed = mate.json(&format!("resume origin/{arguments}"));
        assert_eq!(mate.git("branch --show-current"), "feature");
        assert_eq!(mate.git("status --porcelain"), "?? draft");

        mate.ok("undo --force");
        assert_eq!(branches(&mate), before);
        mate.ok(&format!("resume {arguments}"));
        let return_to = resumed["return_to"].as_str().unwrap();
        mate.ok(&format!("resume {return_to} --branch=main"));
        assert_eq!(mate.git("branch --show-current"), "main");
        assert_eq!(mate.git("status --porcelain"), "?? mine");
    }
}

#[test]
fn a_branch_that_has_moved_is_never_moved_back() {
    let (p, _) = on_feature();
    p.write("later", "l").commit();
    let tip = p.git("rev-parse feature");
    for _ in 0..2 {
        p.ok("resume s@1 --branch");
        assert_eq!(p.git("branch --show-current"), "checkpoint/s-1");
    }
    assert_eq!(p.json("resume s@1 --branch=feature")["base_differs"], true);
    assert_eq!(p.git("branch --show-current"), "feature");
    assert_eq!(p.git("rev-parse feature"), tip);
    has(&p.refused("resume s@1 --branch=main"), "already exists");
}

#[test]
fn staged_content_and_other_worktrees_stop_a_switch_to_the_works_branch() {
    let (_, mate) = on_feature();
    mate.git("branch -q feature origin/feature");
    mate.write("a.txt", "staged").git("add a.txt");
    let before = mate.write("a.txt", "later").files();
    has(&mate.refused("resume s --branch=feature"), "staged content");
    mate.git("reset -q");
    mate.git("worktree add -q ../busy feature");
    has(&mate.refused("resume s --branch=feature"), "in use");
    assert_eq!(mate.files(), before);
    assert_eq!(mate.git("branch --show-current"), "main");
}

#[test]
fn a_new_worktree_leaves_the_present_one_and_its_session_alone() {
    let p = with_two_turns();
    p.write("staged", "s").git("add staged");
    let session = "rev-parse refs/checkpoints/claude-aaaaaaaa";
    let before = (p.files(), p.git_state(), p.git(session));

    let resumed = p
        .at("project/src")
        .json("resume @t1 --worktree '../../second try'");
    assert_eq!((p.files(), p.git_state(), p.git(session)), before);
    assert_eq!(p.json("show")["session"], "claude-aaaaaaaa");

    let there = p.at("second try");
    assert_eq!(there.read("src/b.txt"), "one");
    assert!(!there.exists("staged"));
    assert_eq!(there.json("show")["session"], resumed["session"]);
    has(resumed["fork_of"].as_str().unwrap(), "claude-aaaaaaaa@");
    has(&there.read(".gemini/settings.json"), "git-checkpoint");
    has(&there.read(".mcp.json"), "git-checkpoint");

    let command = resumed["command"].as_str().unwrap();
    let started_in = p.sh(&format!("claude() {{ pwd; }}; {command}"));
    assert!(started_in.trim().ends_with("/second try"), "{started_in}");
    let copy = p.read(resumed["transcript"].as_str().unwrap());
    has(&copy, "one");
    lacks(&copy, "\"two\"");
}

#[test]
fn a_fetched_session_is_taken_up_in_the_new_worktree_under_its_own_name() {
    let (p, mate) = on_feature();
    let before = mate.write("mine", "unsaved").files();
    mate.ok("resume origin/s --worktree ../beside --branch=feature");
    assert_eq!(mate.files(), before);
    let there = mate.at("beside");
    assert_eq!(there.read("draft"), p.read("draft"));
    assert_eq!(there.git("branch --show-current"), "feature");
    there.write("draft", "third").ok("create");
    assert_eq!(there.json("push")["sessions"][0]["checkpoints"][0], "s@3");
}

#[test]
fn a_refused_resume_leaves_no_worktree() {
    let (p, _) = on_feature();
    has(&p.refused("resume s --worktree src"), "already exists");
    has(
        &p.refused("resume s --worktree ../w --branch=feature"),
        "in use",
    );
    p.refused("resume nothing --worktree ../w");
    assert!(!p.exists("../w"));
    assert_eq!(p.git("worktree list").lines().count(), 1);
    assert_eq!(p.git("for-each-ref refs/checkpoints").lines().count(), 1);
}

#[test]
fn a_change_of_agent_keeps_the_edits_since_the_last_turn() {
    let p = with_two_turns();
    let before = p.write("mine", "unsaved").files();
    has(&p.ok("resume --agent gemini-cli"), "gemini");
    assert_eq!(p.files(), before);
    assert_eq!(column(&p.json("sessions"), "name"), ["claude-aaaaaaaa"]);
}

#[test]
fn an_agent_that_resumes_after_an_undo_is_told_of_it() {
    let p = with_two_turns();
    p.ok("task clear");
    let agent = StandInAgent(p.clone());
    agent.turn("three");
    p.ok("undo");
    agent.hook("SessionEnd");
    let resumed = p.json("resume");
    has(&p.read(resumed["transcript"].as_str().unwrap()), "three");
    let in_copy = serde_json::json!({
        "session_id": resumed["native_session_id"],
        "transcript_path": resumed["transcript"],
        "prompt": "four",
    });
    has(
        &agent.hook_with("UserPromptSubmit", &in_copy),
        "restored or undone files",
    );
}
