//! What counts as a turn in an agent's transcript, whatever the agent's version and whatever happened to the file.

use serde_json::{Value, json};

use crate::support::*;

fn sample(name: &str) -> String {
    fixture_text(&format!("shapes/{name}"))
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn prompts(p: &Project) -> Vec<String> {
    column(&p.json("history"), "prompt")
}

fn abandoned(p: &Project) -> Vec<String> {
    let mut prompts = Vec::new();
    for turn in p.json("history").as_array().unwrap() {
        if let Some(turns) = turn.get("abandoned") {
            prompts.extend(column(turns, "prompt"));
        }
    }
    prompts
}

/// An agent's hooks, around a transcript that the test writes.
struct Hooks<'a> {
    p: &'a Project,
    agent: &'a str,
    id: &'a str,
    transcript: std::path::PathBuf,
}

impl Hooks<'_> {
    fn claude(p: &Project) -> Hooks<'_> {
        Hooks {
            p,
            agent: "claude-code",
            id: "aaaaaaaa-1",
            transcript: p.home.join("t.jsonl"),
        }
    }

    fn send(&self, event: &str, mut payload: Value) {
        payload["session_id"] = self.id.into();
        payload["cwd"] = json!(self.p.dir);
        payload["transcript_path"] = json!(self.transcript);
        payload["hook_event_name"] = event.into();
        let line = format!("hook {}", self.agent);
        self.p.feed(&line, payload.to_string()).ok();
    }

    fn add(&self, records: &str) {
        let before = std::fs::read_to_string(&self.transcript).unwrap_or_default();
        self.p.write(&self.transcript, before + records);
    }

    fn turn(&self, prompt: &str, records: &str) {
        self.send("UserPromptSubmit", json!({"prompt": prompt}));
        self.add(records);
        self.p.write("work.txt", prompt);
        self.send("Stop", json!({}));
    }
}

/// The prompt has the id `text`, and its answer `text.`.
fn claude_turn(text: &str, parent: Value) -> String {
    let record = |role: &str, id: &str, parent: Value, content: &str| {
        json!({"type": role, "uuid": id, "parentUuid": parent, "sessionId": "aaaaaaaa-1", "isSidechain": false,
            "message": {"role": role, "content": content}})
    };
    lines(&[
        record("user", text, parent, text),
        record("assistant", &format!("{text}."), text.into(), "Done"),
    ])
}

fn resumed_copy(p: &Project) -> String {
    p.read(p.json("resume")["transcript"].as_str().unwrap())
}

#[test]
fn a_rewound_turn_is_marked_and_out_of_the_numbering() {
    let p = Project::new().session("");
    let hooks = Hooks::claude(&p);
    hooks.turn("first", &claude_turn("first", Value::Null));
    hooks.turn("second", &claude_turn("second", "first.".into()));
    hooks.turn("third", &claude_turn("third", "second.".into()));
    hooks.turn("fourth", &claude_turn("fourth", "first.".into()));
    let fourth = p.json("show");
    hooks.turn("fifth", &claude_turn("fifth", "fourth.".into()));

    assert_eq!(prompts(&p), ["first", "fourth", "fifth"]);
    assert_eq!(abandoned(&p), ["second", "third"]);
    has(&p.ok("history"), "abandoned");
    assert_eq!(p.json("history 2")["checkpoint"], fourth["id"]);
    assert_eq!(p.json("show @t2")["id"], fourth["id"]);
    assert_eq!(p.json("show")["conversations"]["main"]["turns"], 3);
    p.ok("rewind 2");
    assert_eq!(prompts(&p), ["first", "fourth"]);
}

#[test]
fn an_abandoned_branch_can_become_live_again() {
    let p = Project::new();
    let turns = [
        claude_turn("first", Value::Null),
        claude_turn("second", "first.".into()),
        claude_turn("anew", Value::Null),
        claude_turn("third", "second.".into()),
    ];
    p.save(turns[..3].concat());
    assert_eq!(prompts(&p), ["anew"]);
    p.save(turns.concat());
    assert_eq!(prompts(&p), ["first", "second", "third"]);
}

