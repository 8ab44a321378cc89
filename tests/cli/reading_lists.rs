//! Message lists in each provider's shape, and what the provider gets back.

use serde_json::{Value, json};

use crate::support::*;

fn sample(name: &str) -> Value {
    serde_json::from_str(&fixture_text(&format!("shapes/{name}.json"))).unwrap()
}

fn stored(p: &Project) -> Value {
    p.json("show --conversation")
}

#[test]
fn every_shape_gives_one_turn_with_its_call_and_result() {
    let wrapped = |wrap: fn(&Value) -> Value| {
        let messages = sample("langchain");
        messages.as_array().unwrap().iter().map(wrap).collect()
    };
    let lists: [Value; 8] = [
        sample("gemini-contents"),
        json!({"contents": sample("gemini-contents")}),
        sample("bedrock"),
        sample("vercel"),
        sample("langchain"),
        wrapped(|message| json!({"type": message["type"], "data": message})),
        json!([{"role": " USER ", "parts": [{"type": "text", "text": "Find the walrus"}]},
            {"role": "Assistant", "parts": [{"type": "tool-find", "toolCallId": "c", "input": {}, "output": "ice"},
                {"type": "text", "text": "On the ice."}]}]),
        json!([{"role": "user", "content": "Find the walrus"},
            {"role": "assistant", "content": [{"type": "server_tool_use", "id": "s", "name": "find", "input": {}},
                {"type": "web_search_tool_result", "tool_use_id": "s", "content": "ice"},
                {"type": "text", "text": "On the ice."}]}]),
    ];
    for list in lists {
        let p = Project::new();
        assert_eq!(
            p.feed("create --conversation -", list.to_string()).ok().err,
            ""
        );
        let turn = p.json("history last");
        assert_eq!(turn["turn"], 1, "{list}");
        assert_eq!(turn["tools_used"], json!(["find"]), "{list}");
        let texts = column(&turn["messages"], "text");
        assert_eq!(
            texts,
            ["Find the walrus", "", "ice", "On the ice."],
            "{list}"
        );
    }
}

#[test]
fn every_provider_gives_the_same_usage() {
    let spellings = [
        json!({"usage": {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 800}, "output_tokens": 50}}),
        json!({"usageMetadata": {"promptTokenCount": 1000, "cachedContentTokenCount": 800, "candidatesTokenCount": 50}}),
        json!({"usage": {"inputTokens": 200, "cacheReadInputTokens": 800, "outputTokens": 50}}),
        json!({"usage": {"inputTokens": 1000, "cachedInputTokens": 800, "outputTokens": 50}}),
        json!({"usage_metadata": {"input_tokens": 1000, "input_token_details": {"cache_read": 800}, "output_tokens": 50}}),
    ];
    for mut answer in spellings {
        answer["role"] = "assistant".into();
        let saved =
            Project::new().save(json!([{"role": "user", "content": "Hello"}, answer]).to_string());
        assert_eq!(
            saved["total_usage"],
            json!({"input": 200, "cache_read": 800, "output": 50}),
            "{answer}"
        );
    }
}

#[test]
fn context_record_reads_openais_usage() {
    let p = Project::new();
    p.ok("create");
    let report = json!({"context_window": 128_000, "usage": {"prompt_tokens": 120_000}});
    p.feed("context record", report.to_string()).ok();
    assert_eq!(p.json("context status")["used_tokens"], 120_000);
}

#[test]
fn records_that_mean_nothing_are_stored_with_a_warning() {
    for list in [
        sample("not-a-conversation"),
        json!({"history": [{"role": "user"}]}),
    ] {
        let p = Project::new();
        let ran = p.feed("create --conversation -", list.to_string()).ok();
        has(&ran.err, "no record of the conversation was understood");
        assert_eq!(p.ok("show --conversation").trim_end(), list.to_string());
    }
}

#[test]
fn a_summary_is_in_the_style_of_its_list() {
    for (name, text) in [
        ("gemini-contents", "/parts/0/text"),
        ("bedrock", "/content/0/text"),
    ] {
        let p = Project::new();
        let turn = sample(name).as_array().unwrap().clone();
        p.save(json!([&turn[..], &turn[..3]].concat()).to_string());
        p.feed("compact --summary -", "We found it.").ok();

        let list = stored(&p).as_array().unwrap().clone();
        has(
            list[0].pointer(text).unwrap().as_str().unwrap(),
            "We found it.",
        );
        assert_eq!(list[1]["role"], turn[1]["role"]);
        assert_eq!(list[2..], turn[..3]);
        assert_eq!(p.json("history").as_array().unwrap().len(), 2);
    }
}

