//! The options of `restore`, and `undo` and `redo`.

use std::os::unix::fs::MetadataExt;

use crate::support::*;

#[test]
fn the_main_job() {
    for file in ["chat.json", "../chat.json", "ignored/chat.json"] {
        let p = Project::new();
        let first = fixture_text("conversations/wrapped.json");
        let second = fixture_text("conversations/blocks-open-turn.json");
        p.write(".gitignore", "ignored/\n")
            .write(file, &first)
            .ok(&format!(
                "create -m 'before refactor' --conversation {file}"
            ));
        let before = p.files();
        let after = p.write("a.txt", "refactored").write(file, &second).files();
        has(
            &p.ok(&format!("restore 1 --conversation-out {file}")),
            "To reverse this: git checkpoint undo",
        );
        assert_eq!(
            (p.files(), p.read(file)),
            (before.clone(), first.clone()),
            "{file}"
        );
        p.ok("undo");
        assert_eq!((p.files(), p.read(file)), (after, second), "{file}");
        p.ok("redo");
        assert_eq!((p.files(), p.read(file)), (before, first), "{file}");
    }
}

#[test]
fn a_dry_run_prints_the_plan_that_a_real_run_applies() {
    let p = Project::new();
    p.write("was", "1").ok("create");
    let before = p
        .write("a.txt", "2")
        .write("new", "n")
        .write(".gitignore", "was\n")
        .write("was", "2")
        .remove("src")
        .files();
    let dry = p.json("restore 1 --dry-run");
    assert_eq!((p.files(), p.ids("list").len()), (before, 1));
    let real = p.json("restore 1");
    assert_eq!(
        [&dry["changes"], &dry["rescued"]],
        [&real["changes"], &real["rescued"]]
    );
    assert_eq!(
        column(&real["changes"], "action"),
        ["removed", "modified", "removed", "added", "modified"]
    );
}

#[test]
fn files_that_are_right_are_not_touched_and_hard_links_are_not_written_through() {
    let p = Project::new();
    p.ok("create");
    p.write("a.txt", "edited").sh("ln a.txt ../other-name");
    let stamp = || {
        std::fs::metadata(p.dir.join("src/b.txt"))
            .map(|found| (found.ino(), found.ctime(), found.ctime_nsec()))
            .unwrap()
    };
    let before = stamp();
    p.ok("restore 1");
    assert_eq!(
        (stamp(), p.read("../other-name")),
        (before, "edited".to_owned())
    );
    has(&p.ok("restore 1"), "Nothing to restore");
}

#[test]
fn keep_new_leaves_newer_files() {
    let p = Project::new();
    p.ok("create");
    p.write("new", "n")
        .write("a.txt", "2")
        .ok("restore 1 --keep-new");
    p.write("a.txt", "3")
        .git("-c checkpoint.keepNew=true checkpoint restore 1");
    assert_eq!([p.read("new"), p.read("a.txt")], ["n", "a\n"]);
}

#[test]
fn only_and_paths_limit_what_goes_back() {
    let p = Project::new();
    p.save(chat(&["one"]));
    p.write("a.txt", "2").save(chat(&["one", "two"]));
    p.ok("task write --task later");
    for (limit, content, turns) in [
        ("--only files", "a\n", 2),
        ("-- a.txt", "a\n", 2),
        ("--only conversation", "2", 1),
        ("", "a\n", 1),
    ] {
        p.ok(&format!("restore 1 {limit}"));
        assert_eq!(
            (
                p.read("a.txt").as_str(),
                p.json("status")["turns"].as_u64(),
                p.run("task read").code
            ),
            (content, Some(turns), 2 - turns as i32)
        );
        p.ok("undo");
        assert_eq!(
            (p.read("a.txt"), p.ok("show --conversation")),
            ("2".to_owned(), chat(&["one", "two"]))
        );
    }
    has(&p.refused("restore 1 -- a.tx"), "matches no file");
}

#[test]
fn branch_switches_to_the_base_and_undo_switches_back() {
    let p = Project::new();
    let base = p.git("rev-parse HEAD");
    let first = p.write("a.txt", "uncommitted").files();
    p.ok("create");
    p.write("later", "l")
        .commit()
        .write("staged", "s")
        .git("add staged");
    let after = p.files();
    let status = p.git("status --porcelain --branch");
    has(&p.refused("restore 1 --branch=main"), "already exists");
    p.ok("restore 1 --branch=try");
    for _ in 0..2 {
        assert_eq!(
            (
                p.files(),
                p.git("status --porcelain --branch"),
                p.git("rev-parse HEAD")
            ),
            (first.clone(), "## try\n M a.txt".to_owned(), base.clone())
        );
        p.ok("undo");
        assert_eq!(
            (
                p.files(),
                p.git("status --porcelain --branch"),
                p.git("branch --list try")
            ),
            (after.clone(), status.clone(), String::new())
        );
        p.ok("redo");
    }
    p.write("a.txt", "only in the index").git("add a.txt");
    has(
        &p.write("a.txt", "other").refused("restore 1 --branch"),
        "staged content",
    );
}

