//! One damaged object or ref stops nothing, and commits that another tool has rewritten are joined again.

use std::fs;

use crate::support::*;

const SESSION: &str = "refs/checkpoints/s";
const NOTES: &str = "refs/notes/checkpoints/s";

#[derive(Clone, Copy, Debug)]
enum Harm {
    Empty,
    Truncate,
    Remove,
}

const HARMS: [Harm; 3] = [Harm::Empty, Harm::Truncate, Harm::Remove];

fn harm_file(path: &std::path::Path, harm: Harm) {
    let bytes = fs::read(path).unwrap();
    fs::remove_file(path).unwrap();
    match harm {
        Harm::Empty => fs::write(path, "").unwrap(),
        Harm::Truncate => fs::write(path, &bytes[..bytes.len() * 2 / 3]).unwrap(),
        Harm::Remove => {}
    }
}

fn harm_object(p: &Project, name: &str, harm: Harm) {
    harm_file(&p.object_file(name), harm);
}

/// Three checkpoints, each with one more turn, and with its number in `src/b.txt`.
fn three(p: &Project) {
    let prompts = ["1", "2", "3"];
    for number in 1..=3 {
        p.write("src/b.txt", number.to_string());
        p.save(chat(&prompts[..number]));
    }
}

#[track_caller]
fn assert_restores(p: &Project, number: usize) {
    p.ok(&format!("restore {number}"));
    assert_eq!(p.read("src/b.txt"), number.to_string());
    assert_eq!(
        p.ok("show --conversation"),
        chat(&["1", "2", "3"][..number])
    );
}

/// The path in the notes tree of the note of `commit`.
fn note_path(p: &Project, commit: &str) -> String {
    let id = p.git(&format!("rev-parse {commit}"));
    format!("{NOTES}:{}/{}", &id[..2], &id[2..])
}

/// Runs a turn before the damage and one after it, which must be saved whole. Returns the hooks' log.
fn turn_after(damage: impl FnOnce(&Project)) -> (Project, String) {
    let p = Project::new();
    let agent = StandInAgent(p.clone());
    agent.turn("first");
    damage(&p);
    agent.turn("second");
    assert_eq!(p.git(&format!("show {SESSION}:src/b.txt")), "second");
    assert_eq!(p.json("show")["kind"], "turn");
    let conversation = p.ok("show --conversation");
    has(&conversation, "first");
    has(&conversation, "second");
    for line in ["status", "sessions", "list"] {
        p.ok(line);
    }
    let log = fs::read_to_string(p.dir.join(".git/checkpoint/hooks.log"));
    (p, log.unwrap_or_default())
}

#[test]
fn hooks_set_a_damaged_tip_aside_and_go_on() {
    for harm in HARMS {
        let (p, log) = turn_after(|p| harm_object(p, SESSION, harm));
        has(&log, "goes on from s@2");
        has(&p.ok("doctor"), "set aside");
        assert_eq!(
            p.ids("list --steps"),
            ["s@7", "s@6", "s@5", "s@4", "s@2", "s@1"]
        );
        p.ok("undo");
        assert_eq!(p.read("src/b.txt"), "first");
        p.git("gc -q --prune=now");
        p.fsck();
    }
}

#[test]
fn hooks_lose_nothing_to_a_damaged_ref() {
    for name in [SESSION, NOTES] {
        for harm in [Harm::Empty, Harm::Remove] {
            let (p, log) = turn_after(|p| harm_file(&p.dir.join(".git").join(name), harm));
            has(&log, "found again");
            has(&p.ok("doctor"), "6 checkpoints in 1 session: no faults");
        }
    }
}

#[test]
fn hooks_lose_no_note_to_a_damaged_notes_commit_or_tree() {
    let subtree = |p: &Project| note_path(p, SESSION)[..NOTES.len() + 3].to_owned();
    let parts: [&dyn Fn(&Project) -> String; 3] = [
        &|_| NOTES.to_owned(),
        &|_| format!("{NOTES}^{{tree}}"),
        &subtree,
    ];
    for part in parts {
        let (p, log) = turn_after(|p| harm_object(p, &part(p), Harm::Empty));
        has(&log, "notes were written again");
        p.git("gc -q --prune=now");
        has(&p.ok("doctor"), "6 checkpoints in 1 session: no faults");
        p.fsck();
    }
}

