//! What the release was killed in the middle of, this build finishes.

use crate::release::released;
use crate::support::*;

const RESCUED: &str = "ignored, and the only copy";
const JOURNAL: &str = ".git/checkpoint/journal.json";

/// A command that the release is about to run, and the files on each side of it.
struct Scene {
    project: Project,
    before: Files,
    after: Files,
}

/// Two checkpoints by the release, and unsaved edits of every kind. `restore 1` comes next.
fn before_a_restore() -> Scene {
    let project = Project::new();
    let old = released(&project);
    old.write("env", "old")
        .write("gone/x", "x")
        .save(chat(&["one"]));
    let first = old.files();
    old.write("a.txt", "second").save(chat(&["one", "two"]));
    old.write(".gitignore", "env\n")
        .write("env", RESCUED)
        .remove("gone")
        .write("gone", "a file")
        .chmod("src/b.txt", 0o600);
    Scene {
        before: project.files(),
        after: first,
        project,
    }
}

fn before_an_undo() -> Scene {
    let scene = before_a_restore();
    released(&scene.project).ok("restore 1");
    Scene {
        project: scene.project,
        before: scene.after,
        after: scene.before,
    }
}

/// Kills the release at each step of `line`. Wherever that leaves a journal, our next command must finish the work,
/// and our `reverse` must then take it back.
fn finish_after_each_kill(prepare: fn() -> Scene, line: &str, reverse: &str) {
    let mut journals = 0;
    for step in 1.. {
        let scene = prepare();
        let ours = &scene.project;
        let old = released(ours);
        let ran = old
            .env("GIT_CHECKPOINT_FAULT", &format!("kill:{step}"))
            .env("GIT_CHECKPOINT_FAULT_LOG", "/dev/null")
            .run(line);
        if ran.code == 0 {
            break;
        }
        assert_eq!(ran.code, 137, "{}", ran.err);
        if !ours.exists(JOURNAL) {
            continue;
        }
        journals += 1;
        println!("killed at step {step}");

        let said = ours.run("list").ok().err;
        lacks(&said, "damaged");
        lacks(&said, "kept '");
        assert!(!ours.exists(JOURNAL));
        assert_eq!(ours.files(), scene.after);
        assert!(!ours.stores(RESCUED));
        old.ok("doctor");
        ours.ok(reverse);
        assert_eq!(ours.files(), scene.before);
        ours.ok("doctor");
    }
    assert!(
        journals >= 10,
        "only {journals} kills left a journal; is the released binary a debug build?"
    );
}

#[test]
fn we_finish_its_interrupted_restore() {
    finish_after_each_kill(before_a_restore, "restore 1", "undo");
}

#[test]
fn we_finish_its_interrupted_undo() {
    finish_after_each_kill(before_an_undo, "undo", "redo");
}
