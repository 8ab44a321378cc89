//! `prune`, `delete` and `doctor`.

use crate::support::*;

/// Five checkpoints, of which the second is labelled.
fn five() -> Project {
    let p = Project::new();
    let prompts = ["1", "2", "3", "4", "5"];
    for number in 1..=5 {
        let label = if number == 2 { "--label kept" } else { "" };
        p.write("work", format!("version {number}"))
            .feed(
                &format!("create --conversation - {label}"),
                chat(&prompts[..number]),
            )
            .ok();
    }
    p
}

#[test]
fn prune_keeps_numbers_labels_and_conversations_and_frees_the_rest() {
    let p = five();
    p.git("update-ref --create-reflog -m by-hand refs/checkpoints/s refs/checkpoints/s~2");
    p.git("update-ref refs/checkpoints/s refs/checkpoints/s@{1}");
    has(
        &p.ok("prune --keep 1 --dry-run"),
        "Would remove 3 checkpoints",
    );
    has(&p.ok("prune --older-than 1d"), "Nothing to prune");
    assert_eq!(p.ids("list").len(), 5);
    p.ok("prune --older-than 0s");
    p.git("gc -q --prune=now");
    assert_eq!(p.ids("list"), ["s@5", "s@2"]);
    assert!(!p.stores("version 3") && !p.stores("version 1"));
    assert_eq!(
        p.ok("show --conversation"),
        chat(&["1", "2", "3", "4", "5"])
    );
    has(&p.refused("show 3"), "that one was dropped");
    p.ok("undo");
    assert_eq!(p.read("work"), "version 2");
    p.ok("doctor");
    p.fsck();
}

#[test]
fn a_deleted_number_is_never_used_again_and_a_deleted_session_leaves_nothing() {
    let p = five();
    p.remove("work").ok("delete 5");
    p.git("gc -q --prune=now");
    assert!(!p.stores("Done: 5") && !p.stores("version 5"));
    assert_eq!(p.json("create")["id"], "s@6");
    p.ok("delete s --dry-run");
    has(&p.ok("delete s"), "with 5 checkpoints");
    p.git("gc -q --prune=now");
    assert!(!p.stores("Done") && !p.git("for-each-ref").contains("checkpoints"));
    p.write("work", "version 1").ok("create");
    p.fsck();
}

#[test]
fn pruning_is_automatic_only_when_configured() {
    let p = five();
    p.git("config checkpoint.keep 2");
    let made = p.write("work", "6").json("create");
    assert_eq!(
        (p.ids("list"), made["commit"].as_str().unwrap()),
        (
            ["s@6", "s@5", "s@2"].map(String::from).to_vec(),
            p.git("rev-parse refs/checkpoints/s").as_str()
        )
    );
    p.sh("git config --unset checkpoint.keep; git config checkpoint.maxAge 0s");
    p.session("t").ok("create");
    assert_eq!(p.ids("list"), ["t@1", "s@6", "s@2"]);
}

#[test]
fn only_prune_rescued_deletes_rescued_files() {
    let p = Project::new();
    p.write(".env", "1").ok("create");
    p.write(".gitignore", ".env")
        .write(".env", "22")
        .ok("restore 1");
    p.ok("delete s");
    p.ok("prune --rescued --dry-run");
    assert_eq!(p.json("status")["rescued_bytes"], 2);
    has(&p.session("").ok("prune --rescued"), ".env");
    assert_eq!(p.json("status")["rescued_bytes"], 0);
}

#[test]
fn git_maintenance_is_started_rarely_and_only_if_allowed() {
    for allowed in [false, true] {
        let p = Project::new();
        p.ok("create");
        let p = p.env("GIT_TRACE", p.root.join("trace").to_str().unwrap());
        p.sh(&format!("git config maintenance.auto {allowed}; git checkpoint create --session soon; touch -t 200001010000 .git/checkpoint/maintained"));
        lacks(&p.read("../trace"), "maintenance run");
        p.session("next-day").ok("create");
        eventually("maintenance is as configured", || {
            p.read("../trace").contains("maintenance run --auto") == allowed
        });
    }
}

#[test]
fn doctor_finds_an_empty_ref_again() {
    for name in ["refs/checkpoints/s", "refs/notes/checkpoints/s"] {
        let p = five();
        let tip = p.git(&format!("rev-parse {name}"));
        p.write(format!(".git/{name}"), "");
        let ran = p.run("doctor");
        assert!(
            ran.code == 1 && ran.out.contains("doctor --repair"),
            "{ran:?}"
        );
        has(&p.ok("doctor --repair"), "repaired");
        assert_eq!(p.git(&format!("rev-parse {name}")), tip);
        p.fsck();
    }
}

#[test]
fn doctor_mends_objects_and_refspecs_and_reports_what_it_cannot() {
    let p = five();
    p.add_remote();
    std::fs::remove_file(p.object_file("refs/checkpoints/s:work")).unwrap();
    p.git("config --add remote.origin.fetch +refs/checkpoints/*:refs/checkpoints/*");
    assert_eq!(
        column(&p.run("doctor --json").json()["findings"], "area"),
        ["objects", "refspecs"]
    );
    p.ok("doctor --repair");
    std::fs::remove_file(
        p.object_file(
            p.note("s")["conversations"]["main"]["chunk"]
                .as_str()
                .unwrap(),
        ),
    )
    .unwrap();
    let ran = p.run("doctor --repair");
    assert!(
        ran.code == 1 && ran.out.contains("s@5: conversation chunk"),
        "{ran:?}"
    );
}

#[test]
fn prune_spares_unsaved_edits_that_redo_would_bring_back() {
    let p = five();
    p.write("work", "never checkpointed by hand").ok("undo");
    p.ok("prune --keep 1");
    p.ok("redo");
    assert_eq!(p.read("work"), "never checkpointed by hand");
}