#[test]
fn undo_passes_unsaved_edits_first_and_redo_returns_to_them() {
    let p = Project::new();
    p.write("a.txt", "1").ok("create");
    p.write("a.txt", "2").ok("create");
    p.write("a.txt", "unsaved");
    for (command, content) in [
        ("undo", "2"),
        ("undo", "1"),
        ("redo", "2"),
        ("redo", "unsaved"),
        ("undo", "2"),
        ("undo", "1"),
    ] {
        p.ok(command);
        assert_eq!(p.read("a.txt"), content);
    }
    has(&p.refused("undo"), "nothing to undo");
    p.write("a.txt", "a new way").ok("create");
    has(&p.refused("redo"), "nothing to redo");
}

#[test]
fn without_its_note_a_checkpoint_removes_nothing() {
    let p = Project::new();
    p.ok("create");
    p.git("notes --ref checkpoints/s remove refs/checkpoints/s");
    has(
        &p.write("a.txt", "2")
            .write("new", "n")
            .run("restore 1")
            .ok()
            .err,
        "none is removed",
    );
    assert_eq!([p.read("a.txt"), p.read("new")], ["a\n", "n"]);
}

#[test]
fn names_that_a_filesystem_would_confuse_are_refused_before_any_change() {
    let cases = [
        ("core.ignoreCase", "Dir/x", "dir/y", "one name"),
        (
            "core.precomposeUnicode",
            "caf\u{e9}",
            "cafe\u{301}",
            "one name",
        ),
        (
            "checkpoint.windowsNames",
            "aux.c",
            "what?",
            "Windows cannot hold",
        ),
    ];
    // The names have to exist side by side first, which only such a filesystem allows.
    if !cfg!(target_os = "linux") {
        return;
    }
    for (setting, one, other, complaint) in cases {
        let p = Project::new();
        p.write(one, "1").write(other, "2").ok("create");
        let before = p.remove(one).remove(other).write("a.txt", "edited").files();
        p.git(&format!("config {setting} true"));
        has(&p.refused("restore 1"), complaint);
        assert_eq!(p.files(), before);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_is_confused_only_with_a_file_that_stays() {
    for (then, now) in [("src/Dir/x", "src/dir/deep/y"), ("src/File", "src/file")] {
        let p = Project::new();
        let saved = p.write(then, "1").files();
        p.ok("create");
        p.sh("rm -rf src/Dir src/File; git config core.ignoreCase true");
        let before = p.write(now, "2").files();
        has(&p.refused("restore 1 --keep-new"), "one name");
        assert_eq!(p.files(), before);
        p.ok("restore 1");
        assert_eq!(p.files(), saved);
    }
}

#[test]
fn rescued_files_come_back_in_a_copy_of_the_repository() {
    let p = Project::new();
    p.write(".env", "old").ok("create");
    let before = p.write(".gitignore", ".env").write(".env", "newer").files();
    p.ok("restore 1");
    p.sh("cp -a . ../copy");
    p.at("copy").ok("undo");
    assert_eq!(p.at("copy").files(), before);
}

#[test]
fn a_file_too_large_for_memory_comes_back_loose_or_packed_and_never_damaged() {
    let p = Project::new();
    let content: String = (0..1_300_000).map(|number| format!("{number}\n")).collect();
    p.write("a.txt", &content).ok("create");
    let object = p.object_file("refs/checkpoints/s:a.txt");
    let sound = std::fs::read(&object).unwrap();
    let mut flipped = sound.clone();
    flipped[sound.len() / 2] ^= 0x10;
    p.write("a.txt", "now");
    for damaged in [&sound[..sound.len() / 2], &flipped] {
        std::fs::remove_file(&object).unwrap();
        has(
            &p.write(&object, damaged).refused("restore 1"),
            "its content is damaged",
        );
        assert_eq!(p.read("a.txt"), "now");
    }
    p.write(&object, sound);
    for _loose_then_packed in 0..2 {
        p.write("a.txt", "now").ok("restore 1");
        assert!(p.read("a.txt") == content);
        p.git("repack -adq --window=0");
    }
    assert!(!object.exists());
}