#[test]
fn hooks_go_on_when_a_power_cut_has_emptied_both_refs_or_both_commits() {
    let (p, _) = turn_after(|p| {
        p.write(format!(".git/{SESSION}"), "");
        p.write(format!(".git/{NOTES}"), "");
    });
    has(&p.ok("doctor"), "6 checkpoints in 1 session: no faults");
    let (p, _) = turn_after(|p| {
        harm_object(p, SESSION, Harm::Empty);
        harm_object(p, NOTES, Harm::Empty);
    });
    assert_eq!(p.json("show 1")["prompt"], "first");
    p.ok("doctor");
}

#[test]
fn hooks_go_on_past_a_damaged_note_or_chunk() {
    let (_, log) = turn_after(|p| harm_object(p, &note_path(p, SESSION), Harm::Empty));
    has(&log, "the note of s@3");
    for harm in HARMS {
        let (_, log) = turn_after(|p| {
            let note = p.note("s");
            let chunk = note["conversations"]["main"]["chunk"].as_str().unwrap();
            harm_object(p, chunk, harm);
        });
        has(&log, "stored afresh");
    }
}

#[test]
fn create_goes_on_past_damaged_files_of_the_last_checkpoint() {
    for part in ["^{tree}", ":src", ":src/b.txt"] {
        for harm in HARMS {
            let p = Project::new();
            three(&p);
            harm_object(&p, &format!("{SESSION}{part}"), harm);
            p.write("src/b.txt", "new").ok("status");
            assert_eq!(p.json("create")["id"], "s@4", "{part} {harm:?}");
            assert_eq!(p.git(&format!("show {SESSION}:src/b.txt")), "new");
            assert_restores(&p, 2);
        }
    }
}

#[test]
fn a_damaged_file_of_the_last_turn_is_written_again_although_it_has_not_changed() {
    for part in [":src", ":src/b.txt"] {
        let p = Project::new();
        let agent = StandInAgent(p.clone());
        agent.turn("first");
        harm_object(&p, &format!("{SESSION}{part}"), Harm::Empty);
        agent.prompt("second");
        has(&p.read(".git/checkpoint/hooks.log"), "is damaged in s@3");
        assert_eq!(p.git(&format!("show {SESSION}:src/b.txt")), "first");
        p.fsck();
    }
}

#[test]
fn hooks_go_on_when_the_ref_of_the_branch_is_empty() {
    let p = Project::new();
    let agent = StandInAgent(p.clone());
    agent.turn("first");
    let head = p.git("rev-parse HEAD");
    p.write(".git/refs/heads/main", "");
    agent.turn("second");
    has(&p.read(".git/checkpoint/hooks.log"), "cannot read HEAD");
    assert_eq!(p.git(&format!("show {SESSION}:src/b.txt")), "second");
    assert_eq!(p.json("show")["base"], head);
}

#[test]
fn hooks_go_on_past_garbled_state() {
    let (p, _) = turn_after(|p| {
        p.sh("cd .git/checkpoint; mkdir -p deferred/1; for f in state.json journal.json lock agents/* deferred/1/event.json; do echo '{x' >$f; done");
    });
    has(&p.ok("doctor"), "6 checkpoints in 1 session: no faults");
}

#[test]
fn a_turn_whose_prompt_is_damaged_stays_a_turn_of_its_own() {
    let p = Project::new();
    let agent = StandInAgent(p.clone());
    agent.turn("first");
    agent.prompt("second");
    harm_object(&p, SESSION, Harm::Empty);
    p.write("src/b.txt", "second");
    agent.answer();
    assert_eq!(p.json("show")["prompt"], "second");
    p.ok("undo");
    assert_eq!(p.read("src/b.txt"), "first");
}

#[test]
fn a_session_whose_only_checkpoint_is_damaged_keeps_its_conversation() {
    let p = Project::new();
    p.save(chat(&["1"]));
    harm_object(&p, SESSION, Harm::Empty);
    has(&p.run("create").ok().err, "starts again");
    assert_eq!(p.ok("show --conversation"), chat(&["1"]));
    p.ok("doctor");
}

