//! Fetched data is untrusted.

use serde_json::json;

use crate::support::*;

fn tree(p: &Project, entries: &[(&str, &str, &str)]) -> String {
    let mut bytes = Vec::new();
    for (mode, name, id) in entries {
        bytes.extend(format!("{mode} {name}\0").bytes());
        bytes.extend(
            (0..id.len())
                .step_by(2)
                .map(|at| u8::from_str_radix(&id[at..at + 2], 16).unwrap()),
        );
    }
    p.git_with("hash-object -w -t tree --literally --stdin", bytes)
}

/// Puts a changed copy of the checkpoint `s@1` at `origin/s`, with `note`.
fn plant(p: &Project, change: impl Fn(String) -> String, note: &str) {
    let commit = p.git_with(
        "hash-object -w -t commit --literally --stdin",
        change(p.git("cat-file commit refs/checkpoints/s") + "\n"),
    );
    let notes = tree(
        p,
        &[(
            "100644",
            &commit,
            &p.git_with("hash-object -w --stdin", note),
        )],
    );
    p.git(&format!(
        "update-ref refs/remote-checkpoints/origin/sessions/s {commit}"
    ));
    p.git(&format!(
        "update-ref refs/remote-checkpoints/origin/notes/s {}",
        p.git(&format!("commit-tree -m notes {notes}"))
    ));
}

#[test]
fn a_hostile_tree_writes_nothing() {
    let p = Project::new();
    p.ok("create");
    let note = p.note("s").to_string();
    let good = p.git("rev-parse refs/checkpoints/s^{tree}");
    let blob = p.git_with("hash-object -w --stdin", "planted");
    let link = p.git_with("hash-object -w --stdin", "..");
    let inner = tree(&p, &[("100644", "planted", &blob)]);
    let mut trees: Vec<String> = [
        "..",
        ".",
        ".git",
        ".GIT",
        "git~1",
        ".git ",
        ".g\u{200c}it",
        ".git::$INDEX_ALLOCATION",
        "x\\.git",
        "",
    ]
    .iter()
    .map(|name| tree(&p, &[("40000", name, &inner)]))
    .collect();
    trees.push(tree(
        &p,
        &[("120000", "up", &link), ("40000", "up", &inner)],
    ));
    trees.push(tree(&p, &[("100644", "../planted", &blob)]));
    trees.push(tree(&p, &[("120000", ".gitmodules", &link)]));
    let before = p.files();
    for bad in trees {
        plant(&p, |commit| commit.replace(&good, &bad), &note);
        for line in ["restore origin/s", "resume origin/s@1"] {
            p.refused(line);
        }
        assert!(p.files() == before && !p.exists("../planted") && !p.exists(".git/planted"));
    }
    assert_eq!(p.ids("list --session s"), ["s@1"]);
}

#[test]
fn a_hostile_note_is_refused_and_hides_nothing_else() {
    let p = Project::new();
    p.save(chat(&["one"]));
    let note = p.note("s");
    let first = p.git_with(
        "hash-object -w --stdin",
        "{\"chunk\":1,\"previous\":null,\"start\":1}\n{}\n",
    );
    let endless = p.git_with(
        "hash-object -w --stdin",
        format!("{{\"chunk\":1,\"previous\":\"{first}\",\"start\":1}}\n{{}}\n"),
    );
    let with = |pointer: &str, value| {
        let mut note = note.clone();
        *note.pointer_mut(pointer).unwrap() = value;
        note.to_string()
    };
    let cases = [
        (
            with("/conversations/main/chunk", json!(endless)),
            "does not end",
        ),
        (
            with("/conversations/main/records", json!(u64::MAX)),
            "too few records",
        ),
        (with("/version", json!(2)), "upgrade"),
        (" ".repeat(33 << 20), "larger than the limit"),
    ];
    for (bad, complaint) in cases {
        plant(&p, |commit| commit, &bad);
        has(&p.refused("history --session origin/s"), complaint);
        has(&p.ok("sessions"), "s  one");
    }
}

