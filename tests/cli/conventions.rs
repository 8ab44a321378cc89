//! Behaving like a part of git.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn git_options_and_aliases_apply() {
    let p = Project::new();
    p.write("large", "12345")
        .at("")
        .git("-C project/src -c checkpoint.maxFileSize=4 checkpoint create");
    assert_eq!(column(&p.json("show")["omitted"], "path"), ["large"]);
    p.write("src/b.txt", "2")
        .at("project/src")
        .git("-c 'alias.back=!git-checkpoint restore 1 --' back src/b.txt");
    assert_eq!(p.read("src/b.txt"), "b\n");
    has(
        &p.try_git("-c checkpoint.maxFileSize=lots checkpoint create")
            .err,
        "bad value 'lots' for checkpoint.maxFileSize",
    );
}

#[test]
fn colour_follows_the_flag_then_the_settings_then_the_terminal() {
    let p = Project::new();
    p.ok("create");
    let coloured = |p: &Project, line: &str| p.git(line).contains('\x1b');
    let paged = p.env("GIT_PAGER_IN_USE", "true");
    assert!(!coloured(&p, "checkpoint list") && coloured(&paged, "checkpoint list"));
    assert!(!coloured(&paged.env("NO_COLOR", "1"), "checkpoint list"));
    assert!(coloured(&p, "-c color.ui=always checkpoint list"));
    assert!(!coloured(
        &p,
        "-c color.ui=always -c color.checkpoint=never checkpoint list"
    ));
    assert!(!coloured(
        &p,
        "-c color.ui=always checkpoint list --color=never"
    ));
}

