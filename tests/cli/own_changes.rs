//! Telling a step's own change from what git brought in.

use std::path::Path;

use git_checkpoint::{Checkpoints, Restore};
use serde_json::json;

use crate::api::with_scratch_home;
use crate::support::*;

/// A project with a checkpoint. Its remote has a teammate's commit, which adds `theirs` and changes line 9 of `long`.
pub fn behind_remote(init_options: &str) -> Project {
    let p = Project::unborn(init_options);
    p.sh("seq 1 9 >long");
    let p = p.with_first_commit();
    p.add_remote();
    p.sh("git clone -q ../remote.git ../mate; cd ../mate
        echo theirs >theirs; sed -i.bak s/9/nine/ long; rm long.bak; git add -A
        git -c user.email=mate@example.com commit -qm theirs; git push -q");
    p.git("config pull.rebase false");
    p.ok("create");
    p
}

/// The lines that the patch of `id` adds and removes, with spaces between them.
fn own_lines(p: &Project, id: &str) -> String {
    let patch = p.ok(&format!("diff {id}"));
    let is_changed = |line: &&str| {
        line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---")
    };
    Vec::from_iter(patch.lines().filter(is_changed)).join(" ")
}

const EDIT: &str = "edit() { sed -i.bak s/$1/$2/ ${3:-long}; rm ${3:-long}.bak; }";

/// What happens before the step, the step, and the lines of its own change.
#[rustfmt::skip]
const STEPS: [(&str, &str, &str); 22] = [
    ("", "git pull -q", ""),
    ("", "edit 1 one; git commit -qam mine; git push -q origin HEAD:other", "-1 +one"),
    ("", "git pull -q; edit 1 one; git commit -qam mine; git push -q", "-1 +one"),
    ("", "git pull -q; rm theirs", "-theirs"),
    ("edit 5 five; git commit -qam old", "edit 1 one; git commit -qam mine; git pull -q --rebase", "-1 +one"),
    ("", "edit 1 one; git commit -qam mine; git pull -q --no-edit", "-1 +one"),
    ("edit 5 five; git commit -qam old", "git pull -q --no-commit; edit 1 one; git commit -qam both", "-1 +one"),
    ("edit 5 five; git commit -qam old", "edit 1 one; git commit -qa --amend -m mine", "-1 +one"),
    ("edit 5 five", "git stash -q; git pull -q; git stash pop -q", ""),
    ("edit 5 five", "git stash -q; git pull -q; git stash pop -q; edit 1 one", "-1 +one"),
    ("git switch -qc side; edit 5 five", "edit five six; git commit -qam mine; git switch -q main", ""),
    ("echo new >new", "git switch -qc side; git add -A; git commit -qm mine; git switch -q main", ""),
    ("echo new >new; git switch -qc side", "git add -A; git commit -qm mine; git switch -q main; git pull -q", ""),
    ("git pull -q", "git switch -q --detach HEAD~1; edit 1 one", "-1 +one"),
    ("git pull -q", "git reset -q --soft HEAD~1; edit 1 one", "-1 +one"),
    ("git pull -q", "git reset -q HEAD~1; edit 1 one; git add -A; git commit -qm squashed", "-1 +one"),
    ("git pull -q; edit 5 five", "git reset -q --hard HEAD~1", "-five +5"),
    ("edit 9 mine", "git fetch -q; git reset -q --hard origin/main", "-mine +nine"),
    ("edit 9 mine; git commit -qam old", "git pull -q || true", ""),
    ("edit 9 mine; git commit -qam old", "git pull -q --rebase || true", ""),
    ("", "git checkout -q --orphan new; edit 1 one; git commit -qam root", "-1 +one"),
    ("git switch -qc side; git mv long moved; git commit -qm moved; git switch -q main; edit 5 five",
        "git stash -q; git switch -q side; git stash pop -q", ""),
];

fn check_steps(init_options: &str, cases: &[(&str, &str, &str)]) {
    for (before, step, expected) in cases {
        let p = behind_remote(init_options);
        p.sh(&format!("{EDIT}\n{before}"));
        p.ok("create");
        p.sh(&format!("{EDIT}\n{step}"));
        let created = p.json("create");
        assert_eq!(own_lines(&p, "last"), *expected, "{step}");
        let files = usize::from(!expected.is_empty());
        assert_eq!(created["changes"]["files"], files, "{step}");
        assert_eq!(p.json("list")[0]["changes"], created["changes"], "{step}");
    }
}

#[test]
fn a_step_has_only_its_own_change() {
    check_steps("", &STEPS);
}

#[test]
fn with_reftable_and_sha256_too() {
    if Project::outside().git_is_at_least(45) {
        check_steps("--ref-format=reftable --object-format=sha256", &STEPS[2..5]);
    }
}

#[test]
fn a_pull_into_an_unborn_branch_is_gits() {
    behind_remote("").sh("git init -q ../empty; cd ../empty; echo mine >mine
        git checkpoint create; git pull -q ../remote.git main; git checkpoint create
        test -z \"$(git checkpoint diff)\"; test -e theirs");
}

#[test]
fn the_resolution_of_a_conflict_is_an_own_change_and_an_abort_is_not() {
    let resolve = "seq 1 8 >long; echo both >>long; git add long";
    let cases = [
        (
            "--no-rebase",
            format!("{resolve}; git commit -qm merged"),
            true,
        ),
        (
            "--rebase",
            format!("{resolve}; GIT_EDITOR=true git rebase --continue"),
            true,
        ),
        ("--no-rebase", "git merge --abort".to_owned(), false),
        ("--rebase", "git rebase --abort".to_owned(), false),
    ];
    for (how, ending, is_own) in cases {
        let p = behind_remote("");
        p.sh(&format!(
            "{EDIT}; edit 9 mine; git commit -qam old; git checkpoint create"
        ));
        assert_ne!(p.try_git(&format!("pull -q {how}")).code, 0);
        p.ok("create");
        p.sh(&ending);
        p.ok("create");
        let lines = own_lines(&p, "last");
        assert_eq!(lines.ends_with("+both"), is_own, "{ending}: {lines}");
        assert_eq!(lines.is_empty(), !is_own, "{ending}: {lines}");
        assert!(!lines.contains("theirs"), "{ending}: {lines}");
    }
}

#[test]
fn without_a_reflog_it_goes_by_the_commits_and_says_so() {
    let p = behind_remote("");
    p.sh(&format!(
        "{EDIT}; git pull -q; edit 1 one; git commit -qam mine; rm -r .git/logs"
    ));
    assert_eq!(p.json("create")["git"], json!(["estimated"]));
    assert_eq!(own_lines(&p, "last"), "-1 +one");
    assert!(p.ok("list").contains("estimated"));
}

#[test]
fn a_pull_is_shown_as_one_and_two_states_still_differ_by_it() {
    let p = behind_remote("");
    let agent = StandInAgent(p.clone());
    let start = p.json("show")["id"].as_str().unwrap().to_owned();
    let p = p.session("");
    agent.prompt("Update");
    p.sh(&format!("{EDIT}; edit 1 one; git commit -qam mine"));
    agent.hook("PostToolUse");
    p.git("pull -q --no-edit");
    agent.hook("PostToolUse");
    agent.answer();

    let row = &p.json("list")[0];
    assert_eq!(
        row["changes"],
        json!({"files": 1, "insertions": 1, "deletions": 1})
    );
    assert_eq!(row["git"], json!(["pull"]));
    assert!(p.ok("list").contains("pull]"));
    assert!(p.ids("list -- theirs").is_empty());
    let shown = p.json("show");
    assert_eq!(shown["files_changed"], json!(["long"]));
    assert_eq!(shown["files_from_git"], json!(["long", "theirs"]));
    assert_eq!(own_lines(&p, "last"), "-1 +one");
    assert_eq!(
        own_lines(&p, &format!("{start} last")),
        "-1 +one -9 +nine +theirs"
    );
    let page = p.ok("export");
    assert!(page.contains("+one") && !page.contains("+nine"), "{page}");
    let lines = p.json("blame long");
    assert_eq!(lines[0]["prompt"], "Update");
    assert_eq!(lines[8]["origin"], "git");
    assert_eq!(lines[8]["prompt"], json!(null));

    p.ok("revert last");
    assert_eq!(p.read("long"), "1\n2\n3\n4\n5\n6\n7\n8\nnine\n");
    assert!(p.exists("theirs"));
}

#[test]
fn the_record_travels_and_outlasts_rewrites_without_sending_other_commits() {
    let p = behind_remote("");
    p.sh(&format!(
        "{EDIT}; git switch -qc private; echo unseen >private; git add -A; git commit -qm private
        git switch -q main; edit 1 one; git commit -qam mine; git pull -q --rebase; git checkpoint create
        echo later >later; git checkpoint create
        git reflog expire --expire=now --all; rm -f .git/ORIG_HEAD; git gc -q --prune=now"
    ));
    assert_eq!(own_lines(&p, "2"), "-1 +one");
    p.git("push -q");
    p.ok("push");
    assert!(!p.at("remote.git").stores("unseen"));
    let other = p.clone_as("other");
    assert_eq!(own_lines(&other, "origin/s@2"), "-1 +one");

    p.ok("delete s@2");
    assert_eq!(own_lines(&p, "3"), "+later -1 +one");
    assert_eq!(p.json("list")[0]["changes"]["files"], 2);
    p.ok("forget later");
    assert_eq!(own_lines(&p, "3"), "-1 +one");
}

#[test]
fn restore_rebase_keeps_what_was_pulled_and_undo_reverses_it() {
    let p = behind_remote("");
    p.sh(&format!(
        "{EDIT}; edit 1 one; echo new >new; git add -A; git commit -qm mine; git checkpoint create
        git pull -q --rebase; edit 5 five; chmod 600 a.txt"
    ));
    let files = p.files();
    let state = p.git_state();
    let planned = p.json("restore 1 --rebase --dry-run");
    assert_eq!(p.files(), files);
    let restored = p.json("restore 1 --rebase");
    assert_eq!(
        column(&restored["changes"], "path"),
        ["a.txt", "long", "new"]
    );
    assert_eq!(restored["changes"], planned["changes"]);
    assert_eq!(p.read("long"), "1\n2\n3\n4\n5\n6\n7\n8\nnine\n");
    assert!(p.exists("theirs"));
    assert_eq!(p.git_state(), state);
    p.ok("undo");
    assert_eq!(p.files(), files);

    let restored = p.json("restore 1 --rebase -- new");
    assert_eq!(column(&restored["changes"], "path"), ["new"]);
    assert!(
        p.misused("restore 1 --rebase --branch")
            .contains("--rebase")
    );
}

#[test]
fn restore_rebase_refuses_a_conflict_unless_it_is_to_write_markers() {
    let p = behind_remote("");
    p.sh(&format!(
        "{EDIT}; edit 1 one; git commit -qam mine; git checkpoint create
        git switch -qc side; edit one uno; git commit -qam side; git switch -q main; git checkpoint create
        git merge -q side"
    ));
    let files = p.files();
    assert!(p.refused("restore 1 --rebase").contains("long"));
    assert_eq!(p.files(), files);
    assert_eq!(p.run("restore 1 --rebase --merge").code, 1);
    assert!(p.read("long").contains("<<<<<<<"));
}

#[test]
fn plain_restore_says_what_it_takes_back_and_what_stays_staged() {
    let p = behind_remote("");
    p.sh("echo mine >mine; git add -A; git commit -qm mine");
    assert_eq!(p.run("restore 1 --dry-run").ok().err, "");

    p.sh("git pull -q --rebase; echo staged >a.txt; git add a.txt");
    assert_eq!(
        p.json("restore 1 --dry-run")["takes_back"],
        json!(["long", "theirs"])
    );
    let ran = p.run("restore 1").ok();
    assert!(ran.err.contains("restore --rebase s@1"), "{}", ran.err);
    assert!(ran.out.ends_with("drops:\n  a.txt\n"), "{}", ran.out);
    assert!(!p.exists("theirs"));

    p.ok("restore --rebase s@1");
    assert!(p.exists("theirs") && !p.exists("mine"));
}

#[test]
fn the_library_goes_back_past_a_pull() {
    with_scratch_home(|| {
        let p = behind_remote("");
        p.sh("echo mine >mine; git pull -q");
        let checkpoints = Checkpoints::open(&p.dir).unwrap();
        let plain = checkpoints.restore("1", Restore::new().dry_run()).unwrap();
        assert_eq!(plain.taken_back, [Path::new("long"), Path::new("theirs")]);
        let rebased = checkpoints.restore("1", Restore::new().rebase()).unwrap();
        assert_eq!(rebased.removed, [Path::new("mine")]);
    });
}

#[test]
fn a_submodule_that_a_pull_updates_is_gits_apart_from_the_edits_in_it() {
    let p = Project::new();
    p.sh(
        "git init -q ../lib; (cd ../lib; git commit -q --allow-empty -m first)
        git submodule -q add ../lib lib; git commit -qm lib
        git clone -q --recurse-submodules . ../ours
        (cd lib; echo theirs >theirs; git add -A; git commit -qm second); git commit -qam update
        git -C ../lib pull -q ../project/lib main",
    );
    let ours = p.at("ours");
    ours.ok("create");
    ours.sh("git pull -q --recurse-submodules; echo mine >lib/mine");
    assert_eq!(ours.json("create")["files_changed"], json!(["lib/mine"]));
    ours.ok("revert last");
    assert!(ours.exists("lib/theirs") && !ours.exists("lib/mine"));
}

#[test]
fn a_checkpoint_with_no_record_is_split_when_it_is_read() {
    let p = behind_remote("");
    p.sh("git pull -q; echo mine >mine; git checkpoint create");
    let commit = p.git("cat-file commit refs/checkpoints/s");
    let lines = commit
        .lines()
        .filter(|line| !line.starts_with("Checkpoint-Moves"));
    let as_released = Vec::from_iter(lines)
        .join("\n")
        .replace("Changes: 1 +1 -0", "Changes: 3 +3 -1");
    let id = p.git_with("hash-object -t commit -w --stdin", as_released + "\n");
    p.git(&format!(
        "notes --ref checkpoints/s copy refs/checkpoints/s {id}"
    ));
    p.git(&format!("update-ref refs/checkpoints/s {id}"));
    assert_eq!(p.json("list")[0]["changes"]["files"], 1);
    assert_eq!(p.json("show")["files_changed"], json!(["mine"]));

    p.sh("rm -r .git/logs");
    assert_eq!(own_lines(&p, "last"), "+mine");
}

#[test]
fn a_rebase_that_stops_or_is_aborted_is_not_called_a_merge() {
    for command in ["rebase", "merge"] {
        let p = behind_remote("");
        p.sh(&format!(
            "{EDIT}\nedit 9 mine; git commit -qam mine; git fetch -q"
        ));
        p.ok("create");
        for arguments in ["origin/main || true", "--abort"] {
            p.sh(&format!("git {command} {arguments}"));
            p.ok("create");
            assert_eq!(p.json("list")[0]["git"], json!([command]), "{arguments}");
        }
    }
}
