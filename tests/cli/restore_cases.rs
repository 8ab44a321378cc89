//! The ways in which tools of this kind have lost their users' work.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::support::*;

#[test]
fn a_directory_ignored_since_survives_and_is_not_captured() {
    let p = Project::new();
    p.ok("create");
    p.write(".gitignore", "data/\n")
        .write("data/big.csv", "precious rows");
    let after = p.files();
    p.ok("restore 1");
    assert!(!p.exists(".gitignore"));
    assert_eq!(p.read("data/big.csv"), "precious rows");
    p.write("a.txt", "more\n").remove(".git/checkpoint");
    for session in ["s", "another"] {
        assert_eq!(
            column(&p.session(session).json("create")["omitted"], "path"),
            ["data"]
        );
    }
    assert!(!p.stores("precious rows"));
    p.ok("restore 2");
    assert_eq!(p.files(), after);
}

#[test]
fn a_held_path_is_released_by_include_or_by_tracking() {
    let p = Project::new();
    p.ok("create");
    p.write(".gitignore", "*.env\n")
        .write("one.env", "1")
        .write("two.env", "2")
        .ok("restore 1");
    p.git("add two.env");
    assert_eq!(column(&p.json("create")["omitted"], "path"), ["one.env"]);
    p.ok("create --include one.env");
    p.write("one.env", "3").ok("create");
    assert_eq!(
        p.git("show refs/checkpoints/s:one.env refs/checkpoints/s:two.env"),
        "32"
    );
}

#[test]
fn a_file_ignored_and_edited_since_is_rescued_and_enters_no_object() {
    let p = Project::new();
    p.write(".env", "old\n").round_trip(|p| {
        _ = p
            .write(".gitignore", ".env\n")
            .write(".env", "the newer value\n")
    });
    let after = p.files();
    let redone = p.json("redo");
    assert_eq!(column(&redone["rescued"], "path"), [".env"]);
    assert_eq!(
        p.read(format!("{}/.env", redone["rescued_to"].as_str().unwrap())),
        "the newer value\n"
    );
    assert_eq!(column(&p.json("show")["rescued"], "path"), [".env"]);
    p.ok("undo");
    assert_eq!(p.files(), after);
    assert!(!p.stores("the newer value"));
}

#[test]
fn a_file_that_was_ignored_at_the_checkpoint_is_not_removed() {
    let p = Project::new();
    p.write(".gitignore", ".env\n")
        .write(".env", "kept")
        .ok("create");
    p.write(".gitignore", "").ok("create");
    assert_eq!(column(&p.json("restore 1")["left"], "path"), [".env"]);
    assert_eq!(p.read(".env"), "kept");
}

#[test]
fn a_force_added_file_in_an_ignored_directory() {
    let p = Project::new();
    p.write(".gitignore", "out/\n")
        .write("out/kept", "1")
        .write("out/junk", "junk")
        .ok("create");
    p.git("add -f out/kept");
    p.round_trip(|p| _ = p.write("out/kept", "2"));
    assert_eq!(
        p.paths_in("s"),
        [".gitignore", "a.txt", "out/kept", "src/b.txt"]
    );
}

#[test]
fn awkward_names() {
    let p = Project::new();
    let mut names: Vec<&[u8]> = vec![
        "日本語/ファイル".as_bytes(),
        b"new\nline",
        b"-rf",
        b"*",
        b"qu\"o'te",
        b" space ",
        b"back\\slash",
        b":colon",
    ];
    names.extend(cfg!(target_os = "linux").then_some(b"bad\xff\xfe".as_slice()));
    for name in &names {
        p.write(OsStr::from_bytes(name), name);
        std::fs::set_permissions(
            p.dir.join(OsStr::from_bytes(name)),
            std::os::unix::fs::PermissionsExt::from_mode(0o600),
        )
        .unwrap();
    }
    p.round_trip(|p| {
        names
            .iter()
            .for_each(|name| std::fs::remove_file(p.dir.join(OsStr::from_bytes(name))).unwrap())
    });
}

#[test]
fn a_link_in_the_place_of_a_file_or_a_directory_is_replaced_not_followed() {
    let p = Project::new();
    let outside = p.at("outside");
    let untouched = outside
        .write("file", "outside")
        .write("b.txt", "outside too")
        .files();
    p.round_trip(|p| {
        _ = p
            .remove("a.txt")
            .link("a.txt", outside.dir.join("file"))
            .remove("src")
            .link("src", &outside.dir)
    });
    assert_eq!(outside.files(), untouched);
}

