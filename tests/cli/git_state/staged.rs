//! The index.

use super::scene::*;
use crate::support::*;

/// In the middle of a merge, with a conflict in `a.txt`.
fn in_conflict() -> Project {
    let p = Project::new();
    p.sh(
        "git switch -qc side; echo side >a.txt; git commit -qam side; git switch -q main
        echo main >a.txt; git commit -qam main; git merge -q side || true",
    );
    p
}

#[test]
fn what_the_agent_staged_is_not_shipped_by_the_next_commit() {
    let p = busy(Project::new());
    for script in [
        "echo work >src/b.txt; git add -A",
        "git reset -q",
        "git rm -qr --cached src",
        "git rm -qr src; echo file >src; git add src",
        "git update-index --chmod=+x src/b.txt",
        "echo x >'we ird\t:(name)*'; git add -N .",
    ] {
        assert_reversible(&p, script);
    }
}

#[test]
fn intent_to_add_comes_back_for_a_file_that_had_been_deleted() {
    let p = Project::new();
    p.sh("mkdir new; echo 1 >new/plain; echo 2 >new/run; chmod +x new/run; git add -N new; rm -r new");
    assert_reversible(&p, "git add -A");
}

#[test]
fn conflicts_from_a_stash_stop_a_restore_onto_a_new_branch() {
    let p = Project::new();
    p.ok("create");
    p.sh("echo 1 >a.txt; git stash -q; echo 2 >a.txt; git commit -qam two; git stash pop || true");
    let before = (state(&p), p.files());
    has(
        &p.refused("restore 1 --branch=new --force"),
        "the index has conflicts",
    );
    assert_eq!((state(&p), p.files()), before);
}

#[test]
fn what_the_user_has_staged_since_stays() {
    let p = Project::new();
    p.write("mine", "x").write("both", "x");
    turn(&p, "echo work >a.txt; git add a.txt both");
    p.git("add mine");
    p.git("update-index --chmod=+x both");
    has(&p.ok("undo"), "index both (it has changed since)");
    assert_eq!(p.git("diff --cached --name-only"), "both\nmine");
}

#[test]
fn conflicts_come_back_while_the_merge_goes_on() {
    let p = in_conflict();
    assert_reversible(&p, "echo resolved >a.txt; git add a.txt");
    has(&p.git("status --porcelain"), "UU a.txt");
}

#[test]
fn a_merge_is_named_and_neither_begun_nor_ended() {
    let p = in_conflict();
    let conflicts = p.git("ls-files --unmerged");
    turn(&p, "git merge --abort");
    has(&p.run("undo").ok().err, "a merge was in progress then");
    assert_eq!(p.git("ls-files --unmerged"), conflicts);
    assert!(!p.exists(".git/MERGE_HEAD"));

    p.git("reset -q --hard");
    turn(&p, "git merge -q side || true");
    has(&p.refused("undo"), "a merge is in progress");
    has(&p.run("undo --force").ok().err, "still in progress");
    assert_eq!(p.git("status --porcelain"), "");
}

#[test]
fn sparse_and_split_indexes_come_back_as_they_were() {
    for set_up in [
        "sparse-checkout set --sparse-index docs",
        "sparse-checkout set docs",
        "update-index --split-index",
    ] {
        let p = Project::new();
        p.write("docs/x", "1")
            .write("src/b.txt", "second")
            .write("src/new", "new")
            .commit();
        p.git(set_up);
        assert_reversible(&p, "git reset -q --hard HEAD~");
        assert_reversible(
            &p,
            "git reset -q --soft HEAD~; echo 2 >docs/x; git add docs",
        );
    }
}

#[test]
fn a_locked_index_stops_the_undo_before_any_change() {
    let p = Project::new();
    turn(&p, "echo work >a.txt; git add -A");
    p.write(".git/index.lock", "");
    has(&p.refused("undo"), "index.lock");
    assert_eq!(p.read("a.txt"), "work\n");
}
