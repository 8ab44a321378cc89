//! The commands that read changes go into nested repositories, and show paths from the outer root.

use serde_json::json;

use crate::support::*;

/// A project with the submodule `lib`, which has the untracked repository `deep` in it. `s@1` has no changes in them.
fn project() -> Project {
    let p = Project::new();
    p.git("clone -q . ../library");
    p.git("submodule add -q ../library lib");
    p.commit().git("clone -q ../library lib/deep");
    p.ok("create");
    p
}

/// Makes `s@2`, which edits a file at each level.
fn edited() -> Project {
    let p = project();
    p.write("a.txt", "a\nouter\n")
        .write("lib/a.txt", "a\ninner\n")
        .write("lib/deep/new.txt", "deepest\n");
    p.ok("create -m edits");
    p
}

const EDITED: [&str; 3] = ["a.txt", "lib/a.txt", "lib/deep/new.txt"];

fn changed(p: &Project, line: &str) -> Vec<String> {
    column(&p.json(line)["files"], "path")
}

#[test]
fn diff_shows_every_level_in_every_style() {
    let p = edited();
    assert_eq!(changed(&p, "diff"), EDITED);
    assert_eq!(
        p.ok("diff --name-status"),
        "M\ta.txt\nM\tlib/a.txt\nA\tlib/deep/new.txt\n"
    );
    has(&p.ok("diff --stat"), "3 files changed, 3 insertions(+)");
    assert_eq!(changed(&p, "diff -- lib"), EDITED[1..]);
    assert_eq!(
        changed(&p.at("project/src"), "diff -- ../lib/deep/new.txt"),
        EDITED[2..]
    );
    lacks(&p.ok("diff -- lib/deep"), "inner");

    let after = p.files();
    let patch = p.ok("diff");
    p.ok("restore 1");
    p.git_with("apply", patch);
    assert_eq!(p.files(), after);
}

#[test]
fn diff_with_the_working_tree_stores_nothing() {
    let p = project();
    p.write("lib/deep/a.txt", "unsaved\n")
        .remove("lib/src/b.txt");
    assert_eq!(
        changed(&p, "diff --worktree"),
        ["lib/deep/a.txt", "lib/src/b.txt"]
    );
    has(&p.ok("diff --worktree"), "+unsaved");
    assert!(!p.at("project/lib/deep").stores("unsaved") && !p.stores("unsaved"));
}

#[test]
fn a_commit_inside_shows_as_its_files_and_its_gitlink() {
    let p = project();
    p.at("project/lib/deep")
        .write("a.txt", "committed\n")
        .commit();
    p.ok("create");
    assert_eq!(changed(&p, "diff"), ["lib/deep", "lib/deep/a.txt"]);
    let patch = p.ok("diff");
    has(&patch, "+Subproject commit");
    has(&patch, "+committed");

    let reverted = p.json("revert 2");
    assert_eq!(column(&reverted["left"], "path"), ["lib/deep"]);
    assert_eq!(p.read("lib/deep/a.txt"), "a\n");
}

#[test]
fn a_first_checkpoint_shows_only_the_uncommitted_work() {
    let p = Project::new();
    p.git("clone -q . lib");
    p.write("lib/a.txt", "a\nuncommitted\n").ok("create");
    assert_eq!(changed(&p, "diff"), ["lib", "lib/a.txt"]);
    assert_eq!(
        column(&p.json("blame lib/a.txt"), "origin"),
        ["before_session", "checkpoint"]
    );
}

#[test]
fn list_show_export_and_search_count_the_files_inside() {
    let p = edited();
    let size = json!({"files": 3, "insertions": 3, "deletions": 0});
    assert_eq!(p.json("list")[0]["changes"], size);
    assert_eq!(p.json("show")["files_changed"], json!(EDITED));
    p.write("a.txt", "later\n").ok("create");
    assert_eq!(p.ids("list -- lib/deep/new.txt"), ["s@2"]);
    assert_eq!(
        column(&p.json("search --code deepest"), "path"),
        ["lib/deep/new.txt"]
    );
    let chapter = &p.json("export")["chapters"][1];
    has(chapter["diff"].as_str().unwrap(), "+++ b/lib/deep/new.txt");
    assert_eq!(chapter["changes"], size);

    p.ok("delete s@2");
    assert_eq!(p.json("list")[0]["changes"]["files"], 3);
}

