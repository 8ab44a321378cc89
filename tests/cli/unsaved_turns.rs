//! When turns go unsaved, the user hears of it: in the agent, from `status` and from `doctor`.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::*;

fn enabled() -> StandInAgent {
    let p = Project::new().session("");
    p.ok("enable --agent claude-code");
    StandInAgent(p)
}

/// `status` must say it first, and `doctor` must fail. Returns what `doctor` says.
#[track_caller]
fn complaint(p: &Project, agent: &str) -> String {
    let status = p.ok("status");
    assert!(
        status.starts_with(&format!("The turns of {agent} are not being saved")),
        "{status}"
    );
    let doctor = p.run("doctor");
    assert_eq!(doctor.code, 1, "{}", doctor.out);
    doctor.out
}

/// What the hooks of one turn with two tools show the user.
fn shown_in_a_turn(agent: &StandInAgent) -> String {
    let events = [
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "PreToolUse",
        "PostToolUse",
        "Stop",
    ];
    events
        .map(|event| agent.hook_with(event, &json!({"prompt": "go"})))
        .concat()
}

#[test]
fn a_failure_is_shown_once_until_a_turn_has_been_saved_again() {
    let agent = enabled();
    let p = &agent.0;
    for _ in 0..2 {
        p.git("config checkpoint.secretPattern (");
        let shown = shown_in_a_turn(&agent) + &shown_in_a_turn(&agent);
        assert_eq!(
            shown.matches("turns are not being saved").count(),
            1,
            "{shown}"
        );
        has(&shown, "checkpoint.secretPattern");
        p.git("config --unset checkpoint.secretPattern");
        agent.hook("SessionStart");
        has(&complaint(p, "claude-code"), "git config --show-origin");
        assert_eq!(shown_in_a_turn(&agent), "");
        p.ok("doctor");
    }
}

#[test]
fn a_repository_that_cannot_be_opened_is_reported_in_the_agent() {
    let agent = enabled();
    agent
        .0
        .sh("git config core.repositoryFormatVersion 1 && git config extensions.future true");
    let shown = shown_in_a_turn(&agent);
    assert_eq!(shown.matches("extension 'future'").count(), 1, "{shown}");
}

#[test]
fn hooks_that_a_turn_deletes_are_put_back_and_those_that_the_user_deletes_are_missed() {
    let agent = enabled();
    let p = &agent.0;
    p.ok("enable --agent codex");
    let installed = p.files();
    for script in [
        "git clean -qfdx",
        "echo {} >.codex/hooks.json",
        "rm -r .claude/skills",
    ] {
        agent.prompt("tidy");
        agent.shell(script);
        agent.answer();
        assert_eq!(
            p.files().keys().collect::<Vec<_>>(),
            installed.keys().collect::<Vec<_>>()
        );
        assert_eq!(p.git("status --porcelain"), "");
        p.ok("doctor");
    }
    lacks(&p.ok("list --steps"), "Your edits");

    p.remove(".codex");
    agent.turn("next");
    has(
        &complaint(p, "codex"),
        "git checkpoint enable --global --agent codex",
    );
    p.ok("disable --agent codex");
    p.ok("doctor");
}

#[test]
fn nothing_is_put_back_in_the_way_of_git_or_against_the_users_word() {
    let agent = enabled();
    let p = &agent.0;
    agent.prompt("try");
    agent.shell("git stash -q --all");
    agent.shell("git stash pop -q");
    agent.shell("git stash -q --all");
    agent.answer();
    assert!(p.exists(".claude/settings.local.json"));

    agent.prompt("switch it off");
    agent.shell("git checkpoint disable");
    agent.answer();
    assert!(!p.exists(".claude"));
}

#[test]
fn a_new_worktree_without_hooks_is_a_fault_until_they_are_global() {
    let agent = enabled();
    let p = &agent.0;
    p.git("worktree add -q ../second");
    let second = p.at("second");
    second.ok("doctor");
    p.ok("enable --agent codex");
    has(&complaint(&second, "codex"), "this worktree has no hooks");
    second.ok("enable --global --agent codex");
    second.ok("doctor");
    p.remove("../home/.codex/hooks.json");
    has(&complaint(&second, "codex"), "gone from your settings");
}

#[test]
fn resume_in_a_clone_without_hooks_says_so() {
    let agent = enabled();
    agent.0.add_remote();
    agent.turn("first");
    agent.0.ok("push");
    let clone = agent.0.clone_as("clone");
    clone.script("../bin/claude", "true");
    has(
        &clone.run("resume").ok().err,
        "git checkpoint enable --global --agent claude-code",
    );
    complaint(&clone, "claude-code");
    clone.ok("enable --global --agent claude-code");
    clone.ok("doctor");
    assert_eq!(clone.run("resume").ok().err, "");
}

#[test]
fn a_setting_that_switches_all_hooks_off_is_named() {
    let agent = enabled();
    agent.0.write(
        "../home/.claude/settings.json",
        r#"{"disableAllHooks": true}"#,
    );
    has(&complaint(&agent.0, "claude-code"), "disableAllHooks");
    has(&agent.0.ok("enable --agent claude-code"), "disableAllHooks");
}

/// Puts `text` where Claude Code keeps the transcript of session `id`, as if it had been written a minute from now.
fn keep_transcript(p: &Project, id: &str, text: &str) {
    let slug = p
        .dir
        .to_str()
        .unwrap()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let path = p.home.join(format!(".claude/projects/{slug}/{id}.jsonl"));
    p.write(&path, text);
    let later = SystemTime::now() + Duration::from_secs(60);
    File::open(path).unwrap().set_modified(later).unwrap();
}

#[test]
fn a_turn_in_a_transcript_that_no_hook_has_seen_is_a_fault_and_other_writes_are_not() {
    let agent = enabled();
    let p = &agent.0;
    agent.turn("first");
    let record = |role: &str, directory: &str| {
        let message = json!({"role": role, "content": "more"});
        format!(
            "{}\n",
            json!({"type": role, "sessionId": "x", "cwd": p.root.join(directory), "message": message})
        )
    };
    let turn_in = |directory| record("user", directory) + &record("assistant", directory);
    let seen = p.read("../transcript.jsonl");

    keep_transcript(
        p,
        "aaaaaaaa-1",
        &format!("{seen}{{\"type\":\"cost-state\"}}\n"),
    );
    keep_transcript(p, "other", &turn_in("project-two"));
    p.ok("doctor");
    // The hook has seen this prompt, and the turn is still going on.
    agent.hook_with("UserPromptSubmit", &json!({"prompt": "more"}));
    keep_transcript(p, "aaaaaaaa-1", &(seen.clone() + &turn_in("project")));
    p.ok("doctor");

    keep_transcript(
        p,
        "aaaaaaaa-1",
        &(seen.clone() + &turn_in("project").repeat(2)),
    );
    has(&complaint(p, "claude-code"), "since its last hook ran");
    keep_transcript(p, "aaaaaaaa-1", &seen);
    keep_transcript(p, "other", &turn_in("project/src"));
    has(
        &complaint(p, "claude-code"),
        "git checkpoint enable --global",
    );
}
