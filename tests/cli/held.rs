//! A path that has been seen ignored stays out of checkpoints when its rule goes away.

use crate::support::*;

const PRIVATE: &str = "CUSTOMER=walrus";
const RECORD: &str = "refs/checkpoint-ignored/main";
const ANNOUNCEMENT: &str = "held out of checkpoints";

/// A checkpoint has been made while `.env` and `private/` were ignored by the rules that `add_rules` sets up.
fn seen_ignored(add_rules: &str) -> Project {
    let p = Project::new();
    p.sh(&format!(
        "rules() {{ printf '.env\\nprivate/\\n'; }}; {add_rules}"
    ));
    p.write(".env", PRIVATE).write("private/deep/key", PRIVATE);
    p.ok("create");
    p
}

/// Both paths have lost their rules.
fn exposed() -> Project {
    let p = seen_ignored("rules >.gitignore");
    p.remove(".gitignore");
    p
}

fn omitted(p: &Project, line: &str) -> Vec<String> {
    column(&p.json(line)["omitted"], "path")
}

#[test]
fn it_stays_held_however_the_rule_goes_and_without_the_state_directory() {
    let committed = "git switch -qc side; rules >.gitignore; git add .; git commit -qm rules";
    for (add_rules, drop_rules) in [
        (committed, "git switch -q main"),
        (committed, "git reset -q --hard HEAD~"),
        (committed, "git revert --no-edit HEAD"),
        ("rules >.gitignore; git add .", "git stash -q"),
        ("rules >.gitignore", "echo other >.gitignore"),
        (
            "mkdir .git/info; rules >.git/info/exclude",
            "rm .git/info/exclude",
        ),
        (
            "rules >../rules; git config core.excludesFile ../rules",
            "git config --unset core.excludesFile",
        ),
    ] {
        for then in ["true", "rm -r .git/checkpoint; git gc -q --prune=now"] {
            let p = seen_ignored(add_rules);
            p.sh(&format!("{drop_rules}; {then}"));
            assert_eq!(omitted(&p, "status"), [".env", "private"], "{drop_rules}");
            p.write("private/new", PRIVATE).write("work", "1");
            assert_eq!(omitted(&p.session("other"), "create"), [".env", "private"]);
            assert!(p.paths_in("other").contains(&"work".to_owned()));
            assert!(!p.stores(PRIVATE), "{drop_rules}; {then}");
            p.fsck();
        }
    }
}

#[test]
fn it_is_seen_by_a_create_that_has_nothing_to_save_and_is_held_when_it_comes_back() {
    let p = Project::new();
    p.write(".gitignore", ".env\n").ok("create");
    p.write(".env", PRIVATE).ok("create");
    p.remove(".env").remove(".gitignore").ok("create");
    p.remove(".git/checkpoint").write(".env", PRIVATE);
    assert_eq!(omitted(&p, "create"), [".env"]);
}

#[test]
fn the_stat_cache_stands_in_for_a_ref_that_is_lost_or_damaged() {
    for damage in [
        format!("git update-ref -d {RECORD}"),
        format!(": >.git/{RECORD}"),
    ] {
        let p = exposed();
        p.sh(&damage);
        assert_eq!(omitted(&p, "create"), [".env", "private"]);
        p.fsck();
        p.remove(".git/checkpoint");
        assert_eq!(omitted(&p, "status"), [".env", "private"]);
    }
}

#[test]
fn the_user_is_told_once() {
    let p = exposed();
    lacks(&p.run("status").ok().err, ANNOUNCEMENT);
    let said = p.run("create").ok().err;
    for part in [ANNOUNCEMENT, ".env", "private", "create --include"] {
        has(&said, part);
    }
    p.write("work", "1").remove(".git/checkpoint");
    assert_eq!(p.run("create").ok().err, "");
}

#[test]
fn committing_or_including_a_path_ends_its_hold_and_no_other() {
    let p = exposed();
    p.write("private/readme", "public").ok("create");
    p.sh("git add private/readme; git commit -qm readme");
    assert_eq!(omitted(&p, "create"), [".env", "private/deep"]);
    p.write("private/new", "public");
    assert_eq!(omitted(&p, "create --include .env"), ["private/deep"]);

    p.git("rm -q --cached private/readme");
    p.remove(".git/checkpoint").write("work", "1");
    assert_eq!(omitted(&p, "create"), ["private/deep"]);
    let saved = [
        ".env",
        "a.txt",
        "private/new",
        "private/readme",
        "src/b.txt",
        "work",
    ];
    assert_eq!(p.paths_in("s"), saved);
}

#[test]
fn a_file_is_not_held_for_having_the_name_of_an_ignored_directory() {
    let p = seen_ignored("rules >.gitignore");
    p.remove("private").write("private", "a script");
    assert_eq!(omitted(&p, "create"), [""; 0]);
}

#[test]
fn a_restore_leaves_held_files_alone_and_captures_those_that_it_writes() {
    let p = Project::new();
    p.write("out/page", "1")
        .write("gone/page", "1")
        .ok("create");
    p.write(".gitignore", "out/\ngone/\n")
        .write("out/key", PRIVATE)
        .ok("create");
    p.remove(".gitignore")
        .remove("out/page")
        .remove("gone")
        .ok("create");
    p.ok("restore 1");
    assert_eq!(p.read("out/key"), PRIVATE);
    assert_eq!(
        p.paths_in("s"),
        ["a.txt", "gone/page", "out/page", "src/b.txt"]
    );
    assert_eq!(omitted(&p, "status"), ["out/key"]);
}

