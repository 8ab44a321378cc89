//! Storing, reading, rewinding, compacting and redacting conversations.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn every_sample_gives_its_turns_and_tokens_and_comes_back_whole() {
    let samples = [
        (
            "agents/claude-code/transcript.jsonl",
            3,
            json!({"input": 6300, "cache_read": 1200, "output": 180}),
        ),
        (
            "agents/claude-code/subagent-transcript.jsonl",
            1,
            json!({"input": 2100, "cache_read": 400, "output": 60}),
        ),
        (
            "agents/codex/transcript.jsonl",
            3,
            json!({"input": 5900, "cache_read": 1400, "output": 210}),
        ),
        (
            "agents/codex/fork-transcript.jsonl",
            1,
            json!({"input": 1700, "cache_read": 400, "output": 60}),
        ),
        (
            "agents/gemini-cli/transcript.jsonl",
            3,
            json!({"input": 5100, "cache_read": 1200, "output": 180}),
        ),
        (
            "agents/gemini-cli/transcript-auto-compaction.jsonl",
            3,
            json!({"input": 994_100, "cache_read": 1200, "output": 180}),
        ),
        (
            "agents/opencode/export.json",
            3,
            json!({"input": 196_200, "cache_read": 1400, "output": 210}),
        ),
        (
            "conversations/wrapped.json",
            1,
            json!({"input": 1000, "output": 500, "thinking": 120}),
        ),
        ("conversations/blocks-open-turn.json", 2, json!({})),
    ];
    let p = Project::new();
    for (at, (sample, turns, usage)) in samples.into_iter().enumerate() {
        let p = p.session(&format!("s{at}"));
        let text = fixture_text(sample);
        let made = p.save(&text);
        assert_eq!(
            (&made["total_usage"], &made["redacted"]),
            (&usage, &json!(0)),
            "{sample}"
        );
        let history = p.json("history");
        assert_eq!(
            column(&history, "turn"),
            Vec::from_iter((1..=turns).map(|turn| turn.to_string())),
            "{sample}"
        );
        assert_eq!(made["summary"], history[turns - 1]["prompt"], "{sample}");
        assert_eq!(p.ok("show --conversation"), text, "{sample}");
        assert_eq!(p.save(&text)["created"], false);
    }
}

#[test]
fn a_transcript_stored_line_by_line_adds_up_to_the_same() {
    for sample in ["claude-code", "codex", "gemini-cli"] {
        let p = Project::new();
        let text = fixture_text(&format!("agents/{sample}/transcript.jsonl"));
        let whole = p.session("whole").save(&text);
        // Each cut falls in the middle of a line, as when the agent is still writing it.
        for (end, _) in text
            .match_indices('\n')
            .step_by(4)
            .filter(|(end, _)| end + 9 < text.len())
        {
            p.save(&text[..end + 9]);
        }
        let last = p.save(&text);
        assert_eq!(
            [&last["total_usage"], &last["conversations"]],
            [&whole["total_usage"], &whole["conversations"]],
            "{sample}"
        );
        assert_eq!(p.ok("show --conversation"), text);
    }
}

#[test]
fn utf_16_is_read_without_a_mark_however_short_and_with_a_torn_last_byte() {
    let p = Project::new();
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        let wide = |text: &str| -> Vec<u8> { text.encode_utf16().flat_map(unit).collect() };
        p.save(wide("[]"));
        assert_eq!(p.ok("show --conversation"), "[]");

        let text = chat(&["日本語の文章"]);
        p.save([wide(&text), vec![b'{']].concat());
        assert_eq!(p.ok("show --conversation"), text);
    }
}

#[test]
fn input_as_people_save_it_gives_the_same_result() {
    let p = Project::new();
    let clean = chat(&["café", "two"]);
    let wide = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{clean}")
            .encode_utf16()
            .flat_map(bytes)
            .collect::<Vec<u8>>()
    };
    let texts = [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\n\n"),
        clean.trim_end().to_owned(),
    ];
    for (at, bytes) in texts
        .map(String::into_bytes)
        .into_iter()
        .chain([wide(u16::to_le_bytes), wide(u16::to_be_bytes)])
        .enumerate()
    {
        let p = p.session(&format!("s{at}"));
        p.save(&bytes);
        assert_eq!(column(&p.json("history"), "prompt"), ["café", "two"]);
        p.ok(&format!("restore 1 --conversation-out ../out{at}"));
        assert_eq!(
            std::fs::read(p.root.join(format!("out{at}"))).unwrap(),
            bytes
        );
    }
    assert_eq!(
        p.session("counts")
            .save(r#"{"messages": [], "token_usage": {"input": 5.0, "output": "7"}}"#)["usage"],
        json!({"input": 5, "output": 7})
    );
    let cut = "{\"role\":\"user\",\"content\":\"cut \\ud83d\"}\n{\"kind\":\"unknown to us\"}\n";
    assert_eq!(p.save(cut)["summary"], "cut \u{fffd}");
    assert_eq!(p.ok("show --conversation"), cut);
    assert_eq!(
        p.session("s1").json("show --conversation")[2]["content"],
        "two"
    );
}

