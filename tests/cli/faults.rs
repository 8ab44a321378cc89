//! Failing, killing and cutting the power at each change to the disk in turn. Only debug builds have the switches.

#![cfg(feature = "fault-injection")]

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::support::*;

const RESCUED: &str = "ignored, and the only copy";

/// Two checkpoints at a remote and a third here, with unsaved edits of every kind on top.
fn scene() -> (Project, Files) {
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
    (p, first)
}

/// Leaves the disk as the worst power cut could: what was not flushed is empty, and objects whose names were not
/// flushed are gone, while every ref that was renamed into place is there.
fn cut_power(log: &str) {
    let (mut flushed, mut unnamed): (HashMap<PathBuf, bool>, HashSet<PathBuf>) = Default::default();
    for line in log.lines() {
        let mut fields = line.split('\t');
        let (action, from, to) = (
            fields.next().unwrap(),
            PathBuf::from(fields.next().unwrap()),
            fields.next().map(PathBuf::from),
        );
        match (action, to) {
            ("create" | "append to", _) => drop(flushed.insert(from, false)),
            ("flush", _) => {
                unnamed.retain(|path| path.parent() != Some(&from));
                flushed.insert(from, true);
            }
            ("create the directory", _)
                if from
                    .parent()
                    .is_some_and(|parent| parent.ends_with(".git/objects"))
                    && from.file_name().unwrap().len() == 2 =>
            {
                unnamed.insert(from);
            }
            ("move" | "link", Some(to)) => {
                if to
                    .parent()
                    .and_then(Path::parent)
                    .is_some_and(|objects| objects.ends_with(".git/objects"))
                {
                    unnamed.insert(to.clone());
                }
                let was = if action == "move" {
                    flushed.remove(&from)
                } else {
                    flushed.get(&from).copied()
                };
                flushed.insert(to, was.unwrap_or(true));
            }
            _ => {}
        }
    }
    for (path, _) in flushed
        .iter()
        .filter(|(path, flushed)| !**flushed && path.is_file())
    {
        std::fs::remove_file(path).unwrap();
        std::fs::write(path, "").unwrap();
    }
    for path in unnamed {
        let _ = std::fs::remove_file(&path).or_else(|_| std::fs::remove_dir_all(&path));
    }
}

/// Strikes at each step of `line` in turn, in a repository that `prepare` has just made, and has `check` look at it.
fn at_every_step<T>(
    line: &str,
    modes: &[&str],
    prepare: impl Fn() -> (Project, T),
    check: impl Fn(&Project, &T, &Files, &Ran),
) {
    for mode in modes {
        for step in 1.. {
            let (p, expected) = prepare();
            let (before, log) = (p.files(), p.root.join("log"));
            let fault = format!("{}:{step}", if *mode == "cut" { "kill" } else { mode });
            let ran = p
                .env("GIT_CHECKPOINT_FAULT", &fault)
                .env("GIT_CHECKPOINT_FAULT_LOG", log.to_str().unwrap())
                .run(line);
            let log = std::fs::read_to_string(log).unwrap_or_default();
            println!(
                "{line}: {mode} at step {step} ended with {}: {}",
                ran.code, ran.err
            );
            if *mode == "cut" {
                cut_power(&log);
            }
            p.fsck();
            check(&p, &expected, &before, &ran);
            p.write("next", "the next command works").ok("create");
            p.ok("doctor");
            let leftovers =
                p.sh("find . -name '*.lock' -path '*/refs/*' -o -path '*/new-objects/*' -o -name '.checkpoint-*'");
            assert_eq!(leftovers, "");
            if ran.code == 0 && log.lines().count() + 1 < step {
                println!("{line}: {} fault points", step - 2);
                break;
            }
        }
    }
}

const MODES: [&str; 3] = ["fail", "kill", "cut"];

/// Every file is as it was or as it should become; the next command leaves one of the two whole.
fn check_journey(p: &Project, before: &Files, after: &Files, ran: &Ran) {
    for (path, node) in p.files() {
        assert!(
            before.get(&path) == Some(&node) || after.get(&path) == Some(&node),
            "{path:?} is torn"
        );
    }
    let was_open = p.exists(".git/checkpoint/journal.json");
    let next = p.run("list").ok();
    let now = p.files();
    assert!(
        !was_open || next.err.contains("finished an interrupted") || now == *after,
        "{next:?}"
    );
    assert!(
        now == *after || (now == *before && ran.code != 0),
        "{now:#?}"
    );
    assert!(!p.stores(RESCUED));
    assert!(!p.sh(&format!("grep -rl '{RESCUED}' .")).is_empty());
}

