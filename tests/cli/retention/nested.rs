//! `prune`, `delete` and `forget` with nested repositories.

use serde_json::json;

use crate::support::*;

/// Makes a repository at `path` of the project, and returns it.
fn nest(p: &Project, path: &str) -> Project {
    p.git(&format!("init -q --template= {path}"));
    let inner = p.at(&format!("project/{path}"));
    inner.write("tracked", "committed").commit();
    inner
}

/// A project with the repository `sub`, and a checkpoint for each of three versions of `sub/work`.
fn three_versions() -> (Project, Project) {
    let p = Project::new();
    let sub = nest(&p, "sub");
    for version in 1..=3 {
        p.write("sub/work", format!("version {version}"))
            .ok("create");
    }
    (p, sub)
}

#[test]
fn prune_releases_the_nested_checkpoints_that_nothing_names() {
    let (p, sub) = three_versions();
    p.ok("fork s@2 child");
    p.write("outer", "only this changes").ok("create");
    p.ok("prune --keep 1 --dry-run");
    assert_eq!(sub.ids("list").len(), 3);
    p.ok("prune --keep 1");
    sub.git("gc -q --prune=now");
    assert!(!sub.stores("version 1"));
    p.ok("restore child@1");
    assert_eq!(p.read("sub/work"), "version 2");
    p.ok("undo");
    assert_eq!(p.read("sub/work"), "version 3");
}

#[test]
fn keep_releases_nested_checkpoints_but_not_what_a_restore_replaced() {
    let (p, sub) = three_versions();
    p.git("config checkpoint.keep 1");
    p.write("sub/work", "unsaved").ok("restore 3");
    for version in 4..=5 {
        p.write("sub/work", format!("version {version}"))
            .ok("create");
    }
    lacks(&sub.ids("list").join(" "), "s@1");
    p.ok("restore 4");
    assert_eq!(p.read("sub/work"), "unsaved");
}

#[test]
fn a_clean_up_in_the_nested_repository_leaves_what_the_outer_one_names() {
    let (p, sub) = three_versions();
    sub.ok("prune --keep 1");
    sub.git("config checkpoint.keep 1");
    sub.session("own").ok("create");
    p.ok("restore 1");
    assert_eq!(p.read("sub/work"), "version 1");
    has(&sub.run("delete s@2").ok().err, "outer repository");
}

#[test]
fn delete_goes_into_nested_repositories_at_any_depth() {
    let p = Project::new();
    let sub = nest(&p, "sub");
    let deep = nest(&p, "sub/deep");
    for version in 1..=2 {
        p.write("sub/deep/work", format!("version {version}"))
            .ok("create");
    }
    p.ok("delete s@1");
    assert_eq!(deep.ids("list"), ["s@2"]);
    p.ok("delete s");
    for inner in [sub, deep] {
        lacks(&inner.git("for-each-ref"), "checkpoints");
    }
}

#[test]
fn a_nested_repository_that_has_gone_is_named() {
    let (p, _) = three_versions();
    p.sh("mv sub ../elsewhere");
    assert_eq!(p.json("delete s@1")["nested"], json!(["sub"]));
}

#[test]
fn forget_takes_a_path_out_of_a_nested_repository() {
    let p = Project::new();
    let sub = nest(&p, "sub");
    let deep = nest(&p, "sub/deep");
    p.write("sub/deep/key.pem", "private one");
    for version in 1..=2 {
        p.write("sub/key.pem", format!("private {version}"));
        p.write("sub/work", format!("version {version}"))
            .ok("create");
    }
    let paths = json!(["sub/deep/key.pem", "sub/key.pem"]);
    assert_eq!(p.json("forget --dry-run *.pem")["paths"], paths);
    assert!(sub.paths_in("s").contains(&"key.pem".to_owned()));
    assert_eq!(p.json("forget *.pem")["paths"], paths);

    assert_eq!(p.json("status")["unsaved"], json!([]));
    p.ok("restore 1");
    assert_eq!(p.read("sub/work"), "version 1");
    assert_eq!(p.read("sub/key.pem"), "private 2");
    for inner in [sub, deep] {
        inner.git("gc -q --prune=now");
        assert!(!inner.stores("private"));
        inner.ok("doctor");
    }
}

#[test]
fn prune_deletes_the_files_rescued_in_a_nested_repository() {
    let (p, _) = three_versions();
    p.write("sub/.gitignore", "work")
        .write("sub/work", "ignored now");
    p.ok("restore 1");
    assert_eq!(p.json("prune --rescued")["rescued"], json!(["sub/work"]));
}
