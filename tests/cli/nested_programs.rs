//! The programs that a nested repository configures are run only if it is a submodule.

use crate::support::*;

const ROT13: &str = "tr a-z n-za-m";

/// Gives the repository at `path` every kind of program. Each leaves the file `ran` beside the project.
fn configure_programs(p: &Project, path: &str) -> Project {
    let inner = p.at(&format!("project/{path}"));
    let mark = format!("touch {}/ran", p.root.display());
    for key in ["filter.x=y.clean", "filter.x=y.smudge"] {
        inner.git(&format!("config {key} '{mark}; {ROT13}'"));
    }
    for key in [
        "core.fsmonitor",
        "merge.x.driver",
        "diff.x.textconv",
        "diff.x.command",
    ] {
        inner.git(&format!("config {key} '{mark}; false'"));
    }
    inner.git("config filter.x=y.required true");
    for hook in ["reference-transaction", "post-index-change", "pre-auto-gc"] {
        inner.script(&format!("hooks/{hook}"), &mark);
    }
    inner.git("config core.hooksPath hooks");
    inner.write(".gitattributes", "*.txt filter=x=y merge=x diff=x\n");
    inner
}

fn has_run(p: &Project) -> bool {
    p.exists("../ran")
}

fn with_submodule() -> Project {
    let p = Project::new();
    p.git("clone -q . ../library");
    p.git("submodule add -q ../library lib");
    p.commit();
    p
}

#[test]
fn an_untracked_repository_is_saved_and_restored_without_its_programs() {
    let p = Project::new();
    p.git("clone -q . vendor");
    let inner = configure_programs(&p, "vendor");
    let lines = |first: &str, last: &str| format!("{first}\n2\n3\n4\n5\n6\n{last}\n");
    inner.write("a.txt", lines("one", "one"));
    p.round_trip(|p| {
        p.write("vendor/a.txt", lines("two", "one"))
            .remove("vendor/src");
    });
    let edit = p
        .write("vendor/a.txt", lines("three", "one"))
        .json("create");
    p.write("vendor/a.txt", lines("three", "two"));
    for line in [
        "status",
        "diff",
        "diff --stat",
        "create",
        "show",
        "blame vendor/a.txt",
        "search --code three",
    ] {
        p.ok(line);
        assert!(!has_run(&p), "{line}");
    }
    p.ok(&format!("revert {}", edit["id"].as_str().unwrap()));
    assert_eq!(inner.read("a.txt"), lines("two", "two"));
    for line in [
        "undo",
        "redo",
        "forget vendor/a.txt",
        "prune --keep 1",
        "doctor",
        "delete s",
    ] {
        p.run(line);
        assert!(!has_run(&p), "{line}");
    }
}

#[test]
fn a_submodule_is_stored_through_its_filter() {
    let p = with_submodule();
    let inner = configure_programs(&p, "lib");
    inner.write("a.txt", "walrus");
    p.round_trip(|p| {
        p.write("lib/a.txt", "seal");
    });
    assert!(inner.stores("jnyehf") && !inner.stores("walrus"));
}

#[test]
fn a_submodule_needs_its_gitlink_its_entry_and_trusted_repositories_around_it() {
    for (unregister, path) in [
        ("git update-index --force-remove lib", "lib"),
        ("git rm -q .gitmodules", "lib"),
        (
            "git clone -q . vendor; git clone -q ../library vendor/lib",
            "vendor/lib",
        ),
    ] {
        let p = with_submodule();
        p.sh(unregister);
        let inner = configure_programs(&p, path);
        inner.write("a.txt", "walrus");
        p.ok("create");
        assert!(!has_run(&p), "{unregister}");
        assert!(inner.stores("walrus"));
    }
}

#[test]
fn what_was_saved_without_its_filter_is_not_pushed_unasked() {
    let p = Project::new();
    let remote = p.add_remote();
    p.git("clone -q ../remote.git vendor");
    let inner = configure_programs(&p, "vendor");
    inner.write("a.txt", "walrus");
    p.ok("create");
    has(&inner.refused("push"), "saved without their filter");
    assert!(!remote.stores("walrus"));

    let inside = inner.session("inside");
    inside.ok("create");
    inside.ok("push");
    assert!(remote.stores("jnyehf") && !remote.stores("walrus"));
}

#[test]
fn a_checkpoint_that_was_made_through_a_filter_does_not_run_it_once_the_submodule_is_gone() {
    let p = with_submodule();
    let inner = configure_programs(&p, "lib");
    inner.write("a.txt", "walrus");
    p.ok("create");
    p.git("update-index --force-remove lib");
    p.remove("../ran").write("lib/a.txt", "seal");
    has(&p.run("restore 1").ok().err, "written as it stored them");
    assert!(!has_run(&p));
    p.ok("undo");
    assert_eq!(inner.read("a.txt"), "seal");
}
