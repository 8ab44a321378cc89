//! An interrupted restore is finished in every repository, and never over what has been done since.

use crate::support::*;

const JOURNAL: &str = ".git/checkpoint/journal.json";

/// Files `f00` to `f19`.
fn write_files(p: &Project, content: &str) {
    for number in 0..20 {
        p.write(format!("f{number:02}"), content);
    }
}

/// Kills `line` as it is about to write `path`, or `later` steps on.
fn kill(p: &Project, line: &str, path: &str, later: usize) {
    let log = p.root.join("log");
    let ran = p
        .env("GIT_CHECKPOINT_FAULT_LOG", log.to_str().unwrap())
        .env("GIT_CHECKPOINT_FAULT_FROM", path)
        .env("GIT_CHECKPOINT_FAULT", &format!("kill:{}", later + 1))
        .run(line);
    assert_eq!(ran.code, 137);
    assert!(p.exists(JOURNAL));
    // The filesystem's clock must move on before anything else is written.
    std::thread::sleep(std::time::Duration::from_millis(10));
}

/// Checkpoint 1 has "old" files, and a later commit "new" ones. `line` is killed when half have gone back.
fn half_restored(line: &str) -> Project {
    half_restored_in(Project::new(), line)
}

fn half_restored_in(p: Project, line: &str) -> Project {
    write_files(&p, "old");
    p.write("env", "old").ok("create");
    write_files(&p, "new");
    p.write(".gitignore", "env\n").write("env", "private");
    p.commit().ok("create");
    kill(&p, line, "project/f10", 0);
    assert_eq!([p.read("f00"), p.read("f19")], ["old", "new"]);
    p
}

/// Makes the journal one that the first release could have written.
fn drop_later_fields(p: &Project) {
    let mut journal: serde_json::Value = serde_json::from_str(&p.read(JOURNAL)).unwrap();
    for field in ["git_state", "starts_from", "nested"] {
        journal["sequel"].as_object_mut().unwrap().remove(field);
    }
    p.write(JOURNAL, journal.to_string());
    std::thread::sleep(std::time::Duration::from_millis(10));
}

/// The next command must leave the files and git's state alone, and say what it has given up.
#[track_caller]
fn check_given_up(p: &Project) {
    let files = p.files();
    let state = p.git_state();
    let said = p.run("create").ok().err;
    has(&said, "gave up an interrupted restore");
    has(&said, "f19");
    has(&said, "it has moved env to");
    assert_eq!(p.files(), files, "{said}");
    assert_eq!(p.git_state().0, state.0);
    assert_eq!(p.git_state().1[0], state.1[0]);
    assert!(!p.exists(JOURNAL) && !p.stores("private"));
}

#[test]
fn a_restore_is_given_up_once_git_has_moved_on() {
    for since in [
        "git switch -qc feature",
        "git commit -qm later f00",
        "git stash -q",
        "git reset -q --hard",
        "git restore .",
        "echo staged >new; git add new",
    ] {
        let p = half_restored("restore 1");
        p.sh(since);
        check_given_up(&p);
    }
}

#[test]
fn a_switch_is_given_up_once_head_the_index_or_the_branch_has_changed() {
    for (since, is_from_first_release) in [
        ("git switch -qc feature", false),
        ("git switch -qc feature", true),
        ("echo staged >new; git add new; echo later >new", false),
        ("echo staged >new; git add new; echo later >new", true),
        ("git branch try", false),
        ("git branch try/more", false),
        ("git worktree add -q -b try ../other HEAD~", false),
    ] {
        let p = half_restored("restore 1 --branch=try");
        if is_from_first_release {
            drop_later_fields(&p);
        }
        p.sh(since);
        let staged = p.git("ls-files --stage");
        check_given_up(&p);
        assert_eq!(p.git("ls-files --stage"), staged);
    }
}

