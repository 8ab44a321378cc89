//! What a person sees of the timeline: `list`, `sessions`, and `show` and `diff` with no checkpoint.

use serde_json::json;

use crate::own_changes::behind_remote;
use crate::support::*;

pub fn turn(agent: &StandInAgent, prompt: &str, script: &str) {
    agent.prompt(prompt);
    agent.shell(script);
    agent.answer();
}

#[track_caller]
fn line_with(text: &str, part: &str) -> String {
    has(text, part);
    let line = text.lines().find(|line| line.contains(part));
    line.unwrap().to_owned()
}

/// The tests' only wide characters are Japanese ones.
fn widest(text: &str) -> usize {
    let width = |c: char| if c >= '\u{3000}' { 2 } else { 1 };
    let widths = text.lines().map(|line| line.chars().map(width).sum());
    widths.max().unwrap()
}

#[test]
fn turns_have_marks_and_bookkeeping_has_no_row() {
    let agent = StandInAgent(behind_remote("").session(""));
    let p = &agent.0;
    turn(&agent, "Pulls", "git pull -q");
    turn(
        &agent,
        "Commits",
        "echo 1 >one; git add -A; git commit -qm one",
    );
    turn(&agent, "Branches", "git switch -qc side");
    turn(&agent, "Edits", "echo 2 >two");
    p.commit();
    turn(&agent, "Breaks", "echo 3 >three");
    p.ok("undo");
    agent.hook("SessionEnd");

    let listed = p.ok("list --session claude");
    has(&listed, "[pull] Pulls");
    has(&listed, "[commit] Commits");
    has(&listed, "[switch] Branches");
    has(&listed, "[commit] Between turns");
    has(&listed, "[undone] Breaks");
    lacks(&line_with(&listed, "Edits"), "[");
    assert_eq!(listed.lines().count(), 7, "{listed}");
    has(&p.ok("list --steps"), "End of the session");
    assert_eq!(p.json("list")[0]["kind"], "session_end");

    p.ok("redo");
    lacks(&p.ok("list"), "undone");
    p.ok("revert");
    has(&p.ok("list"), "[undone] Breaks");
}

#[test]
fn a_soft_reset_is_no_commit_and_a_commit_before_a_switch_is_one() {
    let agent = StandInAgent(Project::new().session(""));
    agent.0.write("a.txt", "2\n").commit();
    turn(&agent, "Resets", "git reset -q --soft HEAD~1");
    turn(
        &agent,
        "Leaves",
        "git switch -qc side; git commit -qm side; git switch -q main",
    );
    let listed = agent.0.ok("list");
    has(&listed, "[move] Resets");
    has(&listed, "[commit, switch] Leaves");
}

#[test]
fn the_only_copy_of_a_hand_edit_has_a_row() {
    let agent = StandInAgent(Project::new().session(""));
    agent.turn("one");
    agent.0.write("by-hand", "x\n");
    agent.hook("SessionEnd");
    let listed = agent.0.ok("list");
    has(&line_with(&listed, "Between turns"), "+1");
    has(&agent.0.ok("list -n 1"), "add '-n 4' to see more");
    lacks(&agent.0.ok("list -n 2"), "to see more");
}

#[test]
fn both_lists_fit_the_terminal() {
    let agent = StandInAgent(Project::new().session(""));
    let p = &agent.0;
    p.add_remote();
    p.git("switch -qc feature/a-branch-with-a-long-name");
    turn(&agent, &"日本語の題名".repeat(20), "seq 1000 >long");
    p.ok("push");
    p.session(&"n".repeat(64))
        .ok(&format!("create -m {}", "m".repeat(150)));
    for line in ["list", "list --steps", "sessions"] {
        let narrow = p.ok(line);
        assert!(widest(&narrow) <= 80, "{narrow}");
        has(&narrow, "日本");
        let wide = p.env("COLUMNS", "200").ok(line);
        assert!((150..=200).contains(&widest(&wide)), "{wide}");
    }
}

#[test]
fn a_session_has_its_first_prompt_and_the_size_of_its_own_change() {
    let agent = StandInAgent(behind_remote("").session(""));
    let p = &agent.0;
    p.ok("delete s");
    p.write("found", "before the session\n");
    turn(&agent, "First prompt", "git pull -q; seq 3 >one");
    p.write("by-hand", "x\n");
    turn(
        &agent,
        "Second",
        "git switch -qc side; seq 2 >two; git add two; git commit -qm two",
    );
    turn(&agent, "Third", "git switch -q main");
    let row = p.ok("sessions");
    for part in ["* claude-aaaaaaaa", "First prompt", "main", "+5", "running"] {
        has(&row, part);
    }
    p.git("worktree add -q ../other side");
    assert_eq!(p.at("other").json("sessions")[0]["running"], true);

    agent.hook("SessionEnd");
    let session = &p.json("sessions")[0];
    assert_eq!(session["running"], false);
    assert_eq!(session["title"], "First prompt");
    let size = json!({"files": 2, "insertions": 5, "deletions": 0});
    assert_eq!(session["changes"], size);
    p.ok("prune --keep 1");
    assert_eq!(p.json("sessions")[0]["title"], "First prompt");
}