#[test]
fn a_turn_counts_all_of_its_steps_inside() {
    let p = project();
    let hook = |event: &str| {
        let payload = json!({"session_id": "1", "cwd": p.dir, "hook_event_name": event, "prompt": "Edit both", "tool_name": "Bash"});
        p.feed("hook claude-code", payload.to_string()).ok();
    };
    hook("UserPromptSubmit");
    for path in ["lib/a.txt", "lib/deep/a.txt"] {
        p.write(path, "by the agent\n");
        hook("PostToolUse");
    }
    hook("Stop");
    let turn = &p.json("list")[0];
    assert_eq!(turn["changes"]["files"], 2);
    let id = turn["id"].as_str().unwrap();
    assert_eq!(
        p.json(&format!("show {id}"))["files_changed"],
        json!(["lib/a.txt", "lib/deep/a.txt"])
    );
    assert_eq!(
        column(
            &p.json(&format!("blame lib/deep/a.txt --at {id}")),
            "prompt"
        ),
        ["Edit both"]
    );
}

#[test]
fn blame_names_the_outer_checkpoints_through_a_rename() {
    let p = edited();
    p.write("a.txt", "only outside\n").ok("create");
    p.remove("lib/deep/new.txt")
        .write("lib/deep/moved.txt", "deepest\nmore\n")
        .ok("create");
    p.write("lib/deep/moved.txt", "deepest\nmore\nunsaved\n");
    let lines = p.json("blame lib/deep/moved.txt");
    assert_eq!(column(&lines, "checkpoint"), ["s@2", "s@4", "null"]);
    assert_eq!(lines[0]["prompt"], "edits");
    assert_eq!(
        column(&p.json("blame lib/a.txt --at 2"), "origin"),
        ["before_session", "checkpoint"]
    );
}

#[test]
fn revert_goes_inside_keeps_later_work_and_can_be_undone() {
    let p = edited();
    p.write("lib/src/b.txt", "later\n")
        .write("lib/a.txt", "unsaved\na\ninner\n");
    let before = p.files();
    let lib = p.at("project/lib");
    let state = lib.git_state();
    assert_eq!(column(&p.json("revert -n 2")["changes"], "path"), EDITED);
    assert_eq!(
        column(&p.json("revert -n 2 -- lib/deep")["changes"], "path"),
        EDITED[2..]
    );
    assert!(p.files() == before && !lib.stores("unsaved"));

    p.ok("revert 2");
    assert_eq!(
        p.read("lib/a.txt") + &p.read("lib/src/b.txt"),
        "unsaved\na\nlater\n"
    );
    assert!(!p.exists("lib/deep/new.txt") && lib.git_state() == state);
    p.ok("undo");
    assert_eq!(p.files(), before);
}

#[test]
fn a_conflict_inside_stops_the_whole_revert() {
    let p = edited();
    let before = p.write("lib/a.txt", "a\nchanged again\n").files();
    has(
        &p.refused("revert 2"),
        "conflict with this revert in: lib/a.txt",
    );
    assert_eq!(p.files(), before);
    p.refused("revert 2 --merge");
    has(&p.read("lib/a.txt"), ">>>>>>> before s@2");
    assert_eq!(p.read("a.txt"), "a\n");
}

#[test]
fn a_repository_that_is_gone_or_lacks_the_checkpoint_is_named() {
    for damage in ["rm -rf lib/deep", "git -C lib/deep checkpoint delete s"] {
        let p = edited();
        p.sh(damage);
        for line in [
            "diff",
            "diff --stat",
            "show",
            "list -- lib",
            "search --code x",
            "export",
        ] {
            let ran = p.run(line).ok();
            has(&(ran.out + &ran.err), "'lib/deep' is left out");
        }
        assert_eq!(changed(&p, "diff"), EDITED[..2]);
        assert!(p.run("diff -- a.txt").ok().err.is_empty());
        has(&p.refused("blame lib/deep/new.txt --at 2"), "in 'lib/deep'");
        assert_eq!(column(&p.json("revert 2")["left"], "path"), ["lib/deep"]);
        assert_eq!(p.read("lib/a.txt"), "a\n");
    }
}

#[test]
fn search_finds_the_same_change_in_every_session_that_has_it() {
    let p = Project::new();
    p.write("src/b.txt", "needle\n")
        .write("quiet/c.txt", "hay\n");
    for session in ["one", "two"] {
        p.session(session).ok("create");
    }
    assert_eq!(
        column(&p.json("search --code needle"), "path"),
        ["src/b.txt"; 2]
    );
}