#[test]
fn hostile_names_and_text_are_skipped_or_shown_as_text() {
    let p = Project::new();
    p.ok("create -m harmless");
    let note = p.note("s").to_string();
    plant(
        &p,
        |commit| commit.replace("harmless", "\x1b[2Jgone"),
        &note,
    );
    has(&p.ok("list --session origin/s"), " [2Jgone");
    for name in ["--force", "$(id)", "a;b"] {
        p.git(&format!(
            "update-ref refs/remote-checkpoints/origin/sessions/{name} refs/checkpoints/s"
        ));
    }
    plant(
        &p,
        |commit| commit.replace("Session: s", "Session: ../../x"),
        &note,
    );
    let listed = p.run("list --json").ok();
    assert_eq!(column(&listed.json(), "id"), ["s@1"]);
    has(&listed.err, "skipping session origin/s");
}

/// Runs the program with at most 1 GB of address space, where the system can enforce that.
fn capped(p: &Project, line: &str) -> Ran {
    let script = format!("ulimit -v 1000000 2>/dev/null; exec git-checkpoint {line}");
    finish(p.command("sh").args(["-c", &script]), b"")
}

/// Plants a checkpoint with `root` as its tree and with an id of its own, beside a good one that added "needle".
fn plant_tree(p: &Project, root: &str) {
    p.write("a.txt", "needle\n").ok("create");
    let good = p.git("rev-parse refs/checkpoints/s^{tree}");
    let note = p.note("s");
    let id = note["id"].as_str().unwrap();
    let other_id = "7".repeat(32);
    let change = |commit: String| commit.replace(&good, root).replace(id, &other_id);
    plant(p, change, &note.to_string().replace(id, &other_id));
}

#[test]
fn a_tree_of_endless_paths_is_refused_and_hides_nothing_else() {
    let p = Project::new();
    let mut id = p.git("rev-parse HEAD:a.txt");
    let mut mode = "100644";
    let names: Vec<String> = (0..10).map(|n| format!("{n:04000}")).collect();
    for _ in 0..10 {
        id = tree(
            &p,
            &Vec::from_iter(names.iter().map(|name| (mode, name.as_str(), id.as_str()))),
        );
        mode = "40000";
    }
    plant_tree(&p, &id);
    let before = p.files();
    for line in [
        "diff origin/s --stat",
        "diff origin/s --worktree",
        "export origin/s",
        "brief origin/s",
        "restore origin/s",
        "revert origin/s",
        "fork origin/s child",
        "doctor",
    ] {
        let ran = capped(&p, line);
        assert_eq!(ran.code, 1, "{line}: {}", ran.err);
        has(&(ran.out + &ran.err), "limit of");
    }
    assert_eq!(p.files(), before);
    for line in ["search --code needle", "list -- a.txt"] {
        let ran = capped(&p, line);
        has(&ran.out, "s@1");
        has(&ran.err, "origin/s@1");
    }
}

#[test]
fn a_project_with_more_files_may_have_more_paths() {
    let p = Project::new();
    let blob = p.git("rev-parse HEAD:a.txt");
    let files = |count: usize| {
        let listing: String = (0..count)
            .map(|n| format!("100644 blob {blob}\t{n}\n"))
            .collect();
        p.git_with("mktree", listing)
    };
    let root = tree(&p, &[("40000", &"x".repeat(30_000), &files(1100))]);
    plant_tree(&p, &root);
    let list = "list --session origin/s -- a.txt";
    has(&p.run(list).ok().err, "limit of");
    p.git(&format!("read-tree {}", files(10_000)));
    assert_eq!(p.ids(list), ["origin/s@1"]);
}

#[test]
fn a_tree_object_out_of_all_proportion_is_not_read() {
    let p = Project::new();
    let root = p.git_with(
        "hash-object -w -t tree --literally --stdin",
        vec![b'1'; 17 << 20],
    );
    plant_tree(&p, &root);
    has(&p.refused("diff origin/s"), "limit of");
}

#[test]
fn a_note_of_too_many_values_is_refused_and_a_long_list_of_paths_is_not() {
    let p = Project::new();
    p.ok("create");
    let with = |field: &str, item: &str, count: usize| {
        let mut note = p.note("s");
        note[field] = json!("LIST");
        let list = format!("[{}]", vec![item; count].join(","));
        note.to_string().replace("\"LIST\"", &list)
    };
    plant(&p, |commit| commit, &with("future", "[]", 100_000));
    has(&p.refused("show origin/s"), "values");

    let omission = r#"{"path":"x","reason":""}"#;
    plant(&p, |commit| commit, &with("omitted", omission, 75_000));
    has(&p.refused("history --session origin/s"), "no conversation");
}