#[test]
fn a_session_without_hooks_is_titled_by_its_conversation_or_its_first_message() {
    let p = Project::new();
    p.ok("create");
    p.ok("create -m 'Try a cache' --label cache");
    assert_eq!(p.json("sessions")[0]["title"], "Try a cache");
    p.save(chat(&["one", "two"]));
    assert_eq!(p.json("sessions")[0]["title"], "one");
}

#[test]
fn diff_and_show_go_to_the_last_turn_that_did_something() {
    let agent = StandInAgent(Project::new().session(""));
    let p = &agent.0;
    turn(&agent, "Writes", "echo written >one");
    turn(&agent, "Only talks", "true");
    p.write("by-hand", "x\n");
    agent.hook("SessionEnd");
    assert_eq!(p.ok("diff --name-only"), "one\n");
    has(&p.ok("show"), "    Writes");
    assert_eq!(p.json("show")["kind"], "session_end");
    has(&p.ok("show --conversation"), "Only talks");

    turn(&agent, "Tags", "git tag v1");
    has(&p.ok("show"), "    Tags");
    assert_eq!(p.ok("diff --name-only"), "one\n");

    agent.prompt("Is interrupted");
    agent.shell("echo 2 >two");
    agent.shell("echo 3 >three");
    agent.hook("SessionEnd");
    assert_eq!(p.ok("diff --name-only"), "three\ntwo\n");
    has(&p.ok("show"), "    Is interrupted");
}

#[test]
fn a_path_given_to_diff_gets_a_hint_about_diff() {
    let p = Project::new();
    p.ok("create");
    for line in ["diff a.txt", "diff 1 a.txt"] {
        has(&p.refused(line), "'git checkpoint diff -- a.txt'");
    }
    has(
        &p.at("project/src").refused("diff ../a.txt"),
        "diff -- ../a.txt",
    );
}

#[test]
fn short_help_lists_the_everyday_commands_and_other_tools_words_get_a_suggestion() {
    let p = Project::outside();
    let command = regex::Regex::new(r"(?m)^  [a-z-]+ +[A-Z]").unwrap();
    let short = p.ok("-h");
    let count = command
        .find_iter(short.split("Options:").next().unwrap())
        .count();
    assert!((10..=20).contains(&count), "{short}");
    lacks(&short, "bisect");
    has(&p.ok("help"), "\n  bisect ");
    has(&p.ok("complete -- bis"), "bisect\t");
    for (typed, ours) in [("log", "list"), ("init", "enable"), ("save", "create")] {
        has(&p.misused(typed), &format!("'{ours}'"));
    }
}

#[test]
fn undoing_a_reset_does_not_make_the_commits_that_it_dropped_the_sessions_own() {
    let agent = StandInAgent(Project::new().session(""));
    let p = &agent.0;
    p.write("human.txt", "by\nhand\n").commit();
    turn(&agent, "one", "echo b >b; git add b; git commit -qm b");
    let size = p.json("sessions")[0]["changes"].clone();
    turn(&agent, "wreck", "git reset -q --hard HEAD~2");
    for command in ["undo", "redo", "undo"] {
        p.ok(command);
    }
    assert_eq!(p.json("sessions")[0]["changes"], size);
    let plan = p.json("revert --session claude-aaaaaaaa --dry-run");
    assert_eq!(column(&plan["changes"], "path"), ["b"]);

    agent.hook("SessionEnd");
    p.session("other").ok("create");
    has(&p.ok("delete --merged --dry-run"), "claude-aaaaaaaa");
}

#[test]
fn an_idle_agent_that_quits_does_not_take_the_current_session() {
    let agent = StandInAgent(Project::new().session(""));
    let p = &agent.0;
    turn(&agent, "one", "echo 1 >one");
    p.session("other").ok("run -- touch two");
    agent.hook("SessionEnd");
    assert_eq!(p.json("status")["session"], "other");
    assert_eq!(column(&p.json("undo")["changes"], "path"), ["two"]);
}
