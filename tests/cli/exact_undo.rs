//! A command and its undo leave every byte as it was, or name what they could not.

use crate::support::*;

const OVERSIZE: [u8; 2048] = [b'x'; 2048];

fn with_small_limit() -> Project {
    let p = Project::new();
    p.git("config checkpoint.maxFileSize 1k");
    p
}

/// Runs `line`, and then undo, redo and undo, each of which must give exactly the files on its side of `line`.
#[track_caller]
fn there_and_back(p: &Project, line: &str) {
    let before = p.files();
    p.ok(line);
    let after = p.files();
    assert_ne!(before, after, "{line} changed nothing");
    for (command, expected) in [("undo", &before), ("redo", &after), ("undo", &before)] {
        p.ok(command);
        assert_eq!(&p.files(), expected, "after {line} and {command}");
    }
}

fn omitted_now(p: &Project) -> Vec<String> {
    column(&p.json("create")["omitted"], "path")
}

#[test]
fn a_restored_file_that_is_ignored_now_goes_again() {
    for line in ["restore 1 -- logs", "revert 2 -- logs"] {
        let p = Project::new();
        p.write("logs/x.log", "old").ok("create");
        p.remove("logs").write(".gitignore", "*.log\n").ok("create");
        there_and_back(&p, line);
        assert!(!p.exists("logs"));
    }
}

#[test]
fn a_restored_file_that_is_too_large_now_goes_again() {
    let p = with_small_limit();
    p.write("big", OVERSIZE).ok("create --include big");
    p.remove("big").ok("create");
    there_and_back(&p, "restore 1");
}

#[test]
fn a_restored_ignored_file_in_a_nested_repository_goes_again() {
    let p = Project::new();
    p.git("clone -q . lib");
    p.write("lib/x.log", "old").ok("create");
    p.remove("lib/x.log").write("lib/.gitignore", "*.log\n");
    there_and_back(&p, "restore 1 -- lib/x.log");
}

#[test]
fn an_edit_to_a_restored_ignored_file_is_rescued_by_the_undo() {
    let p = Project::new();
    p.write("x.log", "old").ok("create");
    p.remove("x.log").write(".gitignore", "*.log\n");
    p.ok("restore 1 -- x.log");
    let undone = p.write("x.log", "edited since").json("undo");
    assert_eq!(column(&undone["rescued"], "path"), ["x.log"]);
    p.ok("redo");
    assert_eq!(p.read("x.log"), "edited since");
    assert!(!p.stores("edited since"));
}

fn with_lossy_filter() -> Project {
    let p = Project::new();
    p.sh("git config filter.strip.clean 'sed /output/d'; git config filter.strip.smudge cat");
    p
}

#[test]
fn a_file_that_a_restore_only_made_ignored_is_neither_rewritten_nor_held() {
    let p = with_lossy_filter();
    p.write(".gitattributes", "*.nb filter=strip\n")
        .write(".gitignore", "*.nb\ndata/\n")
        .ok("create");
    p.write(".gitignore", "")
        .write("n.nb", "code\noutput\n")
        .write("data/rows", "1");
    there_and_back(&p, "restore 1");
    assert_eq!(omitted_now(&p), [""; 0]);
}

#[test]
fn a_file_that_a_restore_only_took_the_filter_from_is_not_rewritten() {
    let p = with_lossy_filter();
    p.ok("create");
    p.write(".gitattributes", "*.nb filter=strip\n")
        .write("n.nb", "code\noutput\n");
    there_and_back(&p, "restore 1 -- .gitattributes");
}

#[test]
fn a_restored_file_that_the_filter_makes_look_unchanged_goes_back() {
    let p = with_lossy_filter();
    p.write("n.nb", "code\noutput\n").ok("create");
    p.write(".gitattributes", "*.nb filter=strip\n")
        .write("n.nb", "code\n");
    there_and_back(&p, "restore 1 -- n.nb");
}

#[test]
fn undoing_an_ignore_rule_does_not_strip_the_file_that_it_covered() {
    let p = with_lossy_filter();
    p.write(".gitattributes", "*.nb filter=strip\n")
        .write("n.nb", "code\noutput\n")
        .ok("create");
    let before = p.files();
    p.write(".gitignore", "*.nb\n").ok("undo");
    assert_eq!(p.files(), before);
}

#[test]
fn a_file_edited_while_a_restore_had_it_ignored_stays_and_is_held() {
    let p = Project::new();
    p.write(".gitignore", "env\n").ok("create");
    p.write(".gitignore", "").write("env", "public");
    p.ok("restore 1");
    p.write("env", "private now").ok("undo");
    assert_eq!(p.read("env"), "private now");
    assert_eq!(omitted_now(&p), ["env"]);
    assert!(!p.stores("private now"));
}