#[test]
fn the_checkpoints_before_a_damaged_one_are_joined_to_those_after_it() {
    let p = Project::new();
    three(&p);
    harm_object(&p, &format!("{SESSION}~1"), Harm::Empty);
    p.write("src/b.txt", "4").ok("create --label four");
    has(&p.run("doctor").out, "doctor --repair");
    p.ok("doctor --repair");
    p.git("gc -q --prune=now");
    assert_eq!(p.ids("list"), ["s@4", "s@3", "s@1"]);
    assert_restores(&p, 1);
    p.fsck();
}

#[test]
fn a_damaged_session_leaves_the_others_and_the_overviews_working() {
    let p = Project::new().session("");
    p.ok("create --session other");
    three(&p.session("s"));
    harm_object(&p, SESSION, Harm::Empty);
    assert_eq!(p.ids("list"), ["other@1"]);
    has(&p.run("sessions").ok().err, "skipping session s");
    let status = p.ok("status");
    has(&status, "doctor --repair");
    lacks(&status, "No unsaved changes");
    p.ok("create --session other");
}

#[test]
fn an_object_that_may_not_be_read_is_not_taken_for_damage() {
    let p = Project::new().unprivileged();
    three(&p);
    let tip = p.object_file(SESSION);
    p.chmod(tip.to_str().unwrap(), 0);
    has(&p.refused("create"), "Permission denied");
    p.chmod(tip.to_str().unwrap(), 0o444);
    assert_eq!(p.ids("list"), ["s@3", "s@2", "s@1"]);
}

#[test]
fn doctor_writes_a_truncated_file_again() {
    let p = Project::new();
    let lines: String = (0..9000).map(|number| format!("{number}\n")).collect();
    p.write("long", &lines).ok("create");
    harm_object(&p, &format!("{SESSION}:long"), Harm::Truncate);
    assert_eq!(p.run("doctor").code, 1);
    p.ok("doctor --repair");
    p.fsck();
}

fn filter_out_key(p: &Project, options: &str) {
    p.env("FILTER_BRANCH_SQUELCH_WARNING", "1").git(&format!(
        "filter-branch {options} --index-filter 'git rm -q --cached --ignore-unmatch key' -- --all"
    ));
    p.sh("git for-each-ref --format='delete %(refname)' refs/original | git update-ref --stdin");
    p.git("reflog expire --expire=now --all");
}

#[test]
fn doctor_joins_a_session_again_after_filter_branch() {
    let p = Project::new();
    p.write("key", "the key itself").commit();
    three(&p);
    p.git("checkout -q .");
    filter_out_key(&p, "");
    p.git("gc -q --prune=now");
    assert_eq!(p.ids("list"), ["s@3", "s@2", "s@1"]);
    assert_eq!(p.ok("show 2 --conversation"), chat(&["1", "2"]));
    assert_eq!(p.json("create")["id"], "s@4");

    let ran = p.run("doctor");
    assert!(
        ran.code == 1 && ran.out.contains("filter-branch"),
        "{ran:?}"
    );
    has(&p.ok("doctor --repair"), "repaired");
    p.git("notes --ref checkpoints/s prune");
    p.git("gc -q --prune=now");
    assert_eq!(p.json("show 2")["base"], p.git("rev-parse HEAD"));
    assert_restores(&p, 2);
    assert_restores(&p, 1);
    assert!(!p.stores("the key itself"));
    p.ok("doctor");
    p.fsck();
}

#[test]
fn doctor_copes_with_dropped_checkpoints_and_pruned_notes() {
    let p = Project::new();
    p.write("key", "the key itself").commit().ok("create");
    p.write("src/b.txt", "2").save(chat(&["1", "2"]));
    p.git("checkout -q .");
    filter_out_key(&p, "--prune-empty");
    p.git("gc -q --prune=now");
    p.git("notes --ref checkpoints/s prune");
    p.ok("doctor --repair");
    assert_eq!(p.ids("list"), ["s@2"]);
    assert_restores(&p, 2);
}

#[test]
fn a_replaced_commit_is_read_as_it_was_saved() {
    let p = Project::new();
    three(&p);
    p.git(&format!("replace --graft {SESSION}~1"));
    p.git("gc -q --prune=now");
    assert_restores(&p, 1);
    p.ok("doctor");
}