#[test]
fn malformed_and_oversize_input_is_refused_by_file_and_line() {
    let p = Project::new();
    let deep = format!(
        "{}{{\"a\":{}1{}}}\n",
        chat(&["one"]),
        "[".repeat(5000),
        "]".repeat(5000)
    );
    let cases = [
        (chat(&["one"]) + "not json\n{}\n", "line 3"),
        ("[\n{},\n5]".to_owned(), "line 3"),
        ("{\"messages\": 1}".to_owned(), "messages"),
        (String::new(), "empty"),
        (deep, "nested more than"),
    ];
    for (text, complaint) in cases {
        let said = p
            .write("../chat", text)
            .refused("create --conversation ../chat");
        assert!(
            said.contains("'../chat'") && said.contains(complaint),
            "{said}"
        );
    }
    for (size, complaint) in [
        (2 << 30, "larger than 1 GiB"),
        (65 << 20, "larger than 64 MiB"),
    ] {
        p.write("../chat", chat(&["one"]));
        std::fs::File::options()
            .append(true)
            .open(p.root.join("chat"))
            .unwrap()
            .set_len(size)
            .unwrap();
        has(&p.refused("create --conversation ../chat"), complaint);
    }
    assert!(p.ids("list").is_empty());
}

#[test]
fn only_new_records_are_stored() {
    let p = Project::new();
    let mut prompts = Vec::new();
    for turn in 0..20 {
        prompts.push(format!("turn {turn} {}", "words ".repeat(3000)));
        p.save(chat(
            &prompts.iter().map(String::as_str).collect::<Vec<_>>(),
        ));
    }
    let sizes = p.git("cat-file --batch-all-objects --batch-check=%(objectsize)");
    let stored: usize = sizes
        .lines()
        .map(|size| size.parse::<usize>().unwrap())
        .sum();
    assert!(
        stored < p.ok("show --conversation").len() * 3 / 2,
        "{stored}"
    );
}

#[test]
fn a_document_stored_as_it_grows_or_changes_is_the_same_as_one_stored_at_once() {
    let message = |at: usize| json!({"role": (["user", "assistant"][at % 2]), "content": format!("text {at}")});
    let list = |count: usize| json!(Vec::from_iter((0..count).map(message)));
    // The text before the array changes its length, and has a decoy in it.
    let wrapped = |count| json!({"token_usage": {"input": 10usize.pow(count as u32)}, "messages": list(count), "z": count});
    let decoy = |count| json!({"earlier": {"messages": list(3)}, "messages": list(count)});
    let styles: [&dyn Fn(usize) -> String; 4] = [
        &|count| list(count).to_string(),
        &|count| format!("{:#}\n", list(count)),
        &|count| format!("{:#}", wrapped(count)),
        &|count| decoy(count).to_string(),
    ];
    for style in styles {
        let p = Project::new();
        let edited = style(7).replace("text 2", "text X");
        for (at, text) in [
            style(1),
            style(3),
            style(4),
            style(7),
            edited,
            style(2),
            style(5),
        ]
        .iter()
        .enumerate()
        {
            let made = p.save(text);
            let whole = p.session(&format!("whole{at}")).save(text);
            assert_eq!(&p.ok("show --conversation"), text);
            assert_eq!(
                made["conversations"]["main"]["records"],
                whole["conversations"]["main"]["records"]
            );
            assert!(at > 3 || made["conversations"] == whole["conversations"]);
            assert!(at > 3 || made["total_usage"] == whole["total_usage"]);
        }
    }
}