#[test]
fn signed_thinking_does_not_follow_a_changed_message() {
    let mut list = sample("signed-thinking");
    let p = Project::new();
    p.save(list.to_string());
    assert_eq!(stored(&p), list);
    p.feed("compact --summary -", "We have started.").ok();
    has(&stored(&p).to_string(), "tool_use");
    lacks(&stored(&p).to_string(), "seal-two");

    list[2]["content"] = format!("Log in with {}", fake_token()).into();
    let p = p.session("redacted");
    p.save(list.to_string());
    let shown = p.run("show --conversation");
    has(&shown.out, "seal-one");
    lacks(&shown.out, "seal-two");
    has(&shown.err, "signed reasoning is left out");
}

#[test]
fn dropped_reasoning_takes_the_ids_of_its_response_with_it() {
    let p = Project::new();
    let summary = json!([{"type": "summary_text", "text": fake_token()}]);
    let prompt = json!({"role": "user", "content": "Log in"});
    p.save(json!([prompt, {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "sealed"},
        {"id": "msg_1", "role": "assistant", "content": "In."}, prompt, {"id": "msg_2", "role": "assistant"}]).to_string());
    let kept = json!([prompt, {"role": "assistant", "content": "In."}, prompt, {"id": "msg_2", "role": "assistant"}]);
    assert_eq!(stored(&p), kept);
}

#[test]
fn a_rewind_keeps_the_results_of_the_calls_that_it_keeps() {
    let p = Project::new();
    let prompt = json!({"role": "user", "content": "List the files"});
    let call = json!({"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "ls", "input": {}}]});
    let result = json!({"type": "tool_result", "tool_use_id": "t", "content": "a.txt"});
    p.save(json!([prompt, call, {"role": "user", "content": [result, {"type": "text", "text": "Add a walrus"}]}]).to_string());
    p.ok("rewind 1");
    assert_eq!(
        stored(&p),
        json!([prompt, call, {"role": "user", "content": [result]}])
    );
    p.fsck();
}

#[test]
fn markdown_keeps_a_code_block_as_it_was_written() {
    let p = Project::new();
    let answer =
        "Use *this*:\n```python\ndef first(x):\n    return x[0]\n```\n```\n<b>never closed";
    p.save(
        json!([{"role": "user", "content": "Show"}, {"role": "assistant", "content": answer}])
            .to_string(),
    );
    let page = p.ok("export");
    has(&page, "\\*this\\*");
    has(
        &page,
        "> ```python\n> def first(x):\n>     return x[0]\n> ```\n> ```\n> <b>never closed\n> ```\n",
    );
}

#[test]
fn appended_messages_make_the_list_that_the_whole_would() {
    let p = Project::new();
    let list = sample("vercel");
    p.feed("create --append -", json!([list[0]]).to_string())
        .ok();
    p.write("a.txt", "changed").commit();
    p.feed("create --append -", format!("{}\n\n{}\n", list[1], list[2]))
        .ok();
    p.feed("create --append -", list[3].to_string()).ok();
    assert_eq!(stored(&p), list);
    assert_eq!(p.json("history 1")["answer"], "On the ice.");
    assert_eq!(p.save(list.to_string())["created"], false);

    let cut_short = p.feed(
        "create --append -",
        format!("{}\n{{\"role\": \"us", list[0]),
    );
    assert_eq!(cut_short.code, 1);
    has(&cut_short.err, "cut short");
    assert_eq!(stored(&p), list);
    let transcript = fixture_text("shapes/claude-slash-command.jsonl");
    has(
        &p.feed("create --append -", transcript).err,
        "not a message of a list",
    );
    p.misused("create --append a --conversation b");
}

#[test]
fn an_appended_result_of_reading_a_secret_file_is_masked() {
    for compacts in [false, true] {
        let p = Project::new();
        let call =
            json!({"id": "c", "function": {"name": "read", "arguments": "{\"path\": \".env\"}"}});
        p.save(json!([{"role": "user", "content": "Look"}, {"role": "assistant", "tool_calls": [call]}]).to_string());
        if compacts {
            p.feed("compact --summary -", "Nothing yet.").ok();
        }
        let result = json!({"role": "tool", "tool_call_id": "c", "content": "CUSTOMER=walrus"});
        p.feed("create --append -", result.to_string()).ok();
        has(&stored(&p).to_string(), "CUSTOMER=");
        assert!(!p.stores("walrus"));
    }
}

#[test]
fn a_date_alone_means_the_start_of_that_day() {
    let p = Project::new().env("TZ", "UTC");
    let saved = p.save(chat(&["add retry logic"]));
    let day = &saved["created_at"].as_str().unwrap()[..10];
    // Git's own rule would take this second of that day, which is after the checkpoint.
    p.sh("sleep 1");
    assert_eq!(p.ids(&format!("list --since {day}")), ["s@1"]);
}