#[test]
fn a_filter_that_the_restore_removes_or_rolls_back_is_not_needed_for_the_undo() {
    for older_script in [None, Some("cat")] {
        let p = Project::new();
        p.sh("git config filter.crypt.clean ./crypt; git config filter.crypt.smudge ./crypt");
        if let Some(body) = older_script {
            p.script("crypt", body);
        }
        p.ok("create");
        p.script("crypt", "tr a-z n-za-m")
            .write(".gitattributes", "*.sec filter=crypt\n")
            .write("x.sec", "precious\n");
        there_and_back(&p, "restore 1");
        assert!(!p.stores("precious"));
    }
}

#[test]
fn a_file_comes_back_through_the_script_that_comes_back_with_it() {
    for later_script in [None, Some("cat")] {
        let p = Project::new();
        p.sh("git config filter.crypt.clean ./crypt; git config filter.crypt.smudge ./crypt");
        p.script("crypt", "tr a-z n-za-m")
            .write(".gitattributes", "*.sec filter=crypt\n")
            .write("a.sec", "precious\n")
            .ok("create");
        let saved = p.files();
        p.remove("a.sec").remove("crypt");
        if let Some(body) = later_script {
            p.script("crypt", body);
        }
        p.ok("undo");
        assert_eq!(p.files(), saved);
    }
}

#[test]
fn a_file_whose_filter_is_no_longer_configured_is_named() {
    let p = Project::new();
    p.sh("for way in clean smudge; do git config filter.crypt.$way 'tr a-z n-za-m'; done");
    p.write(".gitattributes", "*.sec filter=crypt\n")
        .write("x.sec", "precious\n")
        .ok("create");
    p.remove("x.sec")
        .git("config --remove-section filter.crypt");
    has(&p.run("undo").ok().err, "as it stored them: x.sec");
}

#[test]
fn a_filter_that_still_works_leaves_nothing_rescued() {
    let p = Project::new();
    p.sh("for way in clean smudge; do git config filter.crypt.$way 'tr a-z n-za-m'; done");
    p.ok("create");
    p.write(".gitattributes", "*.sec filter=crypt\n")
        .write("x.sec", "precious\n");
    assert_eq!(column(&p.json("restore 1")["rescued"], "path"), [""; 0]);
    assert_eq!(p.sh("grep -rl precious . || true"), "");
}

#[test]
fn a_file_that_was_too_large_during_a_restore_is_not_held() {
    let p = with_small_limit();
    p.write("data", "small").ok("create");
    p.write("data", OVERSIZE);
    there_and_back(&p, "restore 1");
    p.write("data", "small again").ok("create");
    assert_eq!(p.git("show refs/checkpoints/s:data"), "small again");
}

#[test]
fn a_held_file_is_still_held_when_it_comes_back() {
    let p = Project::new();
    p.ok("create");
    p.write("env", "old").ok("create");
    p.write(".gitignore", "env\n").write("env", "private");
    p.ok("restore 1");
    there_and_back(&p, "restore 2");
    assert_eq!(omitted_now(&p), ["env"]);
    assert!(!p.stores("private"));
}

#[test]
fn what_a_redo_rescued_comes_back_with_the_next_undo() {
    let p = Project::new();
    p.write(".gitignore", "x\n").ok("create");
    p.write(".gitignore", "").write("x", "saved").ok("create");
    p.remove("x").ok("undo");
    p.ok("undo");
    p.write("x", "ignored, and the only copy");
    there_and_back(&p, "redo");
}

#[test]
fn omitted_paths_that_vanished_changed_or_appeared_are_named() {
    for line in ["undo", "restore 1", "restore 1 --dry-run", "revert 2"] {
        let p = with_small_limit();
        p.write("gone", OVERSIZE)
            .write("edited", OVERSIZE)
            .write("same", OVERSIZE);
        // The filesystem's clock must have moved on by the time of the checkpoint.
        std::thread::sleep(std::time::Duration::from_millis(15));
        p.ok("create");
        p.remove("gone")
            .write("edited", [b'y'; 2048])
            .write("new", OVERSIZE)
            .write("a.txt", "2")
            .ok("create");
        let mut left = column(&p.json(line)["left"], "path");
        left.sort();
        assert_eq!(left, ["edited", "gone", "new"], "{line}");
    }
}

#[test]
fn a_step_that_only_deleted_an_omitted_file_is_named() {
    let p = with_small_limit();
    p.write("weights", OVERSIZE).ok("create");
    p.remove("weights").ok("create");
    has(&p.refused("undo"), "weights");

    p.write("a.txt", "2").write("later", OVERSIZE).ok("create");
    p.remove("later").ok("create");
    has(&p.ok("undo"), "later (it is missing");
}