#[test]
fn what_a_document_has_gained_is_checked_without_reading_back_what_is_stored() {
    let p = Project::new();
    let token = fake_token();
    let document = |rest: &str| format!("[\n{{\"role\":\"user\",\n\"content\":\"one\"}}{rest}]");
    p.save(document(""));
    for (rest, line) in [(",\n\n5", "line 5"), (",\n{,}", "line 4"), (".5", "line 3")] {
        has(
            &p.write("../chat", document(rest))
                .refused("create --conversation ../chat"),
            line,
        );
    }
    let chunk = p.object_file(
        p.note("s")["conversations"]["main"]["chunk"]
            .as_str()
            .unwrap(),
    );
    // Only the newest chunk is checked for damage.
    let answer = format!(",{}", json!({"role": "assistant", "content": "done"}));
    let document = |rest: &str| document(&format!("{answer}{rest}"));
    p.save(document(""));
    std::fs::rename(&chunk, p.root.join("aside")).unwrap();
    let ran = p.feed(
        "create --conversation -",
        document(&format!(",{}", json!({"role": "user", "content": token}))),
    );
    assert_eq!(
        (ran.code, ran.err.as_str(), p.stores(&token)),
        (0, "", false)
    );
    std::fs::rename(p.root.join("aside"), &chunk).unwrap();
    assert_eq!(
        column(&p.json("history"), "prompt"),
        ["one", "[REDACTED:github-token]"]
    );
}

#[test]
fn a_note_has_no_digest_against_which_to_guess_what_was_redacted() {
    for text in [
        chat(&["one"]),
        json!([{"role": "user", "content": "one"}]).to_string(),
    ] {
        let p = Project::new();
        let digest = |p: &Project| p.note("s")["conversations"]["main"]["source"]["digest"].clone();
        p.save(&text);
        let first = digest(&p);
        p.remove(".git/checkpoint").write("a.txt", "2").save(&text);
        assert!(first.is_string() && digest(&p).is_string() && first != digest(&p));
        assert_eq!(
            p.json("show")["conversations"],
            p.json("show 1")["conversations"]
        );
    }
}

#[test]
fn rewind_crosses_a_compaction_and_spends_nothing_back() {
    for (sample, lines) in [("claude-code", 44), ("codex", 27), ("gemini-cli", 13)] {
        let p = Project::new();
        let text = fixture_text(&format!("agents/{sample}/transcript.jsonl"));
        let total = p.save(&text)["total_usage"].clone();
        assert_eq!(
            column(&p.json("history"), "compacted"),
            ["false", "true", "false"]
        );
        let files = p.write("a.txt", "edited").files();
        assert_eq!(p.json("rewind 1")["dropped_turns"], 2);
        let rewound = p.ok("show --conversation");
        assert!(
            text.starts_with(&rewound) && rewound.lines().count().abs_diff(lines) <= 2,
            "{sample}: {}",
            rewound.lines().count()
        );
        assert_eq!(
            (p.files(), p.ok("show 1 --conversation")),
            (files, text.clone())
        );
        assert_eq!(p.json("status")["total_usage"], total);
        assert_eq!(
            p.save(&text)["total_usage"],
            total,
            "the same turns were counted twice"
        );
    }
}

#[test]
fn bad_turns_get_one_message_and_bare_rewind_drops_nothing() {
    let p = Project::new();
    p.save(fixture_text("conversations/blocks-open-turn.json"));
    for turn in ["0", "-1", "x", "3"] {
        let said = p.refused(&format!("history {turn}"));
        has(&said, "turns run from 1 to 2");
        assert_eq!(p.refused(&format!("rewind {turn}")), said);
    }
    has(&p.run("rewind").ok().err, "turn 2 is unfinished");
    has(&p.ok("history last"), "Now run the tests");
    assert_eq!(p.ids("list"), ["s@1"]);
}

#[test]
fn history_names_each_turns_checkpoint() {
    let p = Project::new();
    for prompts in [&["one"][..], &["one", "two", "three"]] {
        p.save(chat(prompts));
    }
    p.ok("rewind 2");
    p.save(chat(&["one", "two", "again"]));
    p.ok("restore 1");
    p.ok("undo");
    assert_eq!(
        column(&p.json("history"), "checkpoint"),
        ["s@1", "s@2", "s@4"]
    );
}

