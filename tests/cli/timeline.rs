//! `revert`, `blame`, `search`, `bisect` and `export`.

use serde_json::json;

use crate::support::*;

fn lines(changed: &[(usize, &str)]) -> String {
    (1..=20)
        .map(|at| {
            changed
                .iter()
                .find(|(line, _)| *line == at)
                .map_or(format!("line {at}\n"), |(_, text)| format!("{text}\n"))
        })
        .collect()
}

/// `s@2` changes line 2 and adds a private file, and `s@3` changes line 10.
fn two_edits() -> Project {
    let p = Project::new();
    p.write("file", lines(&[])).commit().ok("create");
    p.write("file", lines(&[(2, "first")]))
        .write("added", "x")
        .chmod("a.txt", 0o600)
        .save(chat(&["do the first"]));
    p.write("file", lines(&[(2, "first"), (10, "second")]))
        .save(chat(&["do the first", "do the second"]));
    p
}

#[test]
fn revert_keeps_later_edits_follows_a_rename_and_can_be_undone() {
    let p = two_edits();
    let before = p
        .remove("file")
        .write(
            "moved",
            lines(&[(2, "first"), (10, "second"), (18, "mine")]),
        )
        .files();
    p.ok("revert 2 --dry-run");
    assert_eq!(p.files(), before);
    p.ok("revert 2");
    assert_eq!(
        (p.read("moved"), p.exists("added"), p.mode("a.txt")),
        (
            lines(&[(10, "second"), (18, "mine")]),
            false,
            p.mode("src/b.txt")
        )
    );
    p.ok("undo");
    assert_eq!(p.files(), before);
    p.ok("revert 1..3 -- file");
    assert_eq!(
        (p.read("moved"), p.exists("added")),
        (lines(&[(18, "mine")]), true)
    );
}

#[test]
fn a_conflict_changes_nothing_unless_markers_are_asked_for() {
    let p = two_edits();
    let before = p
        .write("file", lines(&[(2, "mine now"), (10, "second")]))
        .files();
    has(&p.refused("revert 2"), "conflict with this revert in: file");
    assert_eq!((p.files(), p.ids("list").len()), (before, 3));
    p.refused("revert 2 --merge");
    has(
        &p.read("file"),
        "<<<<<<< working tree\nmine now\n=======\nline 2\n>>>>>>>",
    );
}

#[test]
fn reverting_a_session_leaves_what_another_did_in_between() {
    let p = Project::new();
    for (session, file) in [("s", "s1"), ("t", "t1"), ("s", "s2"), ("t", "t2")] {
        p.write(file, "x").session(session).ok("create");
    }
    p.misused("revert");
    p.ok("revert --session s");
    assert_eq!(p.git("status --porcelain"), "?? t1\n?? t2");
}

#[test]
fn blame_follows_lines_through_restores_reverts_renames_and_commits() {
    let p = two_edits();
    for line in [
        "restore 1",
        "restore 3",
        "undo",
        "redo",
        "revert 3",
        "revert last",
    ] {
        p.ok(line);
    }
    p.sh(
        "mv file moved; git checkpoint create; git add -A; git commit -qm done; echo typed >>moved",
    );
    let blamed = p.json("blame moved");
    let row = |at: usize| {
        json!([
            blamed[at - 1]["origin"],
            blamed[at - 1]["checkpoint"],
            blamed[at - 1]["prompt"]
        ])
    };
    let expected = [
        json!(["before_session", null, null]),
        json!(["checkpoint", "s@2", "do the first"]),
        json!(["checkpoint", "s@3", "do the second"]),
        json!(["unsaved", null, null]),
    ];
    assert_eq!([row(1), row(2), row(10), row(21)], expected);
    assert_eq!(
        column(&p.json("blame moved -L 2,+2"), "text"),
        ["first", "line 3"]
    );
    has(&p.misused("blame moved -L 30"), "from 1 to 21");
    p.ok("fork 3 child");
    assert_eq!(
        p.json("blame file --at child -L 2,2")[0]["checkpoint"],
        "s@2"
    );
}