#[test]
fn records_that_are_written_again_and_a_subagents_are_no_turns() {
    let p = Project::new();
    let first = claude_turn("first", Value::Null);
    let side = claude_turn("side", Value::Null).replace("false", "true");
    p.save(
        [
            &*first,
            &side,
            &first,
            &claude_turn("second", "first.".into()),
        ]
        .concat(),
    );
    assert_eq!(prompts(&p), ["first", "second"]);
    assert!(abandoned(&p).is_empty());
}

#[test]
fn gemini_and_codex_say_when_they_go_back() {
    let p = Project::new();
    p.save(sample("gemini-rewound.jsonl"));
    assert_eq!(prompts(&p), ["first", "third"]);
    assert_eq!(abandoned(&p), ["second"]);

    let p = p.session("codex");
    let back =
        json!({"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}});
    p.save(codex_turn("first") + &codex_turn("second") + &lines(&[back]));
    assert_eq!(prompts(&p), ["first"]);
    assert_eq!(abandoned(&p), ["second"]);
}

#[test]
fn turns_that_an_agent_cuts_off_its_transcript_are_kept() {
    let p = Project::new();
    let export = |prompts: &[&str]| {
        let message =
            |text| json!({"info": {"role": "user"}, "parts": [{"type": "text", "text": text}]});
        json!({"info": {}, "messages": prompts.iter().map(message).collect::<Vec<_>>()}).to_string()
    };
    p.save(export(&["first", "second"]));
    p.save(export(&["first", "third"]));
    assert_eq!(prompts(&p), ["first", "third"]);
    assert_eq!(abandoned(&p), ["second"]);
}

fn codex_turn(text: &str) -> String {
    let event = |payload| json!({"type": "event_msg", "payload": payload});
    let item = json!({"type": "UserMessage", "content": [{"type": "text", "text": text}]});
    lines(&[
        event(json!({"type": "user_message", "message": text})),
        event(json!({"type": "item_completed", "item": item})),
        event(json!({"type": "agent_message", "message": "Done"})),
    ])
}

fn codex<'a>(p: &'a Project, id: &'a str, file: &str, base: Value) -> Hooks<'a> {
    let hooks = Hooks {
        p,
        agent: "codex",
        id,
        transcript: p.home.join(".codex").join(file),
    };
    let mut header = json!({"id": id, "cwd": p.dir});
    if !base.is_null() {
        header["history_base"] = base;
    }
    hooks.add(&lines(&[
        json!({"type": "session_meta", "payload": header}),
    ]));
    hooks
}

fn as_base(hooks: &Hooks) -> Value {
    json!({"thread_id": hooks.id, "end_byte_offset": hooks.p.read(&hooks.transcript).len()})
}

#[test]
fn a_codex_fork_has_its_parents_turns_wherever_the_parent_is_kept() {
    for directory in ["sessions/2026/01/01", "archived_sessions"] {
        let p = Project::new().session("");
        let parent = codex(
            &p,
            "bbbbbbbb-1",
            &format!("{directory}/r-bbbbbbbb-1.jsonl"),
            Value::Null,
        );
        parent.add(&codex_turn("walrus"));
        let fork = codex(
            &p,
            "cccccccc-1",
            "sessions/2026/01/02/r-cccccccc-1.jsonl",
            as_base(&parent),
        );
        fork.turn("seal", &codex_turn("seal"));
        assert_eq!(prompts(&p), ["walrus", "seal"]);

        let resumed = p.json("resume");
        let copy = Hooks {
            id: resumed["native_session_id"].as_str().unwrap(),
            transcript: resumed["transcript"].as_str().unwrap().into(),
            ..fork
        };
        has(&p.read(&copy.transcript), "walrus");
        copy.turn("otter", &codex_turn("otter"));
        assert_eq!(prompts(&p), ["walrus", "seal", "otter"]);
    }
}

#[test]
fn codex_goes_back_by_starting_another_file() {
    let p = Project::new().session("");
    let old = codex(
        &p,
        "bbbbbbbb-1",
        "sessions/2026/01/01/r-bbbbbbbb-1.jsonl",
        Value::Null,
    );
    old.turn("first", &codex_turn("first"));
    let base = as_base(&old);
    old.turn("second", &codex_turn("second"));
    let new = codex(
        &p,
        old.id,
        "sessions/2026/01/01/r-bbbbbbbb-1_dddddddd-1.jsonl",
        base,
    );
    new.turn("third", &codex_turn("third"));
    assert_eq!(prompts(&p), ["first", "third"]);
    assert_eq!(abandoned(&p), ["second"]);
    assert_eq!(p.json("history 2")["checkpoint"], p.json("show @t2")["id"]);
}

#[test]
fn older_codex_gives_its_usage_once() {
    let old = sample("codex-token-count.jsonl");
    let usage = json!({"input_tokens": 1000, "cached_input_tokens": 400, "output_tokens": 50});
    let record = lines(&[
        json!({"type": "token_usage_record", "payload": {"response_id": "r", "usage": usage}}),
    ]);
    let (head, totals) = old.split_at(old.match_indices('\n').nth(3).unwrap().0 + 1);
    for transcript in [
        old.clone(),
        format!("{head}{record}{totals}"),
        format!("{old}{record}"),
    ] {
        let saved = Project::new().save(transcript);
        assert_eq!(
            saved["total_usage"],
            json!({"input": 600, "cache_read": 400, "output": 50})
        );
    }
}

#[test]
fn the_oldest_codex_and_its_editor_extension_give_only_what_was_typed() {
    let p = Project::new();
    let user = |text| json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]});
    p.save(lines(&[
        json!({"id": "bbbbbbbb-1", "timestamp": "2025-08-01T00:00:00Z", "instructions": null}),
        user("<environment_context>/srv</environment_context>"),
        user("Fix it"),
    ]));
    assert_eq!(prompts(&p), ["Fix it"]);
    assert_eq!(p.json("show")["conversations"]["main"]["agent"], "codex");

    let p = p.session("editor");
    p.save(codex_turn(
        "# Context from my IDE setup:\n\n## Open tabs\n\n## My request for Codex:\nFix it\n",
    ));
    assert_eq!(prompts(&p), ["Fix it"]);
}

