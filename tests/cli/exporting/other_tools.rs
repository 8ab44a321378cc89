//! The formats of git-ai and Agent Trace.

use serde_json::{Value, json};

use super::{PARSER, feature, write_in_turn};
use crate::support::*;

/// From `printf claude:aaaaaaaa-1 | sha256sum`.
const SESSION: &str = "s_887f5852a804d3";

#[test]
fn a_git_ai_note_lists_the_agents_lines_under_its_session() {
    let p = feature();
    let note = p.ok("export HEAD^ --format git-ai");
    let (attestations, json) = note.split_once("---\n").unwrap();
    let expected = format!("^parse.rs\n  {SESSION}::t_[0-9a-f]{{14}} 1-4\n$");
    assert!(
        regex::Regex::new(&expected).unwrap().is_match(attestations),
        "{note}"
    );
    let metadata: Value = serde_json::from_str(json).unwrap();
    assert_eq!(metadata["schema_version"], "authorship/3.0.0");
    assert_eq!(metadata["base_commit_sha"], p.git("rev-parse HEAD^").trim());
    assert_eq!(metadata["prompts"], json!({}));
    let agent = json!({"tool": "claude", "id": "aaaaaaaa-1", "model": "unknown"});
    assert_eq!(metadata["sessions"], json!({SESSION: {"agent_id": agent}}));
    lacks(&note, "Add a parser");

    let newest = p.ok("export --format git-ai");
    assert!(newest.starts_with("\"my print.py\"\n  s_"), "{newest}");
    assert_eq!(
        p.ok("export main..HEAD --format git-ai"),
        format!("{note}\n{newest}")
    );
    assert_eq!(p.git("for-each-ref refs/notes/ai").trim(), "");
}

#[test]
fn a_files_name_cannot_break_a_note() {
    let p = Project::new();
    write_in_turn(&p, "One", "---", PARSER);
    write_in_turn(
        &p,
        "Two",
        "a\n---\nb",
        "A file with line breaks in its name\n",
    );
    p.commit();
    let ran = p.run("export --format git-ai").ok();
    assert!(ran.out.starts_with("\"---\"\n"), "{}", ran.out);
    assert_eq!(ran.out.lines().filter(|line| *line == "---").count(), 1);
    has(&ran.err, "its name has a line break");
}

#[test]
fn agent_trace_has_a_record_for_each_commit() {
    let p = feature();
    let text = p.ok("export main..HEAD --format agent-trace");
    let records: Vec<Value> = text
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(records.len(), 2);
    let record = &records[0];
    assert_eq!(record["version"], "0.1.0");
    uuid::Uuid::parse_str(record["id"].as_str().unwrap()).unwrap();
    assert_eq!(
        record["vcs"],
        json!({"type": "git", "revision": p.git("rev-parse HEAD^").trim()})
    );
    let url = record["files"][0]["conversations"][0]["url"]
        .as_str()
        .unwrap();
    let conversations = json!([
        {"url": url, "contributor": {"type": "ai"}, "ranges": [{"start_line": 1, "end_line": 4}]},
        {"contributor": {"type": "human"}, "ranges": [{"start_line": 5, "end_line": 5}]},
    ]);
    assert_eq!(
        record["files"],
        json!([{"path": "parse.rs", "conversations": conversations}])
    );
    let id = url.strip_prefix("git-checkpoint:").unwrap();
    has(&p.ok(&format!("show {id}")), "Add a parser");
}

#[test]
fn a_merge_does_not_repeat_the_lines_of_its_branch() {
    let p = feature();
    p.git("switch -q main");
    p.git("merge -q --no-ff feature -m Merge");
    let notes = &p.json("export HEAD^..HEAD --format git-ai")["notes"];
    let lines: Vec<&Value> = notes
        .as_array()
        .unwrap()
        .iter()
        .map(|note| &note["lines"])
        .collect();
    assert_eq!(lines, [4, 2, 0]);
    assert_eq!(
        p.json("export --format agent-trace")["records"][0]["files"],
        json!([])
    );
}

#[test]
fn what_a_plain_create_saved_is_not_given_to_an_agent() {
    let p = Project::new();
    p.ok("create");
    p.write("parse.rs", PARSER).ok("create -m Parser");
    p.commit();
    assert!(p.ok("export --format git-ai").starts_with("---\n"));
    lacks(&p.ok("export --format agent-trace"), "\"ai\"");
}
