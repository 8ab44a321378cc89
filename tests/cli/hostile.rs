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
        has(&p.ok("sessions"), "1 turn");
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