#[test]
fn create() {
    let conversation = chat(&["one", "two", "three"]);
    let prepare = || (scene().0.write("../chat", &conversation).clone(), ());
    at_every_step(
        "create --conversation ../chat",
        &MODES,
        prepare,
        |p, (), before, ran| {
            assert_eq!(p.files(), *before);
            let made = p.ids("list").len() == 3;
            assert!(made || ran.code != 0);
            assert_eq!(
                p.ok("show --conversation"),
                if made {
                    conversation.clone()
                } else {
                    chat(&["one", "two"])
                }
            );
        },
    );
}

fn restore(mode: &str) {
    at_every_step("restore 1", &[mode], scene, |p, first, before, ran| {
        if mode == "interrupt" {
            assert!(
                p.files() == *first || p.files() == *before,
                "Ctrl-C left half a tree"
            );
        }
        check_journey(p, before, first, ran);
        if p.files() == *first {
            p.ok("undo");
            assert_eq!(p.files(), *before);
        }
    });
}

#[test]
fn restore_failing() {
    restore("fail");
}

#[test]
fn restore_killed() {
    restore("kill");
}

#[test]
fn restore_in_a_power_cut() {
    restore("cut");
}

#[test]
fn restore_interrupted() {
    restore("interrupt");
}

#[test]
fn undo() {
    let prepare = || {
        let p = scene().0;
        let edited = p.files();
        p.ok("restore 1");
        (p, edited)
    };
    at_every_step("undo", &MODES, prepare, |p, edited, before, ran| {
        check_journey(p, before, edited, ran)
    });
}

#[test]
fn prune_and_forget() {
    for line in ["prune --keep 1", "forget gone"] {
        at_every_step(line, &MODES, scene, |p, _, before, ran| {
            assert_eq!(
                (p.files(), p.ok("show 2 --conversation")),
                (before.clone(), chat(&["one", "two"]))
            );
            let done = p.ids("list").len() == 1 || !p.paths_in("s").contains(&"gone/x".to_owned());
            assert!(done || ran.code != 0);
        });
    }
}

/// Git itself writes what a fetch brings; these are the steps by which it becomes a local session.
#[test]
fn resuming_a_fetched_session() {
    let source = Project::new();
    source.add_remote();
    let theirs = source.write("draft", "theirs").files();
    source.save(chat(&["one"]));
    source.ok("push");
    let prepare = || {
        let p = Project::outside();
        p.ok(&format!("clone {} .", source.git("remote get-url origin")));
        (p.session(""), ())
    };
    at_every_step("resume origin/s", &MODES, prepare, |p, (), _, _| {
        p.ok("resume origin/s");
        assert_eq!(
            (p.files(), p.ok("show s --conversation")),
            (theirs.clone(), chat(&["one"]))
        );
    });
}

#[test]
fn an_edit_made_while_a_restore_lay_interrupted_is_kept() {
    for step in 1.. {
        let (p, _) = scene();
        p.env("GIT_CHECKPOINT_FAULT", &format!("kill:{step}"))
            .env("GIT_CHECKPOINT_FAULT_LOG", "/dev/null")
            .run("restore 1");
        if p.exists(".git/checkpoint/journal.json") {
            has(
                &p.write("a.txt", "typed meanwhile").run("status").ok().err,
                "kept 'a.txt'",
            );
            assert_eq!(
                [p.read("a.txt"), p.read("gone/x")],
                ["typed meanwhile", "x"]
            );
            return;
        }
    }
}

#[test]
fn a_hook_exits_0_on_a_full_disk() {
    let payload = r#"{"session_id": "1", "hook_event_name": "UserPromptSubmit", "prompt": "go"}"#;
    let p = Project::new().session("");
    for step in 1..12 {
        let ran = p
            .env("GIT_CHECKPOINT_FAULT", &format!("fail:{step}"))
            .env("GIT_CHECKPOINT_FAULT_LOG", "/dev/null")
            .feed("hook codex", payload);
        assert_eq!(
            (ran.code, ran.out, ran.err),
            (0, String::new(), String::new())
        );
    }
    has(&p.read(".git/checkpoint/hooks.log"), "no storage space");
}
