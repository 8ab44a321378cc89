//! The variables that tell git where a repository's parts are.

use serde_json::json;

use super::git_is_before;
use crate::support::*;

/// Moves every object of the repository to `directory`, beside it.
fn move_objects(p: &Project, directory: &str) -> String {
    p.sh(&format!(
        "mv .git/objects '../{directory}'; mkdir .git/objects"
    ));
    p.root.join(directory).to_str().unwrap().to_owned()
}

fn prompt_hook(p: &Project) {
    let payload = json!({"session_id": "a-1", "cwd": p.dir, "hook_event_name": "UserPromptSubmit", "prompt": "go"});
    p.feed("hook claude-code", payload.to_string()).ok();
}

#[test]
fn objects_go_to_the_object_directory() {
    let p = Project::new();
    let p = p.env("GIT_OBJECT_DIRECTORY", &move_objects(&p, "store"));
    p.write("new", "1").round_trip(|p| _ = p.remove("a.txt"));
    has(&p.write("new", "2").ok("diff --worktree"), "+2");
    prompt_hook(&p);
    assert!(p.stores("Checkpoint-Kind: prompt"));
    assert_eq!(p.sh("find .git/objects -type f"), "");

    p.remove(".git/objects");
    has(&p.refused("create"), "GIT_OBJECT_DIRECTORY");
}

#[test]
fn a_nested_repository_keeps_its_own_objects() {
    let p = Project::new();
    p.git("init -q inner");
    let inner = p.at("project/inner").with_first_commit();
    inner.write("a.txt", "edited");
    let p = p.env("GIT_OBJECT_DIRECTORY", &move_objects(&p, "store"));
    let p = p.env("GIT_DIR", p.dir.join(".git").to_str().unwrap());
    let p = p.env("GIT_WORK_TREE", p.dir.to_str().unwrap());
    p.round_trip(|p| _ = p.write("inner/a.txt", "again"));
    inner.fsck();
    assert!(inner.stores("again"));
}

#[test]
fn objects_are_read_from_the_alternates() {
    let p = Project::new();
    let quoted = format!("../home:\"{}\"", move_objects(&p, "a:b"));
    let p = p.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", &quoted);
    p.write("a.txt", "1").ok("create");
    assert_eq!(
        p.git("rev-parse refs/checkpoints/s^"),
        p.git("rev-parse HEAD")
    );
    has(&p.write("src/b.txt", "2").ok("diff --worktree"), "-b");
    p.round_trip(|p| _ = p.remove("a.txt"));
}

#[test]
fn another_common_directory_is_refused() {
    let p = Project::new();
    p.sh("cp -R .git ../common");
    let elsewhere = p.env("GIT_COMMON_DIR", "../common");
    has(&elsewhere.refused("create"), "GIT_COMMON_DIR");
    p.env("GIT_COMMON_DIR", ".git").ok("create");
}

#[test]
fn a_namespace_changes_nothing_locally() {
    let p = Project::new().env("GIT_NAMESPACE", "other");
    p.write("a.txt", "1").ok("create");
    assert_eq!(
        p.git("rev-parse refs/checkpoints/s^"),
        p.git("rev-parse HEAD")
    );
}

#[test]
fn attributes_come_from_the_tree_that_git_takes_them_from() {
    if git_is_before(43) {
        return;
    }
    let p = Project::new();
    p.sh("for way in clean smudge; do git config filter.crypt.$way 'tr a-z n-za-m'; done");
    p.write(".gitattributes", "*.secret filter=crypt\n")
        .commit();
    p.git("tag rules");
    p.remove(".gitattributes").commit().ok("create");
    let with_variable = p.env("GIT_ATTR_SOURCE", "rules");
    with_variable.write("x.secret", "attack").ok("create");
    p.git("config attr.tree rules");
    p.round_trip(|p| _ = p.write("x.secret", "attack again"));
    assert!(p.stores("nggnpx") && !p.stores("attack"));
}

#[test]
fn a_hook_stops_at_the_ceiling() {
    let p = Project::new();
    let below = p.at("project/src");
    let below = below.env("GIT_CEILING_DIRECTORIES", p.dir.to_str().unwrap());
    below.refused("create");
    prompt_hook(&below);
    assert_eq!(p.git("for-each-ref refs/checkpoints"), "");
}

#[test]
fn a_hook_does_not_capture_the_working_tree_of_another_repository() {
    let p = Project::new();
    p.git("init -q ../other");
    let other = p.at("other");
    other.write("diary", "PRIVATE");
    let p_inside_other = p
        .env("GIT_DIR", other.dir.join(".git").to_str().unwrap())
        .env("GIT_WORK_TREE", other.dir.to_str().unwrap());
    prompt_hook(&p_inside_other);
    assert!(p.stores("Checkpoint-Kind: prompt") && !p.stores("PRIVATE"));
}

#[test]
fn no_ref_is_made_to_objects_in_quarantine() {
    let p = Project::new();
    p.git("clone -q . ../server");
    let server = p.at("server");
    let hook = "git --work-tree=.. checkpoint create; exit 1";
    server.script(".git/hooks/pre-receive", hook);
    p.write("a.txt", "1").commit();
    has(&p.try_git("push ../server main:topic").err, "checks a push");
    server.fsck();
}

#[test]
fn refs_go_where_git_keeps_them() {
    if git_is_before(54) {
        return;
    }
    let p = Project::outside();
    p.sh("mkdir ../refs");
    let backend = format!("files://{}/refs", p.root.display());
    p.env("GIT_REFERENCE_BACKEND", &backend).git("init -q");
    let p = p.with_first_commit();
    p.round_trip(|p| _ = p.remove("a.txt"));
    assert_eq!(p.paths_in("s"), ["src/b.txt"]);
}