#[test]
fn search_reports_each_hit_once_where_it_first_appeared() {
    let p = two_edits();
    p.ok("task write --task 'the First task'");
    p.ok("task update --step more");
    p.feed("compact --summary -", "summary").ok();
    p.ok("fork 3 child");
    p.write("file", lines(&[])).ok("create -m 'drop the first'");
    let hits = |line: &str| {
        p.json(line)
            .as_array()
            .unwrap()
            .iter()
            .map(|hit| {
                format!(
                    "{} {}",
                    hit["checkpoint"]["id"].as_str().unwrap(),
                    hit["source"].as_str().unwrap()
                )
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(
        hits("search first"),
        ["s@2 prompt", "s@2 answer", "s@4 task", "s@7 summary"]
    );
    assert_eq!(
        hits("search --code first --session s"),
        ["s@2 added", "s@7 removed"]
    );
    assert!(hits("search absent").is_empty());
}

#[test]
fn bisect_finds_the_first_failure_in_a_copy() {
    let p = Project::new();
    for number in 1..=9 {
        p.write("n", number.to_string())
            .save(chat(&[&format!("set {number}")]));
    }
    let before = p.write("n", "unsaved").files();
    let said = p.ok("bisect -- sh -c 'touch junk; test $(cat n) -lt 6'");
    assert!(
        said.contains("s@6 is the first bad")
            && said.contains("set 6")
            && said.contains("n | 2 +-"),
        "{said}"
    );
    let skipping = p.json("bisect -- sh -c 'test $(cat n) != 6 || exit 125; test $(cat n) -lt 6'");
    assert_eq!(
        [&skipping["first_bad"]["id"], &skipping["skipped"]],
        [&json!("s@7"), &json!(["s@6"])]
    );
    has(&p.refused("bisect -- true"), "passes at s@9");
    has(&p.refused("bisect -- sh -c 'exit 200'"), "stops the search");
    assert_eq!(p.files(), before);
}

#[test]
fn bisect_in_place_puts_the_tree_back_also_on_an_interrupt() {
    let p = two_edits();
    let before = p
        .write(".git/info/exclude", "deps\n")
        .write("deps", "needed")
        .write("unsaved", "u")
        .files();
    assert_eq!(
        p.json("bisect --in-place -- sh -c 'test -e deps && ! grep -q second file'")["first_bad"]["id"],
        "s@3"
    );
    assert_eq!(p.files(), before);
    assert_eq!(
        p.run("bisect --in-place -- sh -c 'kill -INT $PPID; exec sleep 60'")
            .code,
        130
    );
    assert_eq!(
        (
            p.files(),
            p.ids("list").len(),
            p.session("").json("status")["session"].clone()
        ),
        (before, 3, json!("s"))
    );
}

#[test]
fn search_leaves_valid_json_when_it_fails_after_a_hit() {
    let project = Project::new();
    project.save(chat(&["first needle"]));
    project.save(chat(&["first needle", "second needle"]));
    let note = project.note("s");
    let newest_chunk = note["conversations"]["main"]["chunk"].as_str().unwrap();
    std::fs::remove_file(project.object_file(newest_chunk)).unwrap();

    let ran = project.run("--json search needle");
    assert_eq!(ran.code, 1, "{}", ran.err);
    assert_eq!(column(&ran.json(), "source"), ["prompt", "answer"]);
}

#[test]
fn export_redacts_a_credential_that_a_summary_or_a_target_cuts_in_half() {
    let project = Project::new();
    project.git("config checkpoint.redact false");
    let token = fake_token();
    // One of these lengths puts the cut inside the token, wherever the limit is.
    for padding in (0..300).step_by(20) {
        let text = format!("{} {token} end", "x".repeat(padding));
        let call =
            json!({"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": text}});
        let messages = json!([
            {"role": "user", "content": text},
            {"role": "assistant", "content": [call]},
        ]);
        let session = project.session(&format!("s{padding}"));
        session.save(messages.to_string());
        let exported = session.ok("--json export");
        has(&exported, "\"target\"");
        lacks(&exported, &token[..8]);
    }
}

#[test]
fn export_escapes_all_stored_text_and_redacts_diffs() {
    let p = Project::new();
    let token = fake_token();
    let evil = "<script>alert(1)</script> [x](javascript:alert(2)) ![y](https://example.com/pixel) ``` [ok](https://example.com/)";
    p.write("<img src=x>", format!("{evil}\n{token}\n"))
        .save(chat(&[evil]));
    p.ok(&format!("task write --task '{evil}' --step '{evil}'"));
    p.ok("export -o ../page.html");
    let page = p.read("../page.html");
    for unwanted in ["<script", "<img", "href=\"javascript", &token] {
        lacks(&page, unwanted);
    }
    has(&page, "<a href=\"https://example.com/\">ok</a>");
    let markdown = p.ok("export");
    lacks(&markdown, &token);
    let events: Vec<_> = pulldown_cmark::Parser::new(&markdown).collect();
    for event in &events {
        match event {
            pulldown_cmark::Event::Html(html) | pulldown_cmark::Event::InlineHtml(html) => {
                has(html, "details>")
            }
            pulldown_cmark::Event::Start(tag) => {
                assert!(!matches!(
                    tag,
                    pulldown_cmark::Tag::Link { .. } | pulldown_cmark::Tag::Image { .. }
                ))
            }
            _ => {}
        }
    }
}

#[test]
fn the_timeline_works_on_a_fetched_session() {
    let p = two_edits();
    p.add_remote();
    p.ok("push");
    let other = p.clone_as("other");
    assert_eq!(
        other.json("blame file --session origin/s")[1]["checkpoint"],
        "origin/s@2"
    );
    has(&other.ok("search second"), "origin/s@3");
    has(&other.ok("export origin/s"), "+second");
    has(&other.ok("history --session origin/s"), "do the second");
    has(
        &other.ok("bisect --bad origin/s -- test ! -e added"),
        "origin/s@2 is the first bad",
    );
    other.ok("restore origin/s");
    other.ok("revert origin/s@3");
    assert_eq!(other.read("file"), lines(&[(2, "first")]));
}