#[test]
fn ignored_files_in_a_directory_in_the_place_of_a_file_are_rescued() {
    let p = Project::new();
    p.write(".gitignore", "*.log\n");
    p.round_trip(|p| {
        _ = p
            .remove("a.txt")
            .write("a.txt/deep/x.log", "only copy")
            .write("a.txt/seen", "seen")
    });
    assert!(!p.stores("only copy"));
}

#[test]
fn a_nested_repository_in_the_way_is_refused() {
    for commit in [false, true] {
        let p = Project::new();
        p.ok("create");
        p.remove("a.txt")
            .write("a.txt/inner", "work")
            .write("src/b.txt", "edited")
            .git("init -q a.txt");
        if commit {
            p.at("project/a.txt").commit();
        }
        let before = p.files();
        has(
            &p.refused("restore 1"),
            "nested repository 'a.txt' is in the way",
        );
        assert_eq!((p.files(), p.ids("list")), (before, vec!["s@1".to_owned()]));
    }
}

#[test]
fn a_nested_repository_with_no_commit_is_named() {
    let p = Project::new();
    p.write("sub/x", "x").git("init -q sub");
    assert_eq!(column(&p.json("create")["omitted"], "path"), ["sub"]);
    assert_eq!(p.paths_in("s"), ["a.txt", "src/b.txt"]);
}

#[test]
fn uncommitted_work_in_a_submodule_is_covered_and_its_head_and_index_stay() {
    let p = Project::new();
    p.git("clone -q . ../library");
    p.git("submodule add -q ../library sub");
    p.commit().git("config submodule.recurse true");
    let sub = p.at("project/sub");
    sub.write("a.txt", "uncommitted\n")
        .write("new", "new")
        .write(".gitignore", "")
        .git("add new");
    let state = sub.git_state();
    p.round_trip(|_| {
        _ = sub
            .write("a.txt", "later\n")
            .write(".gitignore", "new\n")
            .write("new", "ignored now")
            .write("extra", "x")
    });
    assert_eq!(sub.git_state(), state);
    assert_eq!(
        p.json("show 1")["nested"],
        serde_json::json!([{"path": "sub", "uncommitted": true}])
    );
    p.ok("restore 1 -- sub/a.txt");
    assert!(sub.read("a.txt") == "uncommitted\n" && sub.exists("extra"));
    sub.fsck();
    p.add_remote();
    has(&p.ok("push"), "stays behind");
}

#[test]
fn no_identity_no_signer_and_no_hook() {
    let p = Project::new();
    std::fs::remove_file(p.home.join(".gitconfig")).unwrap();
    for hook in [
        "../signer",
        ".git/hooks/reference-transaction",
        ".git/hooks/post-index-change",
        ".git/hooks/post-checkout",
    ] {
        p.script(hook, &format!("touch {}/called", p.root.display()));
    }
    p.sh("git config user.useConfigOnly true; git config commit.gpgSign true; git config gpg.program $PWD/../signer");
    p.round_trip(|p| _ = p.write("a.txt", "x"));
    p.ok("delete s");
    assert!(!p.exists("../called"));
}

#[test]
fn commits_and_staged_changes_since_stay() {
    Project::new().round_trip(|p| {
        _ = p
            .write("a.txt", "committed")
            .commit()
            .write("staged", "1")
            .git("add staged")
    });
}

#[test]
fn a_commit_with_no_edit_since_does_not_stop_the_undo_of_a_restore() {
    Project::new().round_trip(|p| {
        p.write("a.txt", "committed").ok("create");
        p.commit();
    });
}

#[test]
fn line_endings_come_back_byte_for_byte() {
    let p = Project::new();
    p.write(".gitattributes", "* text=auto\n")
        .write("crlf", "1\r\n2\r\n")
        .write("mixed", "1\r\n2\n")
        .write("cr", "1\r\r\n");
    p.round_trip(|p| {
        _ = p
            .write("crlf", "1\n2\n")
            .write("mixed", "1\r\n2\r\n")
            .remove("cr")
    });

    let p = Project::new();
    p.git("config core.autocrlf true");
    p.write("script.sh", "echo\n")
        .write("windows.txt", "1\r\n")
        .write("edited.txt", "1\r\n")
        .commit()
        .write("edited.txt", "2\r\n");
    p.ok("create");
    assert_eq!(
        p.git("diff --name-only HEAD refs/checkpoints/s"),
        "edited.txt"
    );
    p.round_trip(|p| _ = p.remove("script.sh").remove("windows.txt"));
}