#[test]
fn a_rescued_file_that_has_been_pruned_is_named() {
    let p = Project::new();
    p.write("env", "old").ok("create");
    p.write(".gitignore", "env\n").write("env", "newer");
    p.ok("restore 1");
    p.remove(".git/checkpoint-rescued");
    has(&p.ok("undo"), "env (it cannot be brought back");
}

#[test]
fn what_another_session_did_before_a_restore_does_not_stop_its_undo() {
    for line in ["restore 1", "revert 2"] {
        let p = Project::new();
        p.ok("create");
        p.write("a.txt", "2").ok("create");
        p.write("a.txt", "3").session("t").ok("create");
        p.ok("resume s");
        there_and_back(&p, line);
    }
}

#[test]
fn an_undo_after_a_resume_names_the_way_back() {
    for target in ["s", "s@2"] {
        let p = Project::new().session("");
        for content in ["1", "2", "3"] {
            p.write("a.txt", content).ok("create --session s");
        }
        p.write("a.txt", "mine").ok("create --session t");
        p.ok(&format!("resume {target}"));
        p.ok("create --allow-empty");
        has(&p.refused("undo"), "git checkpoint resume t@1");
        has(&p.run("undo --force").ok().err, "git checkpoint resume t@1");
    }
}

#[test]
fn a_redo_over_unsaved_edits_and_its_undo_say_where_those_are() {
    let p = Project::new();
    p.ok("create");
    p.write("a.txt", "2").ok("create");
    p.ok("undo");
    let redone = p.write("new", "unsaved").ok("redo");
    has(&redone, "To reverse this: git checkpoint restore s@4");
    has(&p.run("undo").ok().err, "git checkpoint restore s@4");
}

/// After `restore --branch=try`, with two more commits on `main`.
fn switched_to_try() -> Project {
    let p = Project::new();
    p.ok("create");
    p.write("a.txt", "2").commit().write("a.txt", "3").commit();
    p.ok("restore 1 --branch=try");
    p
}

#[test]
fn undo_does_not_take_a_branch_that_another_worktree_uses() {
    for then in [
        "true",
        "git -c sequence.editor='echo break >' rebase -qi HEAD~",
        "git bisect start HEAD HEAD~2",
    ] {
        let p = switched_to_try();
        p.git("worktree add -q ../other main");
        p.at("other").sh(then);
        let files = p.files();
        let state = p.git_state();
        has(&p.refused("undo"), "'main' is in use by the worktree at");
        assert_eq!(p.files(), files);
        has(&p.run("undo --force").ok().err, "HEAD and the index stay");
        assert_eq!(p.read("a.txt"), "3");
        assert_eq!(p.git_state(), state);
    }
}

#[test]
fn redo_does_not_take_one_either() {
    let p = switched_to_try();
    p.ok("undo");
    p.git("worktree add -q -b try ../other");
    has(&p.refused("redo"), "'try' is in use by the worktree at");
    assert_eq!(p.git("branch --show-current"), "main");
}

#[test]
fn undo_keeps_a_branch_that_another_worktree_has_too() {
    let p = switched_to_try();
    p.git("worktree add -q --force ../other try");
    has(&p.run("undo").ok().err, "so it stays");
    assert_eq!(p.git("branch --show-current"), "main");
    p.at("other").git("rev-parse --verify HEAD");
}

#[test]
fn a_nested_repository_and_its_worktree_are_both_restored() {
    let p = Project::new();
    p.git("clone -q . lib");
    p.at("project/lib").git("worktree add -q ../lib-feature");
    p.write("lib/env", "")
        .write("lib-feature/env", "")
        .ok("create");
    for tree in ["lib", "lib-feature"] {
        p.at(&format!("project/{tree}"))
            .write("a.txt", tree)
            .write(".gitignore", "env\n")
            .write("env", format!("rescued from {tree}"));
    }
    there_and_back(&p, "restore 1");
    let sessions = p.at("project/lib").git("for-each-ref refs/checkpoints");
    p.ok("create");
    assert_eq!(
        p.at("project/lib").git("for-each-ref refs/checkpoints"),
        sessions
    );
}

#[test]
fn working_trees_that_would_share_our_locks_are_omitted() {
    let p = Project::new();
    p.git("clone -q . ../library");
    p.git("submodule add -q ../library sub");
    p.commit()
        .sh("cp -a sub copy; git worktree add -q sub/inner");
    assert_eq!(omitted_now(&p), ["copy", "sub/inner"]);
    p.write("sub/a.txt", "2").write("copy/a.txt", "3");
    has(&p.ok("restore 1"), "copy");
    assert_eq!([p.read("sub/a.txt"), p.read("copy/a.txt")], ["a\n", "3"]);
}
