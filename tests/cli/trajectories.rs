//! Reading and writing ATIF. `tests/tools/atif.rs` gives the exports to the makers' validator.

use serde_json::{Value, json};

use crate::support::*;

const SAMPLE: &str = "conversations/trajectory.json";

fn export(p: &Project) -> Value {
    serde_json::from_str(&p.ok("export --format atif")).unwrap()
}

/// What `history` says of each turn, without the checkpoint that has it.
fn turns(p: &Project) -> Vec<Value> {
    let history = p.json("history");
    let fields = [
        "prompt",
        "answer",
        "tool_calls",
        "tools_used",
        "usage",
        "compacted",
    ];
    let outline = |turn: &Value| Value::from_iter(fields.map(|field| turn[field].clone()));
    history.as_array().unwrap().iter().map(outline).collect()
}

#[test]
fn a_trajectory_is_read_on_one_line_or_many_and_comes_back_as_it_was() {
    let text = fixture_text(SAMPLE);
    let on_one_line = serde_json::from_str::<Value>(&text).unwrap().to_string();
    for text in [text, on_one_line] {
        let p = Project::new();
        assert_eq!(p.save(&text)["model"], "model-one");
        let usage = json!({"input": 200, "cache_read": 1000, "output": 30});
        let prompt = "Add a retry to the café's client";
        let expected = [
            json!([prompt, "It retries now.", 1, ["read"], usage, true]),
            json!(["Make the wait exponential", "Done.", 0, [], {}, false]),
        ];
        assert_eq!(turns(&p), expected);
        assert_eq!(p.ok("show --conversation"), text);
    }
}

#[test]
fn a_trajectory_that_grows_counts_each_step_once() {
    let p = Project::new();
    let whole: Value = serde_json::from_str(&fixture_text(SAMPLE)).unwrap();
    let mut start = whole.clone();
    start["steps"].as_array_mut().unwrap().truncate(4);
    p.save(start.to_string());
    p.save(whole.to_string());
    assert_eq!(turns(&p).len(), 2);
    assert_eq!(export(&p)["final_metrics"]["total_prompt_tokens"], 1200);
}

#[test]
fn each_agents_turns_survive_an_export_and_an_import() {
    for transcript in [
        "claude-code/transcript.jsonl",
        "codex/transcript.jsonl",
        "copilot-cli/transcript.jsonl",
        "gemini-cli/transcript.jsonl",
        "kilo/export.json",
        "opencode/export.json",
        "pi/transcript-branched.jsonl",
        "qwen-code/transcript.jsonl",
    ] {
        let p = Project::new();
        p.save(fixture_text(&format!("agents/{transcript}")));
        let copy = p.session("copy");
        copy.save(p.ok("export --format atif"));
        assert!(!turns(&p).is_empty());
        assert_eq!(turns(&copy), turns(&p), "{transcript}");
    }
}

#[test]
fn results_go_with_their_calls_whatever_the_ids_are() {
    let p = Project::new();
    let call = |id| json!({"id": id, "function": {"name": "run", "arguments": "plain text"}});
    let result = |id, text| json!({"role": "tool", "tool_call_id": id, "content": text});
    let messages = json!([
        {"role": "user", "content": "go"},
        result("lost", "orphan"),
        {"role": "assistant", "tool_calls": [call("x"), call("")]},
        result("", "second"),
        {"role": "assistant", "content": "waiting"},
        result("x", "first"),
        {"role": "assistant", "tool_calls": [call("x")]},
        result("x", "third"),
    ]);
    p.save(messages.to_string());
    let steps = export(&p)["steps"].clone();
    let results = |step: usize| steps[step]["observation"]["results"].clone();
    assert_eq!(results(1), json!([{"content": "orphan"}]));
    assert_eq!(column(&results(2), "content"), ["second", "first"]);
    assert_eq!(column(&results(2), "source_call_id"), ["call-2", "x"]);
    assert_eq!(column(&results(3), "source_call_id"), ["call-3"]);
    let arguments = &steps[2]["tool_calls"][0]["arguments"];
    assert_eq!(*arguments, json!({"input": "plain text"}));
}

#[test]
fn an_export_is_redacted_even_if_the_conversation_was_not() {
    let p = Project::new();
    p.git("config checkpoint.redact false");
    let token = fake_token();
    let mut text = fixture_text(SAMPLE);
    for place in [
        "café",
        "client.py",
        "get()",
        "retries",
        "model-one",
        "c1",
        "read",
    ] {
        text = text.replace(place, &token);
    }
    p.save(text);
    p.ok(&format!("task write --task {token}"));
    has(&p.ok("show --conversation"), &token);
    for options in ["", " --json"] {
        let exported = p.ok(&format!("export --format atif{options}"));
        has(&exported, "[REDACTED");
        lacks(&exported, &token);
    }
}

#[test]
fn a_session_with_no_conversation_has_no_trajectory() {
    let p = Project::new();
    p.ok("create");
    has(&p.refused("export --format atif"), "no conversation");
}

#[test]
fn a_step_from_an_unknown_source_is_not_skipped_in_silence() {
    let p = Project::new();
    let text = fixture_text(SAMPLE).replacen("\"user\"", "\"customer\"", 1);
    let ran = p.feed("create --conversation -", text).ok();
    has(&ran.err, "kept, and skipped");
}

/// A step that reads `.env`. Its result names `answered`, and its fields are in the order of their names.
fn step_that_reads_env(answered: Value) -> Value {
    let call = json!({"arguments": {"path": ".env"}, "function_name": "read", "tool_call_id": "c"});
    json!({
        "message": "",
        "observation": {"results": [{"content": "CUSTOMER=walrus", "source_call_id": answered}]},
        "source": "agent",
        "step_id": 1,
        "tool_calls": [call],
    })
}

#[test]
fn the_values_of_a_secret_file_are_masked_wherever_a_trajectory_has_them() {
    let plain = json!({"step_id": 1, "source": "user", "message": "go"});
    let subagent = json!({"steps": [step_that_reads_env(json!("c"))]});
    for trajectory in [
        json!({"steps": [step_that_reads_env(json!("c"))]}),
        json!({"steps": [step_that_reads_env(Value::Null)]}),
        json!({"steps": [plain], "subagent_trajectories": [subagent]}),
        json!({"subagent_trajectories": [subagent], "steps": [plain]}),
    ] {
        let p = Project::new();
        p.save(trajectory.to_string());
        let masked = trajectory
            .to_string()
            .replace("walrus", "[REDACTED:secret-file]");
        assert_eq!(p.ok("show --conversation"), masked);
        assert!(!p.stores("walrus"));
    }
}

#[test]
fn a_trajectory_is_not_compacted_into_something_else() {
    let p = Project::new();
    p.save(fixture_text(SAMPLE));
    p.write("../summary", "so far");
    has(&p.refused("compact --summary ../summary"), "trajectory");
}
