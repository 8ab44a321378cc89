//! What each command that writes must leave behind after a fault.

use super::matrix::{FAULTS, Fault, KILLED, Scene, Trial, at_every_step};
use super::power_cut::Loss;
use crate::support::*;

const RESCUED: &str = "ignored, and the only copy";
const JOURNAL: &str = ".git/checkpoint/journal.json";

/// Two checkpoints, with unsaved edits of every kind on top. The files of the first are expected.
fn edited() -> Scene {
    let p = Project::new();
    p.write("env", "old")
        .write("gone/x", "x")
        .save(chat(&["one"]));
    let first = p.files();
    p.write("a.txt", "second").save(chat(&["one", "two"]));
    p.write(".gitignore", "env\n")
        .write("env", RESCUED)
        .remove("gone")
        .write("gone", "a file")
        .chmod("src/b.txt", 0o600);
    Scene {
        project: p,
        expected: first,
    }
}

/// The same, for a command that must leave the files as they are.
fn edited_and_to_stay() -> Scene {
    let project = edited().project;
    let expected = project.files();
    Scene { project, expected }
}

/// Every file is as it was or as it should become, and the next command leaves one of the two states whole.
fn check_all_or_nothing(trial: &Trial) {
    let p = &trial.project;
    for (path, node) in p.files() {
        let is_old = trial.before.get(&path) == Some(&node);
        let is_new = trial.expected.get(&path) == Some(&node);
        assert!(is_old || is_new, "{path:?} is torn");
    }
    let had_journal = p.exists(JOURNAL);
    let next = p.run("list").ok();
    let files = p.files();
    if files != trial.expected {
        assert_eq!(files, trial.before, "the files are in neither state");
        assert_ne!(
            trial.ran.code, 0,
            "it succeeded, yet the files are the old ones"
        );
        if had_journal {
            has(&next.err, "finished an interrupted");
        }
    }
    assert!(!p.stores(RESCUED));
    let copies = p.sh(&format!("grep -rl '{RESCUED}' . || true"));
    assert_ne!(copies, "", "the only copy of an ignored file is lost");
}

#[test]
fn create() {
    let conversation = chat(&["one", "two", "three"]);
    let prepare = || {
        let scene = edited_and_to_stay();
        scene.project.write("../chat", &conversation);
        scene
    };
    let check = |trial: &Trial| {
        let p = &trial.project;
        assert_eq!(p.files(), trial.expected);
        let stored = p.ok("show --conversation");
        if p.ids("list").len() == 3 {
            assert_eq!(stored, conversation);
        } else {
            assert_ne!(
                trial.ran.code, 0,
                "it succeeded, yet the checkpoint is lost"
            );
            assert_eq!(stored, chat(&["one", "two"]));
        }
    };
    for fault in FAULTS {
        at_every_step("create --conversation ../chat", fault, prepare, check);
    }
}

fn restore(fault: Fault) {
    at_every_step("restore 1", fault, edited, |trial| {
        let p = &trial.project;
        if fault == Fault::Interrupt {
            let files = p.files();
            assert!(
                files == trial.expected || files == trial.before,
                "Ctrl-C left half a tree"
            );
        }
        check_all_or_nothing(trial);
        if p.files() == trial.expected {
            p.ok("undo");
            assert_eq!(p.files(), trial.before);
        }
    });
}

#[test]
fn restore_failing() {
    restore(Fault::Fail);
}

#[test]
fn restore_killed() {
    restore(Fault::Kill);
}

#[test]
fn restore_in_a_power_cut_that_loses_what_it_relies_on() {
    restore(Fault::PowerCut(Loss::Prerequisites));
}

#[test]
fn restore_in_a_power_cut_that_loses_everything_unflushed() {
    restore(Fault::PowerCut(Loss::Everything));
}

#[test]
fn restore_interrupted() {
    restore(Fault::Interrupt);
}

#[test]
fn undo() {
    let prepare = || {
        let scene = edited_and_to_stay();
        scene.project.ok("restore 1");
        scene
    };
    for fault in FAULTS {
        at_every_step("undo", fault, prepare, check_all_or_nothing);
    }
}