#[test]
fn modes_are_kept() {
    for file_mode in ["true", "false"] {
        let p = Project::new();
        p.git(&format!("config core.fileMode {file_mode}"));
        p.write("private/key", "k")
            .chmod("private/key", 0o600)
            .chmod("private", 0o700)
            .write("run", "r")
            .chmod("run", 0o755);
        p.round_trip(|p| {
            _ = p
                .remove("private")
                .chmod("run", 0o644)
                .chmod("a.txt", 0o400)
        });
        p.ok("redo");
        assert_eq!(p.mode("private"), 0o700);
    }
}

#[test]
fn edits_that_the_index_is_told_to_overlook() {
    let p = Project::new();
    p.sh("git update-index --assume-unchanged a.txt; git update-index --skip-worktree src/b.txt");
    p.write("a.txt", "1\n")
        .write("src/b.txt", "1\n")
        .round_trip(|p| _ = p.write("a.txt", "2\n").write("src/b.txt", "2\n"));
}

#[test]
fn a_same_size_edit_in_the_same_instant_is_always_captured() {
    let p = Project::new();
    let modified = std::time::SystemTime::now();
    for round in 10..30 {
        p.write("a.txt", round.to_string());
        std::fs::File::options()
            .write(true)
            .open(p.dir.join("a.txt"))
            .unwrap()
            .set_modified(modified)
            .unwrap();
        assert_eq!(p.json("create")["created"], true);
    }
    assert_eq!(p.git("show refs/checkpoints/s:a.txt"), "29");
}

#[test]
fn what_a_lossy_filter_drops_is_rescued() {
    let p = Project::new();
    p.git("config filter.strip.clean 'sed /output/d'");
    p.write(".gitattributes", "*.nb filter=strip\n")
        .write("x.nb", "cell 1\n");
    p.round_trip(|p| {
        p.write("x.nb", "cell 2\noutput of hours\n");
        assert_eq!(
            column(&p.json("restore 1 --dry-run")["rescued"], "path"),
            ["x.nb"]
        );
    });
    assert!(!p.stores("output of hours"));
}

#[test]
fn a_filter_that_cannot_give_a_file_back_stops_the_restore() {
    let p = Project::new();
    p.sh("git config filter.store.clean cat; git config filter.store.smudge false");
    p.write(".gitattributes", "*.bin filter=store\n")
        .write("x.bin", "1")
        .ok("create");
    let before = p.write("x.bin", "2").write("a.txt", "2").files();
    has(&p.refused("restore 1"), "cannot restore 'x.bin'");
    assert_eq!(p.files(), before);
}

#[test]
fn an_oversize_file_is_named_and_never_removed() {
    let p = Project::new();
    let omitted = p.write("big", vec![7; 11 << 20]).json("create")["omitted"].clone();
    assert_eq!(column(&omitted, "path"), ["big"]);
    has(&column(&omitted, "reason")[0], "checkpoint.maxFileSize");
    p.write("big", "small now").ok("create");
    p.ok("restore 1");
    assert_eq!(p.read("big"), "small now");
    p.round_trip(|p| _ = p.write("big", vec![8; 11 << 20]));
}

#[test]
fn no_commit_and_no_index() {
    let p = Project::unborn("");
    p.round_trip(|p| _ = p.write("first", "1"));
    p.round_trip(|p| _ = p.write("first", "2"));
    assert!(!p.exists(".git/index"));
}

#[test]
fn from_a_subdirectory() {
    let p = Project::new();
    let src = p.at("project/src");
    p.write("a.txt", "1");
    src.ok("create");
    p.write("a.txt", "2").write("src/b.txt", "2");
    has(&src.ok("status"), "modified ../a.txt");
    has(&src.ok("restore 1 -- b.txt"), "modified b.txt");
    assert_eq!([p.read("a.txt"), p.read("src/b.txt")], ["2", "b\n"]);
    src.ok("restore 1 -- :/a.txt");
    assert_eq!(p.read("a.txt"), "1");
}

#[test]
fn from_a_hook_during_a_partial_commit() {
    let p = Project::new();
    p.script(".git/hooks/pre-commit", "git checkpoint create");
    p.write(".gitignore", "forced\n")
        .write("forced", "f")
        .write("a.txt", "committed")
        .write("src/b.txt", "not")
        .git("add -f forced");
    p.git("commit -qm partial a.txt");
    assert_eq!(p.git("show --name-only --format="), "a.txt");
    assert_eq!(p.git("diff --cached --name-only"), "forced");
    assert_eq!(
        p.git("show refs/checkpoints/s:src/b.txt refs/checkpoints/s:forced"),
        "notf"
    );
}

