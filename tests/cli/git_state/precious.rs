//! Ignored files that cannot be made again.

use super::scene::*;
use crate::support::*;

#[test]
fn each_change_to_one_is_a_step() {
    let p = busy(Project::new());
    p.write(".git/info/exclude", "*.pem\n/.codex/hooks.json\n");
    p.write("src/server.pem", "key")
        .write(".codex/hooks.json", "{}");
    for script in [
        "echo CUSTOMER=other >.env",
        "rm .env src/server.pem .codex/hooks.json; rmdir .codex",
        "chmod 666 .env",
        "echo new >src/new.pem",
        "rm .gitignore; echo CUSTOMER=other >.env",
    ] {
        assert_reversible(&p, script);
    }
    assert!(!p.stores("CUSTOMER"));
}

#[test]
fn the_copies_are_private_and_nothing_of_it_is_pushed() {
    let p = busy(Project::new());
    turn(&p, RAMPAGE);
    assert_eq!(p.mode(".git/checkpoint-precious"), 0o700);
    let copy = p.sh("grep -rl Zanzibar .git");
    assert_eq!(p.mode(copy.trim()), 0o600);

    p.ok("push --all --with-commits");
    let remote = p.at("remote.git");
    lacks(&remote.git("for-each-ref"), "state");
    for private in [
        "Zanzibar",
        "First version",
        "stash1",
        "side.txt",
        "\nstaged\n",
        "refs/heads/side",
    ] {
        assert!(!remote.stores(private), "{private}");
    }
    let teammate = p.clone_as("teammate");
    has(
        &teammate.refused("restore --git origin/s@1"),
        "not saved in this worktree",
    );
}

#[test]
fn the_users_later_edit_stays_and_is_named() {
    let p = busy(Project::new());
    turn(&p, "echo agent >.env; echo agent >draft.txt");
    p.write(".env", "mine");
    has(&p.ok("undo"), ".env (it has changed since)");
    assert_eq!(p.read(".env"), "mine");
}

#[test]
fn the_patterns_and_the_size_limit_decide_what_is_precious() {
    let p = Project::new();
    p.git("config checkpoint.precious '*.db'");
    p.git("config checkpoint.maxFileSize 100");
    p.write(".gitignore", ".env\n*.db\ncache/\n");
    p.write(".env", "x")
        .write("small.db", "x")
        .write("cache/inside.db", "x");
    p.write("large.db", "x".repeat(200))
        .write("shrinks.db", "x".repeat(200));
    turn(&p, "rm -r .env small.db large.db cache; echo x >shrinks.db");

    let report = p.json("undo");
    assert_eq!(column(&report["changes"], "path"), ["small.db"]);
    assert_eq!(
        report["gone"],
        serde_json::json!([".env", "cache", "large.db"])
    );
    assert!(p.exists("shrinks.db"));
}

#[test]
fn a_turn_that_only_deleted_other_ignored_files_is_named() {
    let p = Project::new();
    p.write(".gitignore", "build/\n").write("build/out", "x");
    turn(&p, "rm -r build");
    has(&p.refused("undo"), "cannot be undone: build");
}

fn with_submodule() -> Project {
    let p = Project::new();
    p.git("clone -q . ../library");
    p.at("library")
        .write(".gitignore", ".env\nbuild/\n")
        .commit();
    p.git("submodule add -q ../library lib");
    p.commit();
    p.write("lib/.env", PRIVATE).write("lib/a.txt", "mine");
    p
}

#[test]
fn one_in_a_submodule_comes_back_too() {
    let p = with_submodule();
    assert_reversible(&p, "rm lib/.env");
    assert_reversible(&p, "git -C lib reset -q --hard; echo other >lib/.env");
    assert!(!p.at("project/lib").stores("Zanzibar"));

    p.write("lib/build/out", "x");
    turn(&p, "git -C lib clean -qfdx");
    assert_eq!(p.json("undo")["gone"], serde_json::json!(["lib/build"]));
    assert_eq!(p.read("lib/.env"), PRIVATE);
}

#[test]
fn a_submodule_that_is_no_longer_checked_out_is_named_with_the_way_back() {
    let p = with_submodule();
    turn(&p, "git submodule deinit -q -f lib");
    let said = p.ok("undo");
    has(&said, "git submodule update --init");
    has(&said, "lib/.env");

    p.git("submodule update -q --init");
    p.ok("restore --git 1");
    assert_eq!(p.read("lib/a.txt"), "mine");
    assert_eq!(p.read("lib/.env"), PRIVATE);
}
