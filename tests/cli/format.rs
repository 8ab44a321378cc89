//! What a release has stored, and what it has printed, stay readable.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn everything_in_a_bundle_of_format_2_reads_back() {
    let p = Project::unborn("").session("");
    // It opens nothing but this bundle.
    let key = [
        "AGE-SECRET",
        "-KEY-1",
        "SA78EHYHFSH75V5JJQGUJQCQCZX9C",
        "0J0MVVAZ20MASDE8T2Y4KDQVC7HN6",
    ];
    p.write("../key", key.concat())
        .git("config checkpoint.identity ../key");
    p.git(&format!(
        "clone -q --mirror {} ../remote",
        fixture("format-2.bundle").display()
    ));
    p.git("remote add origin ../remote");
    p.git("pull -q origin main");
    p.ok("fetch");
    p.ok("doctor");

    let sessions = p.json("sessions");
    assert_eq!(sessions[0]["title"], "A title");
    let imported = &sessions[1]["newest"];
    assert_eq!(imported["kind"], "import");
    let turns = p.json(&format!(
        "history --at {}",
        imported["id"].as_str().unwrap()
    ));
    has(turns[0]["prompt"].as_str().unwrap(), "one.txt");

    p.ok("resume private --branch");
    assert_eq!(p.read("plain"), "three\n");
    assert_eq!(p.git("log -1 --format=%s"), "unpushed");
    assert_eq!(
        p.ok("show --conversation"),
        fixture_text("conversations/blocks-open-turn.json")
    );
    p.ok("restore private@1");
    assert_eq!(p.read("plain"), "two\n");
}

#[test]
fn everything_in_a_bundle_of_format_1_reads_back() {
    let p = Project::unborn("").session("reader");
    p.git(&format!(
        "fetch -q --update-head-ok {} refs/*:refs/*",
        fixture("format-1.bundle").display()
    ));
    p.sh("for way in clean smudge; do git config filter.rot13.$way 'tr a-z n-za-m'; done");
    p.ok("doctor");
    let mut read = String::new();
    for id in p.ids("list --steps -n 1000").iter().rev() {
        let shown = p.json(&format!("show {id}"));
        let fields = shown
            .as_object()
            .unwrap()
            .iter()
            .filter(|(_, value)| ![json!(null), json!([]), json!({})].contains(value));
        writeln!(
            read,
            "{}",
            Value::Object(
                fields
                    .map(|(key, value)| (key.clone(), value.clone()))
                    .collect()
            )
        )
        .unwrap();
        for name in shown["conversations"].as_object().unwrap().keys() {
            let digest = p.git_with(
                "hash-object --stdin",
                p.run(&format!("show {id} --conversation={name}"))
                    .ok()
                    .bytes,
            );
            writeln!(
                read,
                "  {name} {digest} {:?}",
                column(
                    &p.json(&format!("history --at {id} --conversation {name}")),
                    "prompt"
                )
            )
            .unwrap();
        }
    }
    insta::assert_snapshot!(read);

    p.ok("restore forms");
    assert_eq!(
        [p.read("lines.crlf"), p.read("text.rot13"), p.read("link")],
        ["one\r\ntwo\r\n", "filtered\n", "one\n"]
    );
    assert_eq!(
        [p.mode("private"), p.mode("private/key"), p.mode("run")],
        [0o700, 0o600, 0o755]
    );
    p.ok("restore chat@1 --conversation-out ../chat");
    assert!(
        std::fs::read(p.root.join("chat"))
            .unwrap()
            .starts_with(&[0xff, 0xfe, b'{', 0])
    );
    assert_eq!(
        p.session("chat").json("context status")["phase"],
        "degraded"
    );
    assert_eq!(p.session("pruned").json("create")["id"], "pruned@5");
}

#[test]
fn a_newer_version_is_refused() {
    let p = Project::new();
    p.ok("create");
    let newer = p
        .git("cat-file commit refs/checkpoints/s")
        .replace("Version: 1", "Version: 2");
    p.git(&format!(
        "update-ref refs/checkpoints/s {}",
        p.git_with("hash-object -w -t commit --stdin", newer)
    ));
    for line in ["show", "create", "restore 1"] {
        has(&p.refused(line), "upgrade git-checkpoint");
    }
}

#[test]
fn the_json_of_each_command() {
    let p = Project::new();
    p.add_remote();
    let scrub =
        regex::Regex::new(r#"[0-9a-f]{32,40}|\d{4}-\d\d-\d\dT[\d:.]+Z|(_bytes|"bytes)":\d+"#)
            .unwrap();
    let mut printed = String::new();
    let mut record = |line: &str, input: &str| {
        let mut report = p.feed(&format!("--json {line}"), input).ok().json();
        report
            .get_mut("written")
            .and_then(Value::as_array_mut)
            .into_iter()
            .for_each(|files| files.truncate(1));
        let report = report.to_string().replace(p.root.to_str().unwrap(), "");
        writeln!(printed, "$ {line}\n{}", scrub.replace_all(&report, "$1…")).unwrap();
    };
    record("create --conversation - --usage input=1", &chat(&["one"]));
    p.write("a.txt", "two\n");
    record(
        "create --conversation - --label two",
        &chat(&["one", "two"]),
    );
    record("compact --summary -", "summary");
    record(
        "context record",
        r#"{"context_window": 10, "used_tokens": 1}"#,
    );
    let lines = "list -n 1; show 2; diff 2; status; restore 1; undo; redo; undo; history; history 1; rewind 1; \
        task write --task t --step s; task read; task update --blocked b; context status; context signal pre-compact; brief; \
        task clear; blame a.txt; search one; bisect -- grep -q a a.txt; export 2; export -o ../page.html; revert 2; push; fetch; \
        sessions; clone ../remote.git ../clone; fork 1 child; resume s; forget a.txt; prune --keep 9; delete child; doctor; \
        enable --agent codex --remote origin; disable; install-extras --prefix ../extras";
    lines.split("; ").for_each(|line| record(line, ""));
    insta::assert_snapshot!(printed);
}
