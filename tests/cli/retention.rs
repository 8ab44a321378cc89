//! What a clean-up must leave, and what it must give back.

mod bisect;
mod disk;
mod explanations;
mod nested;

use serde_json::json;

use crate::support::*;

const DAY: i64 = 24 * 3600;

/// The same project, with its clock moved.
fn days_on(p: &Project, days: i64) -> Project {
    p.env("GIT_CHECKPOINT_CLOCK_SHIFT", &(days * DAY).to_string())
}

/// Makes a checkpoint for each number, with that version of the file `work`.
fn edit(p: &Project, versions: impl IntoIterator<Item = u32>) {
    for version in versions {
        p.write("work", format!("version {version}.")).ok("create");
    }
}

/// Sends an event of Claude Code's, and returns the reply.
fn hook(p: &Project, event: &str) -> String {
    let payload = json!({"session_id": "aaaaaaaa-1", "cwd": p.dir, "hook_event_name": event, "prompt": "work", "tool_name": "Bash"});
    p.feed("hook claude-code", payload.to_string()).ok().out
}

/// A turn in which each tool call makes one of `files`.
fn turn(p: &Project, files: &[&str]) {
    hook(p, "UserPromptSubmit");
    for file in files {
        hook(p.write(file, "new"), "PostToolUse");
    }
    hook(p, "Stop");
}

#[test]
fn an_unclear_age_is_refused_wherever_one_is_taken() {
    let p = Project::new();
    edit(&p, 1..=3);
    for age in ["31", "6mo", "'30 dys'", "ten"] {
        has(&p.misused(&format!("prune --older-than {age}")), "unit");
    }
    p.misused("prune --rescued --older-than 31");
    p.misused("list --since 31");
    p.misused("restore @{31}");
    has(&p.misused("prune --older-than 2098-01-01"), "future");
    assert_eq!(p.ids("list").len(), 3);
}

#[test]
fn a_bad_setting_prunes_nothing_stops_no_checkpoint_and_is_reported() {
    for setting in [
        "maxAge 31",
        "maxAge now",
        "maxAge 2098-01-01",
        "keep few",
        "warnSize big",
    ] {
        let p = Project::new();
        edit(&p, 1..=2);
        let key = format!("checkpoint.{}", setting.split(' ').next().unwrap());
        p.git(&format!("config checkpoint.{setting}"));
        has(&p.write("work", "3").run("create").ok().err, &key);
        has(&p.ok("status"), &key);
        has(&hook(&p, "UserPromptSubmit"), &key);
        assert_eq!(p.ids("list").len(), 4, "{setting}");
    }
}

#[test]
fn keep_and_prune_leave_whole_turns() {
    let p = Project::new();
    p.git("config checkpoint.keep 2");
    let start = p.files();
    turn(&p, &["1", "2", "3", "4"]);
    p.ok("prune --keep 1");
    // A turn that only talks must not push out the one that undo would take back.
    turn(&p, &[]);
    assert_eq!(p.run("undo").ok().err, "");
    assert_eq!(p.files(), start);
}

#[test]
fn undo_says_when_it_reaches_what_was_pruned() {
    let p = Project::new();
    p.write("work", "labelled").ok("create --label old");
    edit(&p, 2..=4);
    p.ok("prune --keep 2");
    assert_eq!(p.run("undo").ok().err, "");
    has(&p.run("undo").ok().err, "pruned");

    let p = p.session("t");
    turn(&p, &["1"]);
    turn(&p, &["2"]);
    p.ok("prune --keep 1");
    p.ok("undo");
    has(&p.refused("undo"), "pruned");
}

#[test]
fn what_a_command_replaced_outlives_every_setting_and_a_jump_of_the_clock() {
    for command in ["restore good", "undo", "revert 2"] {
        for setting in ["maxAge 30d", "keep 1"] {
            let p = Project::new();
            let long_ago = days_on(&p, -100);
            long_ago.ok("create --label good");
            long_ago.write("precious", "only here").ok("create");
            p.git(&format!("config checkpoint.{setting}"));
            p.ok(command);
            assert!(!p.exists("precious"));
            edit(&p, [1]);
            edit(&days_on(&p, 400), 2..=3);
            p.ok("restore s@2");
            assert_eq!(p.read("precious"), "only here", "{command}, {setting}");
        }
    }
}

#[test]
fn prune_counts_the_age_of_a_replaced_state_from_the_restore() {
    let p = Project::new();
    edit(&days_on(&p, -100), 1..=3);
    p.ok("restore 1");
    edit(&p, [4]);
    p.ok("prune --older-than 30d");
    assert_eq!(p.ids("list"), ["s@5", "s@4", "s@3"]);
    days_on(&p, 40).ok("prune --older-than 30d");
    assert_eq!(p.ids("list"), ["s@5"]);
}

#[test]
fn what_resume_replaced_stays_in_its_own_session() {
    let p = Project::new().session("");
    let long_ago = days_on(&p, -100);
    long_ago.ok("create --session other");
    long_ago
        .write("precious", "only here")
        .ok("create --session mine");
    p.git("config checkpoint.keep 1");
    p.ok("resume other");
    edit(&p.session("mine"), 1..=3);
    p.ok("prune --older-than 30d");
    p.ok("restore mine@1");
    assert_eq!(p.read("precious"), "only here");
}

#[test]
fn the_first_edit_after_an_idle_time_can_be_undone() {
    let p = Project::new();
    edit(&days_on(&p, -100), 1..=2);
    p.git("config checkpoint.maxAge 30d");
    edit(&p, [3]);
    assert_eq!(p.ids("list"), ["s@3", "s@2"]);
}

#[test]
fn a_clock_that_was_set_back_ages_nothing() {
    let p = Project::new();
    p.git("config checkpoint.maxAge 30d");
    edit(&p, [1]);
    edit(&days_on(&p, -400), 2..=3);
    edit(&p, [4]);
    p.ok("prune --older-than 30d");
    assert_eq!(p.ids("list").len(), 4);
}

#[test]
fn each_new_session_prunes_a_few_others_until_all_have_had_their_turn() {
    let p = Project::new();
    for number in 10..22 {
        edit(&p.session(&format!("old-{number}")), 1..=2);
    }
    p.git("config checkpoint.keep 1");
    let unpruned = || {
        p.ids("list")
            .iter()
            .filter(|id| id.starts_with("old") && id.ends_with("@1"))
            .count()
    };
    p.session("x").ok("create");
    assert_eq!(unpruned(), 3);
    p.session("y").ok("create");
    assert_eq!(unpruned(), 0);
}