#[test]
fn a_reset_is_noticed_with_a_reftable_too() {
    let p = Project::outside();
    let format = if p.git_is_at_least(45) {
        "--ref-format=reftable"
    } else {
        ""
    };
    let p = half_restored_in(Project::unborn(format).with_first_commit(), "restore 1");
    p.git("reset -q");
    check_given_up(&p);
}

#[test]
fn looking_around_and_collecting_garbage_do_not_stop_it() {
    for is_from_first_release in [false, true] {
        let p = half_restored("restore 1 --branch=try");
        if is_from_first_release {
            drop_later_fields(&p);
            p.git("status");
        } else {
            p.sh("git status; git gc -q --prune=now");
        }
        has(&p.run("list").ok().err, "finished an interrupted restore");
        assert_eq!(p.read("f19"), "old");
        assert_eq!(p.git("branch --show-current"), "try");
    }
}

#[test]
fn what_is_staged_after_the_switch_stays() {
    let p = Project::new();
    p.ok("create");
    p.write("a.txt", "2").commit().ok("create");
    kill(&p, "restore 1 --branch=try", "project/a.txt", 12);
    assert_eq!(p.git("branch --show-current"), "try");
    p.sh("echo staged >new; git add new; echo later >new");
    has(&p.run("list").ok().err, "finished an interrupted restore");
    assert_eq!(p.git("show :new"), "staged");
}

#[test]
fn a_file_removed_meanwhile_stays_removed() {
    let p = half_restored("restore 1");
    has(&p.remove("f19").run("list").ok().err, "kept 'f19'");
    assert!(!p.exists("f19"));
    assert_eq!(p.read("f18"), "old");
}

/// A restore that was killed in the first of three nested repositories, of which the last is inside the second.
fn killed_in_a_nested_repository() -> (Project, Files) {
    let p = Project::new();
    for path in ["first", "second", "second/deep"] {
        p.git(&format!("clone -q --template= . {path}"));
    }
    let first = p.at("project/first");
    write_files(&first, "old");
    p.ok("create");
    let expected = p.files();
    write_files(&first, "new");
    for path in ["a.txt", "second/a.txt", "second/deep/a.txt"] {
        p.write(path, "new");
    }
    p.ok("create");
    kill(&p, "restore 1", "project/first/f10", 0);
    assert_eq!(p.read("second/deep/a.txt"), "new");
    (p, expected)
}

#[test]
fn every_repository_is_finished_wherever_the_next_command_runs() {
    for place in ["project", "project/first", "project/second/deep"] {
        let (p, expected) = killed_in_a_nested_repository();
        has(&p.at(place).run("list").ok().err, "in 'second/deep'");
        assert_eq!(p.files(), expected, "from {place}");
        p.ok("undo");
        assert_eq!(p.read("second/deep/a.txt"), "new");
    }
}

#[test]
fn a_nested_repository_that_has_moved_on_is_named_and_left() {
    let (p, _) = killed_in_a_nested_repository();
    p.at("project/second/deep").commit();
    let said = p.run("list").ok().err;
    has(&said, "gave up an interrupted restore in 'second/deep'");
    assert_eq!(p.read("second/deep/a.txt"), "new");
    assert_eq!(p.read("second/a.txt"), "a\n");
}

#[test]
fn a_nested_repository_that_the_first_release_did_not_reach_is_named() {
    let (p, _) = killed_in_a_nested_repository();
    drop_later_fields(&p);
    p.sh("rm second/.git/checkpoint/outer-restore second/.git/checkpoint/staged/journal.json");
    has(&p.run("list").ok().err, "'second' may not be restored");
}

#[test]
fn without_the_outer_journal_a_waiting_one_is_dropped() {
    let (p, _) = killed_in_a_nested_repository();
    p.remove(JOURNAL).ok("create");
    assert_eq!(p.read("second/a.txt"), "new");
    assert!(!p.exists("second/.git/checkpoint/staged"));
}