/// A command that rewrites the session keeps the files and the newest conversation, and is done if it says so.
fn rewrite(line: &str, is_done: fn(&Project) -> bool) {
    for fault in FAULTS {
        at_every_step(line, fault, edited_and_to_stay, |trial| {
            let p = &trial.project;
            assert_eq!(p.files(), trial.expected);
            assert_eq!(p.ok("show 2 --conversation"), chat(&["one", "two"]));
            let done = is_done(p);
            assert!(done || trial.ran.code != 0, "it succeeded, yet is not done");
        });
    }
}

#[test]
fn prune() {
    rewrite("prune --keep 1", |p| p.ids("list").len() == 1);
}

#[test]
fn forget() {
    rewrite("forget gone", |p| {
        !p.paths_in("s").contains(&"gone/x".to_owned())
    });
}

#[test]
fn forget_text() {
    let prepare = || {
        let project = Project::new();
        project.save(chat(&["walrus"]));
        project.save(chat(&["walrus", "two"]));
        let expected = project.files();
        Scene { project, expected }
    };
    for fault in FAULTS {
        at_every_step("forget --text walrus", fault, prepare, |trial| {
            let p = &trial.project;
            assert_eq!(p.ids("list"), ["s@2", "s@1"]);
            p.ok("forget --text walrus");
            let masked = chat(&["[REDACTED:forgotten]", "two"]);
            assert_eq!(p.ok("show --conversation"), masked);
            p.git("gc -q --prune=now");
            assert!(!p.stores("walrus"));
        });
    }
}

/// Git itself writes what a fetch brings; these are the steps by which it becomes a local session.
#[test]
fn resuming_a_fetched_session() {
    let source = Project::new();
    source.add_remote();
    source.write("draft", "theirs").save(chat(&["one"]));
    source.ok("push");
    let url = source.git("remote get-url origin");
    let prepare = || {
        let p = Project::outside();
        p.ok(&format!("clone {url} ."));
        Scene {
            project: p.session(""),
            expected: source.files(),
        }
    };
    for fault in FAULTS {
        at_every_step("resume origin/s", fault, prepare, |trial| {
            let p = &trial.project;
            p.ok("resume origin/s");
            assert_eq!(p.files(), trial.expected);
            assert_eq!(p.ok("show s --conversation"), chat(&["one"]));
        });
    }
}

/// A restore that was killed after it wrote its journal, and before it changed `a.txt`.
fn killed_with_a_journal() -> Project {
    let rehearsal = edited().project;
    Fault::Kill.at(usize::MAX, &rehearsal).ok("restore 1");
    let log = rehearsal.read("../log");
    let journal_step = 1 + log
        .lines()
        .position(|line| line.ends_with(JOURNAL))
        .unwrap();
    // The number of steps varies by a few with the ids of the objects, so aim a little later each time.
    for delay in (4..12).cycle().take(40) {
        let p = edited().project;
        let ran = Fault::Kill.at(journal_step + delay, &p).run("restore 1");
        assert_eq!(ran.code, KILLED);
        if p.exists(JOURNAL) && p.read("a.txt") == "second" {
            return p;
        }
    }
    panic!("no kill left a journal");
}

#[test]
fn an_edit_made_while_a_restore_lay_interrupted_is_kept() {
    let p = killed_with_a_journal();
    p.write("a.txt", "typed meanwhile");
    has(&p.run("status").ok().err, "kept 'a.txt'");
    assert_eq!(p.read("a.txt"), "typed meanwhile");
    assert_eq!(p.read("gone/x"), "x");
}

#[test]
fn a_hook_exits_0_on_a_full_disk() {
    let payload = r#"{"session_id": "1", "hook_event_name": "UserPromptSubmit", "prompt": "go"}"#;
    let p = Project::new().session("");
    for step in 1..12 {
        let ran = Fault::Fail.at(step, &p).feed("hook codex", payload).ok();
        if !ran.out.is_empty() {
            has(
                ran.json()["systemMessage"].as_str().unwrap(),
                "not being saved",
            );
        }
        assert_eq!(ran.err, "");
    }
    has(&p.read(".git/checkpoint/hooks.log"), "no storage space");
}
