//! `import`: which past sessions it finds, and that it stores each once.

mod agents;
mod no_files;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::*;

/// The id that `StandInAgent` has, and the session that it gets.
const ID: &str = "aaaaaaaa-1";
const SESSION: &str = "claude-aaaaaaaa";

fn project() -> Project {
    Project::new().session("")
}

/// The user's home directory, to see that its files stay as they are.
fn home_of(p: &Project) -> Project {
    p.at("home")
}

fn slug(directory: &Path) -> String {
    let path = directory.to_str().unwrap();
    path.replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}

/// Writes a transcript of Claude Code with a turn for each prompt, the first on 1 March 2025 and each a day later.
fn past(p: &Project, directory: &Path, id: &str, prompts: &[&str]) -> PathBuf {
    let mut text = String::new();
    for (turn, prompt) in prompts.iter().enumerate() {
        for (place, (role, content)) in [("user", *prompt), ("assistant", "Done")]
            .iter()
            .enumerate()
        {
            let number = turn * 2 + place;
            let record = json!({
                "type": role,
                "uuid": format!("u{}", number + 1),
                "parentUuid": format!("u{number}"),
                "sessionId": id,
                "cwd": directory,
                "timestamp": format!("2025-03-{:02}T10:00:00.000Z", turn + 1),
                "message": {"role": role, "content": content},
            });
            text.push_str(&format!("{record}\n"));
        }
    }
    let path = format!(".claude/projects/{}/{id}.jsonl", slug(directory));
    let path = p.home.join(path);
    p.write(&path, text);
    path
}

/// The sessions that an import gives a checkpoint, sorted.
#[track_caller]
fn import(p: &Project, options: &str) -> Vec<String> {
    let report = p.json(&format!("import {options}"));
    let imported = report["imported"].as_array().unwrap().iter();
    let name = |each: &Value| each["session"].as_str().unwrap().to_owned();
    let mut names: Vec<String> = imported.map(name).collect();
    names.sort();
    names
}

#[track_caller]
fn assert_nothing_new(p: &Project) {
    let before = p.git("for-each-ref");
    assert_eq!(import(p, "--dry-run"), [""; 0]);
    assert_eq!(import(p, ""), [""; 0]);
    assert_eq!(p.git("for-each-ref"), before);
}

#[test]
fn a_session_is_stored_redacted_with_its_date_and_its_subagents() {
    let p = project();
    let token = fake_token();
    let main = past(&p, &p.dir, ID, &[&format!("log in with {token}"), "second"]);
    let subagent = main.with_extension("").join("subagents/agent-abc.jsonl");
    p.write(
        subagent,
        fixture_text("agents/claude-code/subagent-transcript.jsonl"),
    );
    p.ok("create");
    let current = p.json("status")["session"].clone();
    let home = home_of(&p).files();

    assert!(!p.ok("import --dry-run").contains(&token));
    assert!(!p.git("for-each-ref").contains(SESSION));
    assert_eq!(import(&p, "--agent codex"), [""; 0]);
    assert_eq!(import(&p, ""), [SESSION]);
    let commit = p.git(&format!(
        "log --format=%at/%ct/%s refs/checkpoints/{SESSION}"
    ));
    assert!(
        commit.starts_with("1740909600/1740909600/log in with "),
        "{commit}"
    );
    assert!(!p.stores(&token));
    assert!(p.note(SESSION)["conversations"]["subagent-abc"].is_object());
    assert!(p.session(SESSION).ok("history").contains("second"));
    assert!(home_of(&p).files() == home);
    assert_eq!(p.json("status")["session"], current);
    p.remove(".git/checkpoint");
    assert_eq!(p.json("status")["session"], current);
    assert_nothing_new(&p);
    p.ok("doctor");
    p.fsck();
}

#[test]
fn only_this_repositorys_sessions_are_found() {
    let p = project();
    p.git("worktree add -q ../linked");
    p.git("worktree add -q ../lost");
    p.git("worktree add -q ../replaced");
    p.git("worktree add -q ../removed");
    let removed = StandInAgent(p.at("removed"));
    removed.turn("work");
    p.git("worktree remove --force ../removed");
    p.remove("../lost").remove("../replaced");
    for other in ["../project-two", "inner", "../replaced"] {
        p.git(&format!("init -q {other}"));
    }
    let places = [
        "project",
        "project/src",
        "linked",
        "lost",
        "removed",
        "project-two",
        "project/inner",
        "replaced",
    ];
    for (number, place) in places.iter().enumerate() {
        past(&p, &p.root.join(place), &format!("id{number}"), &["hello"]);
    }
    past(&p, &p.dir, "unused", &[]);
    let ours = [0, 1, 2, 3, 4].map(|number| format!("claude-id{number}"));
    assert_eq!(import(&p.at("linked"), "--dry-run"), ours);
    assert_eq!(import(&p.at("project/src"), ""), ours);
}