#[test]
fn paths_are_quoted_as_git_quotes_them() {
    let p = Project::new();
    p.write("é\"", "x").write("é", "x");
    has(&p.ok("status"), r#""\303\251\"""#);
    has(
        &p.git("-c core.quotePath=false checkpoint status"),
        "added    é\n",
    );
}

#[test]
fn control_characters_never_reach_a_terminal() {
    let p = Project::new()
        .env("GIT_PAGER_IN_USE", "true")
        .env("NO_COLOR", "1");
    let evil = "a\x1b]0;x\x07\u{9b}2J\u{202e}b";
    p.write(evil, evil).save(chat(&[evil]));
    p.ok(&format!("task write --task '{evil}' --step '{evil}'"));
    p.ok(&format!(
        "create -m '{evil}\n{evil}' --note '{evil}' --model '{evil}' --tool '{evil}'"
    ));
    let readers = [
        "list",
        "show",
        "show 1",
        "show --conversation",
        "diff 1",
        "status",
        "sessions",
        "history",
        "history 1",
        "brief",
        "task read",
        "search a",
        "export",
        "show --json",
    ];
    for line in readers
        .map(str::to_owned)
        .into_iter()
        .chain([format!("blame '{evil}'"), format!("show '{evil}'")])
    {
        let ran = p.run(&line);
        let said = ran.out + &ran.err;
        assert!(
            said.len() > 10 && !said.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']),
            "{line}: {said:?}"
        );
    }
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let p = Project::new();
    p.write("long", "line\n".repeat(100_000)).ok("create");
    let mut child = p
        .checkpoint("diff")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!(
        (output.status.code(), output.stderr),
        (Some(141), Vec::new())
    );
}

#[test]
fn reading_works_in_a_bare_mirror() {
    let p = Project::new();
    p.write("a.txt", "2\n").save(chat(&["one"]));
    p.git("clone -q --mirror . ../mirror.git");
    let mirror = p.at("mirror.git").session("");
    for line in [
        "list",
        "show",
        "show 1 --conversation",
        "diff",
        "sessions",
        "status",
        "history",
        "brief",
        "search one",
        "blame a.txt",
        "export",
        "doctor",
    ] {
        assert!(!mirror.ok(line).is_empty(), "{line}");
    }
    for line in ["create", "restore 1", "undo"] {
        has(&mirror.refused(line), "needs a working tree");
    }
}

#[test]
fn it_refuses_where_it_cannot_work_safely() {
    let said = Project::outside().refused("create");
    assert!(
        said.contains("not a git repository") && said.contains("hint:"),
        "{said}"
    );
    let p = Project::new();
    p.sh("git config core.repositoryFormatVersion 1; git config extensions.future yes");
    has(&p.refused("create"), "the extension 'future'");
    assert!(!p.exists(".git/checkpoint"));
    lacks(&p.env("GIT_ADVICE", "0").refused("create"), "hint:");
    p.misused("frobnicate");
    p.misused("create --usage input=many");
}

/// Runs a command that fails, with and without `--json`, and returns its error document's `error`.
#[track_caller]
fn error_document(p: &Project, line: &str, code: i32) -> Value {
    let plain = p.run(line);
    let json = p.run(&format!("--json {line}"));
    assert_eq!((plain.code, json.code), (code, code), "{line}: {json:?}");
    assert_eq!(plain.out, "", "{line}");
    let document: Value = serde_json::from_str(&json.out).expect(line);
    let error = &document["error"];
    assert_eq!(document.as_object().unwrap().len(), 1, "{line}");
    for said in [&plain.err, &json.err] {
        has(
            said,
            &format!("error: {}\n", error["message"].as_str().unwrap()),
        );
        for hint in error["hints"].as_array().unwrap() {
            has(said, hint.as_str().unwrap());
        }
    }
    error.clone()
}

#[test]
fn with_json_a_failure_prints_its_kind_message_and_hints() {
    let p = Project::new();
    p.ok("create");
    p.write("../broken.json", "{ not json");
    let failures = [
        ("show 9", 1, "not_found"),
        ("diff 9", 1, "not_found"),
        ("restore nowhere@1", 1, "not_found"),
        ("task read", 1, "not_found"),
        ("delete nowhere", 1, "not_found"),
        ("redo", 1, "nothing_to_do"),
        ("fork 1 s", 1, "already_exists"),
        ("create --conversation ../broken.json", 1, "invalid_input"),
        ("task write --task t --status never", 1, "invalid_input"),
        ("task write --from missing.yaml", 1, "io"),
        ("run -- ./no-such-program", 127, "io"),
        ("list --session a --session b", 2, "usage"),
        ("create --usage input=many", 2, "usage"),
        ("blame", 2, "usage"),
        ("frobnicate", 2, "usage"),
    ];
    for (line, code, kind) in failures {
        assert_eq!(error_document(&p, line, code)["kind"], kind, "{line}");
    }

    let outside = error_document(&Project::outside(), "list", 1);
    assert_eq!(outside["kind"], "no_repository");
    assert_ne!(outside["hints"], json!([]));
    let misspelt = error_document(&p, "lisst", 2);
    has(misspelt["hints"][0].as_str().unwrap(), "'list'");
    p.git("config checkpoint.maxFileSize lots");
    assert_eq!(error_document(&p, "create", 1)["kind"], "config");
}

#[test]
fn with_json_a_failure_that_has_a_report_prints_only_the_report() {
    let p = Project::new();
    p.ok("create");
    p.write("a.txt", "two\n").ok("create");
    p.write("a.txt", "three\n").ok("create");
    let reverted = p.run("revert 2 --json");
    assert_eq!(reverted.code, 1);
    let report: Value = serde_json::from_str(&reverted.out).unwrap();
    assert_eq!(report["conflicts"].as_array().unwrap().len(), 1);
}

#[test]
fn with_json_help_protocols_and_a_commands_own_exit_code_print_no_error() {
    let p = Project::new();
    let silent = [
        ("run --json -- sh -c 'exit 3'", 3),
        ("hook --json", 0),
        ("mcp --json --frobnicate", 2),
        ("mcp --json --session a --session b", 2),
        ("list --frobnicate -- --json", 2),
    ];
    for (line, code) in silent {
        let ran = p.run(line);
        assert_eq!((ran.code, ran.out.as_str()), (code, ""), "{line}");
    }
    for line in ["--json --version", "list --json -h"] {
        lacks(&p.ok(line), "\"error\"");
    }
}

#[test]
fn stored_text_cannot_pass_for_colour() {
    let p = Project::new();
    let noncharacters = "a\u{fdd1}b\u{fdd0}c";
    p.ok(&format!("create -m {noncharacters}"));
    let listed = p.ok("list --color=always");
    has(&listed, noncharacters);
    has(&listed, "\x1b[33ms@1\x1b[m");
}
