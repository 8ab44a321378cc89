//! `enable --sync`: each finished turn is pushed in the background, and `resume` fetches first.

use serde_json::{Value, json};

use crate::support::*;

fn syncing(options: &str) -> (StandInAgent, Project) {
    let p = Project::new().session("");
    let remote = p.add_remote();
    p.ok(&format!("enable --sync origin {options}"));
    (StandInAgent(p), remote)
}

fn unpushed(p: &Project) -> Value {
    p.json("status")["sync"]["unpushed"].clone()
}

fn wait_until_pushed(p: &Project) {
    eventually("the push", || unpushed(p) == json!([]));
}

fn wait_for_failure(p: &Project) -> String {
    eventually("the failure", || unpushed(p)[0]["error"].is_string());
    p.ok("status")
}

#[test]
fn one_command_takes_up_the_newest_work_on_the_other_machine() {
    let (agent, remote) = syncing("--encrypt");
    let p = &agent.0;
    let laptop = p.other_machine("laptop");
    laptop.ok("enable --encrypt --sync origin");
    laptop.session("older").ok("create");
    agent.turn("a walrus");
    agent.turn("a narwhal");
    wait_until_pushed(p);

    let mate = p.other_machine("mate").session("teammates");
    mate.git("config user.email mate@example.com");
    mate.ok("enable --encrypt");
    mate.write("theirs", "newer still").ok("create");
    mate.ok("push");

    has(&laptop.ok("resume"), "claude --resume");
    assert_eq!(laptop.read("src/b.txt"), "a narwhal");
    laptop.write("src/b.txt", "a beluga").ok("create");
    wait_until_pushed(&laptop);
    p.ok("resume");
    assert_eq!(p.read("src/b.txt"), "a beluga");
    assert!(!remote.stores("walrus") && !remote.stores("beluga"));
}

#[test]
fn a_hook_does_not_wait_and_a_turn_during_a_push_follows_it() {
    let (agent, remote) = syncing("");
    let p = &agent.0;
    let wait = "touch ../pushing; until [ -e ../go ] || [ ! -e .git ]; do sleep 0.05; done";
    p.script(".git/hooks/pre-push", wait);
    agent.turn("one");
    eventually("the first push", || p.exists("../pushing"));
    agent.turn("two");
    has(&p.ok("status"), "not pushed yet");
    assert_eq!(remote.git("for-each-ref refs/checkpoints/"), "");
    p.write("../go", "");
    wait_until_pushed(p);
    assert_eq!(
        remote.git("show refs/checkpoints/claude-aaaaaaaa:src/b.txt"),
        "two"
    );
}

#[test]
fn a_refusal_stands_and_the_user_hears_of_it_once() {
    let (agent, remote) = syncing("");
    let p = &agent.0;
    p.write("unpushed", "commit").commit();
    agent.turn("one");
    has(&wait_for_failure(p), "--with-commits");
    assert_eq!(p.run("doctor").code, 1);
    let prompt = json!({"prompt": "two"});
    has(
        &agent.hook_with("UserPromptSubmit", &prompt),
        "have not reached origin",
    );
    lacks(
        &agent.hook_with("UserPromptSubmit", &prompt),
        "have not reached",
    );
    assert_eq!(remote.git("for-each-ref refs/checkpoints/"), "");

    p.git("push -q");
    agent.turn("three");
    wait_until_pushed(p);
}

#[test]
fn it_catches_up_when_the_remote_is_back() {
    let (agent, remote) = syncing("--encrypt");
    let p = &agent.0;
    let away = p.root.join("away");
    std::fs::rename(&remote.dir, &away).unwrap();
    agent.turn("one");
    has(&wait_for_failure(p), "cannot reach");
    has(&p.run("resume").ok().err, "origin may have newer work");
    std::fs::rename(&away, &remote.dir).unwrap();
    wait_until_pushed(p);
    p.ok("doctor");
}

#[test]
fn nothing_that_it_starts_can_prompt() {
    let (agent, _) = syncing("");
    let p = &agent.0;
    let report = "echo \"$GIT_TERMINAL_PROMPT,$GIT_ASKPASS,$SSH_ASKPASS_REQUIRE\" >../environment";
    p.script(".git/hooks/pre-push", report);
    StandInAgent(p.env("GIT_ASKPASS", "a-window")).turn("one");
    wait_until_pushed(p);
    assert_eq!(p.read("../environment"), "0,,never\n");
}

#[test]
fn a_session_that_came_encrypted_is_not_synced_as_plain_text() {
    let (agent, remote) = syncing("--encrypt");
    let p = &agent.0;
    agent.turn("a walrus");
    wait_until_pushed(p);
    p.ok("disable --encrypt");
    agent.turn("a narwhal");
    has(&wait_for_failure(p), "as plain text");
    assert!(!remote.stores("narwhal"));
}

#[test]
fn it_works_from_another_worktree_and_stops_when_disabled() {
    let (agent, remote) = syncing("");
    let p = &agent.0;
    p.git("worktree add -q ../beside");
    let beside = p.at("beside").session("beside");
    beside.ok("run -- touch new");
    wait_until_pushed(&beside);
    assert_eq!(remote.git("show refs/checkpoints/beside:new"), "");

    has(&p.refused("enable --sync nowhere"), "no remote 'nowhere'");
    p.ok("disable --sync");
    agent.turn("one");
    assert!(!p.exists(".git/checkpoint/sync/queue/s-claude-aaaaaaaa.requested"));
    assert_eq!(p.json("status")["sync"], Value::Null);
    lacks(&remote.git("for-each-ref"), "claude");
}

#[test]
fn a_session_that_was_deleted_at_the_remote_stays_deleted() {
    let (agent, remote) = syncing("");
    let p = &agent.0;
    agent.turn("one");
    wait_until_pushed(p);
    // Switching encryption on is no deletion.
    p.ok("enable --encrypt");
    agent.turn("two");
    wait_until_pushed(p);
    p.ok("delete claude-aaaaaaaa --remote origin");
    agent.turn("three");
    has(&wait_for_failure(p), "no longer lists it");
    assert_eq!(remote.git("for-each-ref").lines().count(), 1);
    p.ok("push");
    agent.turn("four");
    wait_until_pushed(p);
}

#[test]
fn the_user_hears_when_a_background_push_changes_the_readers() {
    let (agent, _) = syncing("--encrypt");
    let p = &agent.0;
    agent.turn("one");
    wait_until_pushed(p);
    let enabled = p.clone_as("mate").json("enable --encrypt");
    let recipient = enabled["recipient"].as_str().unwrap();
    p.git(&format!("config checkpoint.recipient {recipient}"));
    agent.turn("two");
    eventually("the message", || {
        let shown = agent.hook_with("UserPromptSubmit", &json!({"prompt": "three"}));
        shown.contains(&format!("{recipient} can now read all of this session"))
    });
}