#[test]
fn compact_keeps_the_system_prompt_the_task_and_the_turn_in_flight() {
    let p = Project::new();
    let call = json!({"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "shell", "arguments": "{}"}}]});
    let in_flight = [
        json!({"role": "user", "content": "two"}),
        call,
        json!({"role": "tool", "tool_call_id": "c", "content": "ran"}),
    ];
    let earlier = [
        json!({"role": "system", "content": "rules"}),
        json!({"role": "user", "content": "one"}),
        json!({"role": "assistant", "content": "ok"}),
    ];
    p.feed(
        "create --usage input=9 --conversation -",
        json!([earlier, in_flight.clone()].concat()).to_string(),
    )
    .ok();
    p.ok("task write --task 'the task'");
    has(
        &p.feed("compact --summary -", " \n").err,
        "the summary is empty",
    );
    has(
        &p.feed("compact --summary -", "what happened").ok().out,
        "Folded 1 turn",
    );
    let mut messages: Vec<Value> = serde_json::from_str(&p.ok("show --conversation")).unwrap();
    assert_eq!(
        (&messages[0]["content"], &messages[3..]),
        (&json!("rules"), &in_flight[..])
    );
    has(messages[1]["content"].as_str().unwrap(), "what happened");
    has(messages[2]["content"].as_str().unwrap(), "the task");
    messages.extend([
        json!({"role": "assistant", "content": "done"}),
        json!({"role": "user", "content": "three"}),
    ]);
    let next = p
        .feed(
            "create --json --usage input=1 --conversation -",
            json!(messages).to_string(),
        )
        .ok()
        .json();
    assert_eq!(
        [&next["segment_usage"], &next["total_usage"]],
        [&json!({"input": 1}), &json!({"input": 10})]
    );
    assert_eq!(
        column(&p.json("history"), "prompt"),
        ["one", "two", "three"]
    );
    p.ok("rewind 1");
    assert_eq!(p.json("show --conversation").as_array().unwrap().len(), 3);
}

#[test]
fn damage_is_an_error_never_a_shorter_conversation() {
    let p = Project::new();
    p.save(chat(&["one"]));
    let chunk = p.note("s")["conversations"]["main"]["chunk"]
        .as_str()
        .unwrap()
        .to_owned();
    p.save(chat(&["one", "two"]));
    std::fs::remove_file(p.object_file(&chunk)).unwrap();
    for line in [
        "show --conversation",
        "history",
        "rewind 1",
        "restore 2 --conversation-out x",
    ] {
        let ran = p.run(line);
        assert!(
            ran.code == 1 && ran.out.is_empty() && ran.err.contains(&chunk),
            "{line}: {ran:?}"
        );
    }
    p.set_note("s", "{broken");
    has(&p.refused("show"), "the note of s@2 is damaged");
    assert_eq!(p.ids("list"), ["s@2", "s@1"]);
    has(
        &p.write("a.txt", "still saved").run("create").ok().err,
        "go on from an earlier one",
    );
}

#[test]
fn credentials_enter_no_object() {
    let p = Project::new();
    let token = fake_token();
    let escaped = token.replace('a', "\\u0061");
    let signed = json!({"role": "assistant", "content": [{"type": "thinking", "thinking": token, "signature": "c2ln"}, {"type": "text", "text": "said"}]});
    let made = p.save(format!(
        "{{\"role\":\"user\",\"content\":\"use {escaped} and ${{API_KEY}}\"}}\n{signed}\n"
    ));
    assert_eq!(made["redacted"], 2);
    let stored = p.ok("show --conversation");
    assert!(
        stored.contains("use [REDACTED:github-token] and ${API_KEY}")
            && stored.contains("said")
            && !stored.contains("c2ln"),
        "{stored}"
    );
    p.ok(&format!(
        "create -m {token} --note {token} --model {token} --tool {token}"
    ));
    p.ok(&format!(
        "task write --task {token} --step {token} --state key={token}"
    ));
    p.feed("compact --summary -", &token).ok();
    p.refused(&format!("create --label {token}"));
    assert!(!p.stores(&token[4..]) && !p.stores(&escaped));
}

#[test]
fn users_can_add_patterns_and_allowances_or_switch_redaction_off() {
    let p = Project::new();
    let token = fake_token();
    p.sh(&format!(
        "git config checkpoint.secretPattern 'ACME-[0-9]+'; git config checkpoint.secretAllow '^{}'",
        &token[..8]
    ));
    assert_eq!(
        p.save(chat(&[&format!("ACME-123 {token}")]))["summary"],
        format!("[REDACTED:custom] {token}")
    );
    assert_eq!(
        p.save(chat(&[&format!(
            "SMTP_{}=k3j9x2mq OLD_PWD=/srv/app1",
            "PASS"
        )]))["redacted"],
        2
    );
    p.git("config checkpoint.redact false");
    assert_eq!(p.save(chat(&["ACME-456"]))["summary"], "ACME-456");
}