#[test]
fn a_linked_worktree_has_its_own_session() {
    let p = Project::new().session("");
    p.git("worktree add -q ../linked");
    let linked = p.at("linked");
    let main_session = p.json("create")["session"].clone();
    let before = p.files();
    linked.round_trip(|linked| _ = linked.write("a.txt", "linked"));
    assert_ne!(linked.json("status")["session"], main_session);
    assert_eq!(
        (p.json("status")["session"].clone(), p.files()),
        (main_session, before)
    );
}

#[test]
fn during_a_merge_or_a_rebase_restore_needs_force() {
    for operation in ["merge", "rebase"] {
        let p = Project::new();
        p.ok("create");
        p.sh("git switch -qc side; echo side >a.txt; git commit -qam side; git switch -q main; echo main >a.txt; git commit -qam main");
        assert_eq!(p.try_git(&format!("{operation} side")).code, 1);
        let conflicted = p.files();
        let state = p.git_state();
        p.ok("create");
        has(&p.git("show refs/checkpoints/s:a.txt"), "<<<<<<<");
        has(
            &p.refused("restore 1"),
            &format!("a {operation} is in progress"),
        );
        p.ok("restore 1 --force");
        p.ok("undo --force");
        assert_eq!((p.files(), p.git_state()), (conflicted, state));
    }
}

#[test]
fn a_missing_or_empty_object_is_refused_and_then_rewritten() {
    for empty in [false, true] {
        let p = Project::new();
        p.write("z", "wanted").ok("create");
        let object = p.object_file("refs/checkpoints/s:z");
        std::fs::remove_file(&object).unwrap();
        if empty {
            std::fs::write(&object, "").unwrap();
        }
        let before = p.write("a.txt", "edited").write("z", "edited").files();
        has(&p.refused("restore 1"), "cannot restore 'z'");
        assert_eq!(p.files(), before);
        p.write("z", "wanted").ok("create");
        p.fsck();
    }
}

#[test]
fn a_file_whose_own_object_is_damaged_is_rescued_before_it_is_replaced() {
    let p = Project::new();
    p.ok("create");
    std::thread::sleep(std::time::Duration::from_millis(20));
    p.write("z", "the only copy");
    std::thread::sleep(std::time::Duration::from_millis(20));
    p.ok("create");
    std::fs::remove_file(p.object_file("refs/checkpoints/s:z")).unwrap();
    assert_eq!(column(&p.json("restore 1")["rescued"], "path"), ["z"]);
    p.ok("undo");
    assert_eq!(p.read("z"), "the only copy");
}

#[test]
fn a_file_made_between_undo_and_redo_is_in_a_checkpoint() {
    let p = Project::new();
    p.ok("create");
    p.write("a.txt", "2").ok("create");
    p.ok("undo");
    let saved = p.write("new", "made meanwhile").json("redo")["saved"]["commit"].clone();
    assert_eq!(
        p.git(&format!("show {}:new", saved.as_str().unwrap())),
        "made meanwhile"
    );
    assert_eq!(p.read("a.txt"), "2");
}

#[test]
fn undo_does_not_cross_a_switch_or_another_session_unforced() {
    let p = Project::new();
    p.ok("create");
    p.write("a.txt", "2").ok("create");
    p.git("switch -qc other");
    has(&p.refused("undo"), "git checkpoint undo --force");
    p.git("switch -q main");
    p.write("theirs", "x").session("t").ok("create");
    has(&p.refused("undo"), "another session in this worktree, t@1");
    assert!(p.exists("theirs"));
    p.ok("undo --force");
    assert!(!p.exists("theirs"));
}

#[test]
fn a_checkpoint_with_no_change_does_not_move_the_position() {
    let p = Project::new();
    for content in ["1", "2", "3"] {
        p.write("a.txt", content).ok("create");
    }
    for (command, content) in [("undo", "2"), ("undo", "1"), ("redo", "2"), ("redo", "3")] {
        p.ok(command);
        p.ok("create --allow-empty");
        assert_eq!(p.read("a.txt"), content);
    }
}

#[test]
fn refs_are_the_only_truth() {
    let p = Project::new().session("");
    p.write("key", "k").chmod("key", 0o600).save(chat(&["one"]));
    let first = p.files();
    p.remove("key").save(chat(&["one", "two"]));
    p.sh("git commit -q --amend -m amended; git reflog expire --expire=now --all; git gc -q --prune=now; rm -r .git/checkpoint");
    assert_eq!(p.ids("list").len(), 2);
    assert_eq!(p.ok("show --conversation"), chat(&["one", "two"]));
    p.ok("restore 1");
    assert_eq!(p.files(), first);
    p.ok("doctor");
}