#[test]
fn each_sample_has_the_turns_that_a_person_typed() {
    let cases: [(&str, &[&str], u64); 5] = [
        ("claude-compaction-in-turn.jsonl", &["Add a walrus"], 1),
        ("claude-harness-text.jsonl", &["Add a walrus"], 0),
        (
            "claude-queued-prompt.jsonl",
            &["Build it", "Do not touch the walrus table"],
            1,
        ),
        ("claude-slash-command.jsonl", &["/fix the walrus bug"], 1),
        ("codex-web-search.jsonl", &["Look up walruses"], 1),
    ];
    for (name, typed, calls) in cases {
        let p = Project::new();
        let saved = p.save(sample(name));
        assert_eq!(prompts(&p), typed, "{name}");
        assert_eq!(
            saved["conversations"]["main"]["tool_calls"], calls,
            "{name}"
        );
        assert_eq!(p.json("history last")["finished"], true, "{name}");
        for command in ["search walrus", "export", "brief"] {
            has(&p.ok(command), "walrus");
        }
    }
}

#[test]
fn older_claude_code_writes_commands_and_queued_prompts_in_other_ways() {
    let queued = sample("claude-queued-prompt.jsonl");
    let without_attachment: String = queued
        .split_inclusive('\n')
        .filter(|line| !line.contains("queued_command"))
        .collect();
    let p = Project::new();
    p.save(without_attachment);
    assert_eq!(prompts(&p), ["Build it", "Do not touch the walrus table"]);

    let name_first = sample("claude-slash-command.jsonl")
        .replace("<command-message>fix</command-message>\\n", "");
    let p = p.session("command");
    p.save(&name_first);
    assert_eq!(prompts(&p), ["/fix the walrus bug"]);
    let p = p.session("local");
    p.save(name_first.replace(
        "Fix this: the walrus bug",
        "<local-command-stdout>Set</local-command-stdout>",
    ));
    assert!(prompts(&p).is_empty());
}