#[test]
fn a_resume_that_rolls_the_rule_back_needs_no_state_directory() {
    let p = Project::new();
    let remote = p.add_remote();
    p.ok("create");
    p.ok("push");
    let other = p.clone_as("other");
    other.write(".gitignore", ".env\n").write(".env", PRIVATE);
    other.ok("resume origin/s");
    other.remove(".git/checkpoint").write("work", "1");
    other.ok("create --session s");
    other.ok("push --session s");
    assert!(!remote.stores(PRIVATE));
}

#[test]
fn ignored_names_are_not_pushed_and_are_recorded_only_when_they_are_new() {
    let p = Project::new();
    let remote = p.add_remote();
    p.write(".gitignore", "*.log\n")
        .write("src/walrus.log", "1")
        .ok("create");
    let record = p.git(&format!("rev-parse {RECORD}"));
    p.write("src/walrus.log", "2")
        .write("src/new", "1")
        .ok("create");
    assert_eq!(p.git(&format!("rev-parse {RECORD}")), record);
    p.ok("push --all");
    assert!(!remote.stores("walrus"));
    assert_ne!(remote.try_git(&format!("cat-file -e {record}")).code, 0);
}

#[test]
fn each_worktree_has_its_own_holds() {
    let p = exposed();
    p.git("worktree add -q ../linked");
    let linked = p.at("linked").session("linked");
    linked
        .write(".env", "public")
        .write(".gitignore", "mine\n")
        .write("mine", PRIVATE);
    assert_eq!(omitted(&linked, "create"), [""; 0]);
    p.git("gc -q --prune=now");
    p.remove(".git/worktrees/linked/checkpoint");
    assert_eq!(omitted(linked.remove(".gitignore"), "create"), ["mine"]);

    p.git("worktree remove --force ../linked");
    p.git("worktree add -q ../next");
    p.at("next")
        .write(".gitignore", "*\n")
        .session("next")
        .ok("create");
    assert_eq!(
        p.git("for-each-ref refs/checkpoint-ignored/")
            .lines()
            .count(),
        2
    );
}

#[test]
fn a_path_in_a_nested_repository_is_held_and_included_from_outside() {
    let p = Project::new();
    p.git("clone -q . lib");
    p.write("lib/.gitignore", ".env\n")
        .write("lib/.env", PRIVATE)
        .ok("create");
    p.remove("lib/.gitignore");
    has(&p.run("create").ok().err, "lib/.env");
    assert!(!p.at("project/lib").stores(PRIVATE));
    assert_eq!(omitted(&p, "create --include lib/.env"), [""; 0]);
    assert!(p.at("project/lib").stores(PRIVATE));
}

#[test]
fn a_held_file_that_was_saved_before_its_rule_does_not_leave_unasked() {
    let p = Project::new();
    let remote = p.add_remote();
    p.write(".env", PRIVATE).ok("create");
    p.write(".gitignore", ".env\n").ok("create");
    has(&p.remove(".gitignore").refused("push"), "forget :/.env");
    assert!(!remote.stores(PRIVATE));
    p.ok("create --include .env");
    p.ok("push");
}

#[test]
fn it_is_seen_in_a_directory_that_is_omitted_for_its_size() {
    let p = Project::new();
    p.git("config checkpoint.maxNewFiles 2");
    p.sh("echo .env >.gitignore; mkdir app; touch app/1 app/2 app/3");
    assert_eq!(omitted(p.write("app/.env", PRIVATE), "create"), ["app"]);
    p.sh("rm .gitignore app/2 app/3");
    assert_eq!(omitted(&p, "create"), ["app/.env"]);
}

#[test]
fn being_staged_for_a_moment_ends_no_hold_and_publishes_nothing() {
    let p = Project::new();
    let remote = p.add_remote();
    p.write(".gitignore", "customers\nprivate/\n");
    p.write("customers", PRIVATE).write("private/key", "seal");
    p.ok("create");
    p.remove(".gitignore").git("add -A");
    assert_eq!(omitted(&p, "create"), [""; 0]);
    has(&p.refused("push"), "customers, private/key");
    p.git("reset -q");
    assert_eq!(omitted(&p, "create"), ["customers", "private"]);
    has(&p.refused("push"), "customers, private/key");
    assert!(!remote.stores(PRIVATE));

    p.write("private/readme", "public");
    p.sh("git add private; git commit -qm readme private/readme");
    p.ok("create");
    p.git("reset -q");
    assert_eq!(omitted(&p, "create"), ["customers", "private/key"]);
}

#[test]
fn a_secret_file_that_was_never_seen_ignored_does_not_leave_unasked() {
    let p = Project::new();
    let remote = p.add_remote();
    p.write(".env.example", "CUSTOMER=").ok("create");
    p.ok("push");
    p.write("app/.env.bak", PRIVATE).ok("create");
    p.remove("app").ok("create");
    has(&p.refused("push"), "forget :/app/.env.bak");
    assert!(!remote.stores(PRIVATE));
    p.ok("push --allow-secrets");

    p.write(".npmrc", "fund=false").ok("create");
    p.refused("push");
    p.ok("create --include .npmrc");
    p.ok("push");
}