#[test]
fn a_record_of_too_many_values_is_refused_and_can_still_be_printed() {
    let p = Project::new();
    p.save(chat(&["needle"]));
    let record = format!("[{}]", vec!["[]"; 700_000].join(","));
    let chunk = format!("{{\"chunk\":1,\"previous\":null,\"start\":0}}\n{record}\n");
    let mut note = p.note("s");
    note["conversations"]["main"]["chunk"] = json!(p.git_with("hash-object -w --stdin", chunk));
    note["conversations"]["main"]["records"] = json!(1);
    note["conversations"]["main"]["layout"] = json!({});
    plant(&p, |commit| commit, &note.to_string());
    has(
        &p.refused("history --session origin/s"),
        "too large to read",
    );
    assert_eq!(p.ok("show origin/s --conversation").trim_end(), record);
    has(
        &p.refused("search needle --session origin/s"),
        "origin/s@1 could not be searched",
    );
}

#[test]
fn a_checkpoint_with_endless_trailers_is_named_and_skipped() {
    let p = Project::new();
    p.ok("create");
    let trailers = "Checkpoint-Future: x\n".repeat(1000);
    plant(&p, |commit| commit + &trailers, &p.note("s").to_string());
    let listed = p.run("list --json").ok();
    assert_eq!(column(&listed.json(), "id"), ["s@1"]);
    has(&listed.err, "skipping session origin/s");
}

#[test]
fn a_link_leads_to_no_repository_outside_the_working_tree() {
    let p = Project::new();
    p.git("clone -q . ../private");
    let private = p.at("private");
    private.write("a.txt", "unpublished\n").ok("create");
    p.link("shortcut", "../private");
    for path in ["../private", "shortcut"] {
        let head = private.git("rev-parse HEAD");
        let gitlink = tree(&p, &[("160000", "private", &head)]);
        let root = tree(
            &p,
            &[("40000", "..", &gitlink), ("160000", "shortcut", &head)],
        );
        p.ok("create");
        let good = p.git("rev-parse refs/checkpoints/s^{tree}");
        let mut note = p.note("s");
        let id = &private.note("s")["id"];
        note["nested"] =
            json!([{"path": path, "session": "s", "id": id, "files": id, "uncommitted": true}]);
        plant(&p, |commit| commit.replace(&good, &root), &note.to_string());
        let exported = p.ok("export origin/s");
        has(&exported, "is not here");
        lacks(&exported, "unpublished");
    }
}

#[test]
fn a_file_that_is_too_large_is_named_and_the_rest_is_shown() {
    let p = Project::new();
    p.write("big.txt", "small\n").commit().ok("create");
    p.write("big.txt", "\n".repeat(2_000_001))
        .write("a.txt", "edited\n")
        .ok("create");
    let patch = p.run("diff").ok();
    has(&patch.err, "'big.txt' is left out: it is too large");
    has(&patch.out, "+edited");
    lacks(&patch.out, "big.txt");
    for line in ["diff --stat", "export"] {
        let shown = p.ok(line);
        has(&shown, "'big.txt' is left out: it is too large");
        has(&shown, "a.txt");
    }
    assert_eq!(p.ok("diff --name-status"), "M\ta.txt\nM\tbig.txt\n");
    let report = p.json("diff");
    assert_eq!(column(&report["files"], "path"), ["a.txt", "big.txt"]);
    assert_eq!(column(&report["left_out"], "path"), ["big.txt"]);
    has(&p.refused("blame big.txt"), "cannot blame 'big.txt'");
}

#[test]
fn a_large_file_is_reverted_whole_or_named_as_a_conflict() {
    let p = Project::new();
    p.write("big.txt", "small\n").commit().ok("create");
    p.write("big.txt", "x".repeat(17 << 20))
        .write("a.txt", "edited\n")
        .ok("create");
    p.write("big.txt", "later\n");
    has(&p.refused("revert 2"), "'big.txt' is too large to merge");
    p.write("big.txt", "x".repeat(17 << 20)).ok("revert 2");
    assert_eq!(p.read("big.txt") + &p.read("a.txt"), "small\na\n");
}