#[test]
fn sessions_whose_ids_start_and_end_alike_stay_apart() {
    let p = project();
    for middle in 0..4 {
        past(
            &p,
            &p.dir,
            &format!("aaaaaaaa-{middle}-bbbbbbbb"),
            &["hello"],
        );
    }
    let mut names = import(&p, "");
    names.dedup();
    assert_eq!(names.len(), 4);
    assert_nothing_new(&p);
}

#[test]
fn a_transcript_that_has_grown_gets_a_further_checkpoint() {
    let p = project();
    past(&p, &p.dir, ID, &["one"]);
    import(&p, "");
    past(&p, &p.dir, ID, &["one", "two"]);
    assert_eq!(p.json("import")["imported"][0]["new"], false);
    assert_nothing_new(&p);
    assert!(p.session(SESSION).ok("history").contains("two"));

    past(&p, &p.dir, ID, &["one", "two", "three"]);
    import(&p, "");
    p.ok(&format!("delete {SESSION}@3"));
    assert_nothing_new(&p);
    p.ok("prune --keep 1");
    assert!(p.session(SESSION).ok("history").contains("two"));
    p.ok("doctor");
}

#[test]
fn what_hooks_recorded_is_not_doubled() {
    let p = project();
    p.add_remote();
    StandInAgent(p.clone()).turn("one");
    past(&p, &p.dir, ID, &["one"]);
    assert_nothing_new(&p);
    p.ok(&format!("resume {SESSION}"));
    p.remove(".git/checkpoint");
    assert_nothing_new(&p);

    p.ok("push");
    let other = p.clone_as("other");
    past(&other, &other.dir, ID, &["one"]);
    assert_nothing_new(&other);
}

#[test]
fn what_was_deleted_or_forgotten_stays_away() {
    let p = project();
    StandInAgent(p.clone()).turn("recorded");
    past(&p, &p.dir, ID, &["recorded"]);
    past(&p, &p.dir, "gone", &["hello"]);
    past(&p, &p.dir, "kept", &["ask Wilhelmina Quarrendon"]);
    import(&p, "");
    p.ok("delete claude-gone");
    p.ok(&format!("delete {SESSION}"));
    p.feed("forget --text -", "Wilhelmina Quarrendon").ok();
    p.remove(".git/checkpoint");
    assert_nothing_new(&p);

    past(&p, &p.dir, "kept", &["ask Wilhelmina Quarrendon", "again"]);
    assert_eq!(import(&p, ""), ["claude-kept"]);
    let read = p.session("claude-kept").ok("history")
        + &p.git("log --format=%s refs/checkpoints/claude-kept");
    assert!(
        read.contains("again") && !read.contains("Quarrendon"),
        "{read}"
    );
    assert_eq!(import(&p, "--deleted"), [SESSION, "claude-gone"]);
}

#[test]
fn a_copy_from_resume_is_imported_only_once_it_has_a_new_turn() {
    let p = project();
    past(&p, &p.dir, ID, &["one"]);
    import(&p, "");
    let resumed = p.json(&format!("resume {SESSION}"));
    assert_nothing_new(&p);
    let copy = resumed["native_session_id"].as_str().unwrap();
    past(&p, &p.dir, copy, &["one", "two"]);
    assert_eq!(import(&p, ""), [SESSION]);
    assert_nothing_new(&p);
    assert!(p.ok("history").contains("two"));
}

#[test]
fn an_unreadable_transcript_is_reported_and_stops_no_other() {
    let p = project();
    let broken = past(&p, &p.dir, "broken", &[]);
    fs::write(&broken, "not JSON\n").unwrap();
    p.write(
        p.home.join(".local/share/opencode/opencode.db"),
        "no database",
    );
    past(&p, &p.dir, ID, &["one"]);
    let ran = p.run("import");
    assert_eq!(ran.code, 1);
    for named in ["broken.jsonl", "opencode.db", SESSION] {
        assert!(ran.out.contains(named), "{}", ran.out);
    }
}

#[test]
fn enable_says_how_many_there_are() {
    let p = project();
    past(&p, &p.dir, ID, &["one"]);
    past(&p, &p.dir, "other", &["two"]);
    for line in ["enable --agent codex", "enable --agent codex --global"] {
        assert!(p.ok(line).contains("2 past sessions"));
    }
    import(&p, "");
    assert!(!p.ok("enable --agent codex").contains("past session"));
}