#[test]
fn a_resumed_copy_has_commands_queued_prompts_and_subagents() {
    for name in ["claude-queued-prompt.jsonl", "claude-slash-command.jsonl"] {
        let p = Project::new().session("");
        let hooks = Hooks::claude(&p);
        let own = p.home.join("agent-a1b2.jsonl");
        p.write(
            &own,
            claude_turn("Count the seals", Value::Null).replace("false", "true"),
        );
        hooks.turn("Build it", &sample(name));
        hooks.send(
            "SubagentStop",
            json!({"agent_id": "a1b2", "agent_type": "general", "agent_transcript_path": own}),
        );

        let resumed = p.json("resume");
        let copy = resumed["transcript"].as_str().unwrap();
        has(&p.read(copy), "walrus");
        let subagent = p.read(copy.replace(".jsonl", "/subagents/agent-a1b2.jsonl"));
        has(&subagent, "Count the seals");
        has(&subagent, resumed["native_session_id"].as_str().unwrap());
    }
}

#[test]
fn a_gemini_result_is_shown_once_wherever_it_is_written() {
    let mut session: Value = serde_json::from_str(&sample("gemini-tool-result.json")).unwrap();
    let result = session["messages"][1]["toolCalls"][0]["result"].clone();
    for _ in 0..2 {
        let p = Project::new();
        p.save(session.to_string());
        assert_eq!(p.ok("history 1").matches("walrus.txt").count(), 1);
        let again = json!({"id": "r", "type": "user", "content": result});
        session["messages"].as_array_mut().unwrap().insert(2, again);
    }
}

#[test]
fn a_damaged_line_is_kept_and_skipped() {
    let p = Project::new().session("");
    let hooks = Hooks::claude(&p);
    hooks.turn("first", &claude_turn("first", Value::Null));
    hooks.add("{\"type\":\"system\",\"uuid\":\"lost\",\"snap\n\0\0\0\n");
    hooks.turn("second", &claude_turn("second", "lost".into()));

    assert_eq!(prompts(&p), ["first", "second"]);
    has(&p.run("history").err, "2 damaged lines");
    assert_eq!(
        p.ok("show --conversation").trim_end(),
        p.read(&hooks.transcript).trim_end()
    );
    let copy = resumed_copy(&p);
    has(&copy, r#""uuid":"second","parentUuid":"first.""#);
    lacks(&copy, "snap");
}

#[test]
fn a_record_that_is_appended_to_a_torn_line_is_read() {
    let p = Project::new();
    let torn = r#"{"type":"user","message":{"content":"cut sh"#;
    p.save(
        [
            &claude_turn("first", Value::Null),
            torn,
            &claude_turn("second", "first.".into()),
        ]
        .concat(),
    );
    assert_eq!(prompts(&p), ["first", "second"]);
    has(&resumed_copy(&p), r#""uuid":"second""#);
}

#[test]
fn a_damaged_line_leaks_nothing() {
    let p = Project::new();
    let token = fake_token();
    let torn = format!(
        "{{\"text\":\"use {token} and\n{{\"file_path\":\".env\",\"content\":\"CUSTOMER=walrus\n"
    );
    p.save(torn + &claude_turn("first", Value::Null));
    assert_eq!(prompts(&p), ["first"]);
    assert!(!p.stores(&token));
    assert!(!p.stores("walrus"));
}

#[test]
fn list_show_and_history_agree_on_a_turn() {
    let p = Project::new().session("");
    let hooks = Hooks::claude(&p);
    let transcript = sample("claude-turn-with-tool.jsonl");
    let (call, rest) = transcript.split_at(transcript.match_indices('\n').nth(1).unwrap().0 + 1);
    hooks.send("UserPromptSubmit", json!({"prompt": "Build it"}));
    hooks.add(call);
    p.write("work.txt", "two\n");
    hooks.send("PostToolUse", json!({"tool_name": "Bash"}));
    hooks.add(rest);
    hooks.send("Stop", json!({}));

    let turn = &p.json("history")[0];
    let shown = &p.json("show")["whole_turn"];
    assert_eq!(shown["changes"], p.json("list")[0]["changes"]);
    assert_eq!(shown["changes"]["files"], 1);
    assert_eq!(shown["tools_used"], json!(["Bash"]));
    assert_eq!(shown["usage"], turn["usage"]);
    assert_eq!(turn["usage"]["input"], 2100);
}
