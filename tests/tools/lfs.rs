//! With git-lfs: checkpoints hold pointers, and the content behind them is not lost.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::support::*;

const PRUNE: &str = "lfs prune --force";

/// A project with a remote, and with `m.bin` committed and pushed through git-lfs.
fn project() -> Project {
    project_with("")
}

fn project_with(setup: &str) -> Project {
    let p = Project::new();
    p.sh(&format!(
        "{setup}\ngit lfs install; git lfs track '*.bin'; echo committed >m.bin"
    ));
    p.commit().add_remote();
    p
}

/// Makes a checkpoint for each of these contents of `m.bin`.
fn save_each(p: &Project, contents: &[&str]) {
    for content in contents {
        p.write("m.bin", content).ok("create");
    }
}

/// The files in the git directory that hold `text`.
fn holders(p: &Project, text: &str) -> Vec<String> {
    let found = p.sh(&format!("grep -rl '{text}' .git || true"));
    found.lines().map(str::to_owned).collect()
}

#[track_caller]
fn assert_restores(p: &Project, id: &str, content: &str) {
    p.ok(&format!("restore {id}"));
    assert_eq!(p.read("m.bin"), content);
}

#[test]
fn files_stay_pointers_and_missing_content_stops_the_restore() {
    let p = project();
    p.write("x.bin", "first content")
        .round_trip(|p| _ = p.write("x.bin", "second content"));
    has(&p.git("show refs/checkpoints/s:x.bin"), "oid sha256:");
    p.ok("push");
    let remote = p.at("remote.git");
    assert!(!p.stores("content") && !remote.sh("grep -rl 'first content' lfs").is_empty());
    remote.remove("lfs");
    p.remove(".git/lfs/objects").remove(".git/checkpoint-lfs");
    has(&p.refused("restore 1"), "cannot restore 'x.bin'");
    assert_eq!(p.read("x.bin"), "second content");
}

#[test]
fn undo_brings_back_an_edit_after_lfs_prune() {
    let p = project();
    p.ok("create");
    p.write("m.bin", "unsaved").ok("restore 1");
    p.git("lfs prune");
    p.ok("undo");
    assert_eq!(p.read("m.bin"), "unsaved");
}

#[test]
fn every_checkpoint_survives_lfs_prune_and_the_loss_of_the_state_directory() {
    for setup in [
        "",
        "git config lfs.storage elsewhere",
        "git config lfs.storage \"$HOME/store\"",
    ] {
        let p = project_with(setup);
        save_each(&p, &["one", "two", "three"]);
        p.remove(".git/checkpoint").git(PRUNE);
        p.ok("doctor");
        assert_restores(&p, "1", "one");
        assert_restores(&p, "2", "two");
    }
}

#[test]
fn content_from_a_commit_that_was_dropped_survives() {
    let p = project();
    p.write("m.bin", "dropped").commit();
    // With an index that is newer than the file, the first scan takes git's blob and runs no filter.
    p.sh("touch -d '1 minute ago' m.bin; git update-index --refresh");
    p.ok("create");
    p.git("reset --hard HEAD^");
    p.git(PRUNE);
    assert_restores(&p, "1", "dropped");
}

#[test]
fn a_store_on_another_filesystem_is_copied_from_but_not_for_what_is_pushed() {
    let store = tempfile::tempdir_in("/dev/shm").unwrap();
    let p = project_with(&format!(
        "git config lfs.storage {}",
        store.path().display()
    ));
    p.ok("create");
    let device = |path| fs::metadata(path).unwrap().dev();
    if device(store.path()) != device(&p.dir) {
        assert!(holders(&p, "^committed$").is_empty());
    }
    save_each(&p, &["one", "two"]);
    p.git(PRUNE);
    assert_restores(&p, "2", "one");
    p.ok("doctor");
}

#[test]
fn content_survives_the_worktree_that_saved_it() {
    let p = project();
    p.git("worktree add ../linked");
    save_each(&p.at("linked"), &["one", "two"]);
    p.git("worktree remove --force ../linked");
    p.git(PRUNE);
    assert_restores(&p, "1", "one");
}

#[test]
fn content_in_a_nested_repository_survives() {
    let p = project();
    p.git("clone ../remote.git inner");
    let inner = p.at("project/inner");
    for content in ["one", "two"] {
        inner.write("m.bin", content);
        p.ok("create");
    }
    inner.git(PRUNE);
    p.ok("restore 1");
    assert_eq!(inner.read("m.bin"), "one");
}

#[test]
fn bisect_and_push_find_content_that_git_lfs_has_pruned() {
    let p = project();
    save_each(&p, &["good", "bad", "bad still"]);
    p.git(PRUNE);
    has(&p.ok("bisect -- grep -q good m.bin"), "s@2");
    p.git(PRUNE);
    p.ok("push");
    p.at("remote.git").sh("grep -rq good lfs");
}

#[test]
fn what_an_earlier_release_saved_is_kept_from_the_next_checkpoint_on() {
    let p = project();
    save_each(&p.session("ended"), &["one"]);
    save_each(&p, &["two", "three"]);
    p.remove(".git/checkpoint-lfs");
    has(&p.ok("doctor"), "'git lfs prune' would delete");
    p.ok("create");
    p.git(PRUNE);
    assert_restores(&p, "ended@1", "one");
    assert_restores(&p, "1", "two");
}

#[test]
fn content_is_freed_with_the_last_checkpoint_that_names_it() {
    let p = project();
    save_each(&p.session("other"), &["in both"]);
    save_each(&p, &["pruned away", "in both", "newest"]);
    p.write("x.bin", "to forget").ok("create");
    let is_left = |text: &str| {
        p.git(PRUNE);
        !holders(&p, text).is_empty()
    };

    p.ok("prune --keep 1 --dry-run");
    assert!(is_left("pruned away"));
    p.ok("prune --keep 1");
    assert!(!is_left("pruned away") && is_left("in both"));
    p.session("").ok("delete other");
    assert!(!is_left("in both") && is_left("to forget"));
    p.ok("forget x.bin");
    assert!(!is_left("to forget") && is_left("newest"));
}

#[test]
fn content_that_was_freed_is_kept_again_though_the_file_has_not_changed() {
    let p = project();
    save_each(&p, &["one"]);
    p.ok("create");
    p.ok("delete s");
    p.git(PRUNE);
    p.ok("create");
    p.remove("m.bin").git(PRUNE);
    assert_restores(&p, "1", "one");
}

#[test]
fn content_that_is_here_comes_back_whatever_git_lfs_is_told_to_skip() {
    for setup in [
        "git lfs install --local --skip-smudge",
        "git config lfs.fetchexclude '*.bin'",
        "git config lfs.fetchinclude other",
    ] {
        let p = project();
        p.sh(setup);
        p.write("m.bin", "one")
            .round_trip(|p| _ = p.write("m.bin", "two"));
        assert!(!p.exists(".git/checkpoint-rescued"), "{setup}");
    }
    let p = project().env("GIT_LFS_SKIP_SMUDGE", "1");
    p.write("m.bin", "one")
        .round_trip(|p| _ = p.remove("m.bin"));
}

#[test]
fn a_pointer_that_was_on_disk_comes_back_as_a_pointer() {
    let p = project();
    p.write("m.bin", p.git("show HEAD:m.bin") + "\n")
        .round_trip(|p| _ = p.write("m.bin", "committed\n"));
}

#[test]
fn a_restore_says_when_it_could_only_write_the_pointer() {
    let p = project();
    save_each(&p, &["theirs"]);
    p.ok("push");
    let mate = p.clone_as("mate");
    mate.git("lfs install --skip-smudge");
    let ran = mate.run("resume origin/s").ok();
    has(&mate.read("m.bin"), "oid sha256:");
    has(&ran.err, "only the LFS pointer of 'm.bin'");

    mate.git("lfs fetch --all");
    assert_restores(&mate, "s@1", "theirs");
}

#[test]
fn doctor_finds_lost_content_and_mends_it_from_the_working_tree() {
    let p = project();
    save_each(&p, &["gone for good", "still on disk"]);
    p.remove(".git/lfs").remove(".git/checkpoint-lfs");
    let found = p.run("doctor");
    assert_eq!(found.code, 1);
    has(&found.out, "s@1, 'm.bin': its LFS content");
    has(&found.out, "s@2, 'm.bin': its LFS content");

    assert_eq!(p.run("doctor --repair").code, 1);
    p.ok("delete 1");
    p.remove("m.bin").git(PRUNE);
    p.ok("doctor");
    assert_restores(&p, "2", "still on disk");
}

#[test]
fn damaged_content_is_never_restored() {
    let p = project();
    save_each(&p, &["version one", "version two"]);
    p.write(&holders(&p, "version one")[0], "version 0ne");
    has(&p.refused("restore 1"), "is damaged");
    has(&p.run("doctor").out, "is damaged");

    p.write("m.bin", "version one").ok("doctor --repair");
    assert!(holders(&p, "version 0ne").is_empty());
    p.remove("m.bin");
    assert_restores(&p, "1", "version one");
}

#[test]
fn an_untracked_repository_keeps_its_pointers_although_git_lfs_is_not_run() {
    let p = project();
    p.git("clone -q ../remote.git vendor");
    p.round_trip(|p| _ = p.write("vendor/m.bin", "edited"));
    let vendor = p.at("project/vendor");
    assert!(!vendor.stores("committed") && vendor.stores("edited"));
}
