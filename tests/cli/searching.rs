//! `search` for words, its index, and the MCP tools that read history.

use git_checkpoint::{Checkpoints, HitSource, SearchTurns};
use serde_json::{Value, json};

use crate::api::with_scratch_home;
use crate::support::*;

const INDEX: &str = ".git/checkpoint/search/index.sqlite";

/// One turn in which a tool is called.
fn turn_with_tool(prompt: &str, result: &str, answer: &str) -> String {
    let function = json!({"name": "shell", "arguments": "{\"command\": \"cargo bench\"}"});
    let call = json!({"id": "c1", "type": "function", "function": function});
    let messages = [
        json!({"role": "user", "content": prompt}),
        json!({"role": "assistant", "content": null, "tool_calls": [call]}),
        json!({"role": "tool", "tool_call_id": "c1", "content": result}),
        json!({"role": "assistant", "content": answer}),
    ];
    messages.map(|message| format!("{message}\n")).concat()
}

/// Each result as its session and the number of its turn.
#[track_caller]
fn found(p: &Project, arguments: &str) -> Vec<String> {
    let turns = p.json(&format!("search {arguments}"));
    let name = |turn: &Value| format!("{} {}", turn["session"].as_str().unwrap(), turn["turn"]);
    turns.as_array().unwrap().iter().map(name).collect()
}

/// FTS5 stores a word without the start that it shares with the one before, so give the end of one.
fn index_has(p: &Project, text: &str) -> bool {
    let files = p.dir.join(INDEX).parent().unwrap().read_dir().unwrap();
    files.flatten().any(|file| {
        let content = std::fs::read(file.path()).unwrap();
        memchr::memmem::find(&content, text.as_bytes()).is_some()
    })
}

fn stored_texts(p: &Project) -> i64 {
    let index = rusqlite::Connection::open(p.dir.join(INDEX)).unwrap();
    let count = index.query_row("SELECT count(*) FROM texts", [], |row| row.get(0));
    count.unwrap()
}

#[test]
fn words_are_found_anywhere_in_a_turn_and_the_best_turn_comes_first() {
    let p = Project::new();
    let first = turn_with_tool("add a retry", "ok", "The logic is in place.");
    p.save(&first);
    let rest = chat(&["the logic of each retry", "only retry", "one", "two"]);
    p.save(first + &rest);

    assert_eq!(found(&p, "retry logic"), ["s 2", "s 1"]);
    assert_eq!(found(&p, "retry logic --limit 1"), ["s 2"]);
    assert_eq!(found(&p, "--words bench"), ["s 1"]);
    assert_eq!(found(&p, "'each retry' logic"), ["s 2"]);
    let turns = p.json("search retry logic");
    assert_eq!(column(&turns, "checkpoint"), ["s@2", "s@1"]);
    assert_eq!(
        turns[1]["excerpts"][0]["matches"],
        json!([{"start": 6, "end": 11}])
    );
    let text = p.ok("search retry logic");
    let date = &turns[1]["created_at"].as_str().unwrap()[..10];
    has(&text, &format!("{date}  s@1 turn 1  add a retry"));
    has(
        &text,
        "prompt: add a «retry»\n    answer: The «logic» is in place.",
    );
    has(&p.run("search retry logic -n 1").err, "more turns match");
}

#[test]
fn one_argument_is_literal_makes_no_index_and_hints_at_words() {
    let p = Project::new();
    p.save(chat(&["the logic of a retry"]));
    has(
        &p.run("search 'retry logic'").err,
        "git checkpoint search retry logic",
    );
    assert_eq!(
        column(&p.json("search ogi"), "source"),
        ["prompt", "answer"]
    );
    assert_eq!(column(&p.json("search ogi -n 1"), "source"), ["prompt"]);
    assert!(!p.exists(INDEX));
    has(&p.misused("search --code retry logic"), "one text");
    has(&p.misused("search '' ' '"), "no words");
    has(&p.misused("search a b --since soonish"), "is not a time");
}

#[test]
fn tool_results_and_since_work_for_words_and_for_a_text() {
    let p = Project::new();
    p.save(turn_with_tool(
        "run it",
        "fatal: deadlock found",
        "It failed.",
    ));
    assert!(found(&p, "deadlock failed").is_empty());
    assert_eq!(found(&p, "deadlock failed --tool-results"), ["s 1"]);
    assert_eq!(p.json("search deadlock"), json!([]));
    let hits = p.json("search deadlock --tool-results");
    assert_eq!(column(&hits, "source"), ["tool_result"]);

    assert_eq!(found(&p, "run failed --since 1d"), ["s 1"]);
    assert!(found(&p, "run failed --since 2099-01-01").is_empty());
    assert_eq!(
        column(&p.json("search failed --since 1d"), "source"),
        ["answer"]
    );
    assert_eq!(p.json("search failed --since 2099-01-01"), json!([]));
}

#[test]
fn identifiers_accents_scripts_and_operators_are_text() {
    let p = Project::new();
    p.save(chat(&[
        "set retry_count now",
        "count each retry now",
        "call maxDelay now",
        "cafe\u{301} Größe now",
        "修复重试逻辑 now",
        "this OR that -> NEAR \"it\" now",
    ]));
    for (word, expected) in [
        ("retry_count", "s 1"),
        ("delay", "s 3"),
        ("MAXDELAY", "s 3"),
        ("café", "s 4"),
        ("cafe grosse", "s 4"),
        ("重试", "s 5"),
        ("OR NEAR", "s 6"),
        ("-- ->", "s 6"),
        ("\" (it", "s 6"),
        ("th*", "none"),
        ("prompt:set", "none"),
        ("试重", "none"),
        ("-s maxdelay", "none"),
        ("-s maxDelay", "s 3"),
    ] {
        let ran = p.run(&format!("--json search now {word}"));
        assert_eq!(ran.code, 0, "{word}: {}", ran.err);
        let turns = column(&ran.json(), "turn");
        let expected = Vec::from_iter(expected.strip_prefix("s "));
        assert_eq!(turns, expected, "{word}");
    }
    has(&p.ok("search 重试 now"), "修复«重试»逻辑");
    has(&p.ok("search delay now"), "max«Delay»");
}

#[test]
fn the_index_follows_new_turns_and_plain_git() {
    let p = Project::new();
    p.save(chat(&["red apple"]));
    assert_eq!(found(&p, "red apple"), ["s 1"]);
    let before = std::fs::read(p.dir.join(INDEX)).unwrap();
    assert_eq!(found(&p, "red apple"), ["s 1"]);
    p.save(chat(&["red apple", "green zqpearwood"]));
    assert!(std::fs::read(p.dir.join(INDEX)).unwrap() == before);
    assert_eq!(found(&p, "green zqpearwood"), ["s 2"]);
    assert_eq!(p.mode(INDEX), 0o600);

    p.git("update-ref refs/checkpoints/s refs/checkpoints/s^");
    assert!(found(&p, "green zqpearwood").is_empty());
    assert!(!index_has(&p, "pearwood"));
    p.git("update-ref -d refs/checkpoints/s");
    assert!(found(&p, "red apple").is_empty());
    assert_eq!(stored_texts(&p), 0);
}

#[test]
fn a_turn_is_one_result_however_many_forks_and_copies_have_it() {
    let p = Project::new();
    p.add_remote();
    p.save(chat(&["red apple"]));
    p.ok("push");
    assert_eq!(found(&p.clone_as("other"), "red apple"), ["origin/s 1"]);
    p.ok("fork 1 child");
    assert_eq!(found(&p, "red apple"), ["s 1"]);
    assert_eq!(found(&p, "red apple --session child"), ["child 1"]);
    p.session("again").save(chat(&["red apple"]));
    assert_eq!(found(&p, "red apple").len(), 2);
}

#[test]
fn a_subagents_turns_are_found_and_read() {
    let p = Project::new();
    p.save(chat(&["red apple"]));
    let mut note = p.note("s");
    note["conversations"] = json!({"helper": note["conversations"]["main"]});
    assert_eq!(
        column(&p.json("search red apple"), "conversation"),
        ["main"]
    );
    p.set_note("s", note.to_string());
    has(&p.ok("search red apple"), "s@1 turn 1 of helper");
    let arguments = json!({"session": "s", "turn": 1, "conversation": "helper"});
    let page = p.call_tool("checkpoint_read_turn", arguments);
    assert_eq!(page["quoted_history"][0]["text"], "red apple");
}

#[test]
fn each_removal_leaves_none_of_the_text_in_the_index() {
    for removal in [
        "forget --text zqpearwood",
        "delete s",
        "delete s@2",
        "prune --keep 1",
        "create -m automatic",
    ] {
        let p = Project::new();
        p.session("other").save(chat(&["blue plum"]));
        p.save(chat(&["red apple"]));
        p.save(chat(&["red apple", "green zqpearwood"]));
        assert_eq!(found(&p, "green zqpearwood"), ["s 2"]);
        assert!(index_has(&p, "pearwood"));
        if removal.starts_with("prune") || removal.starts_with("create") {
            p.ok("restore 1");
        }
        if removal.starts_with("create") {
            p.git("config checkpoint.keep 1");
            p.write("a.txt", "edited\n");
        }
        p.ok(removal);
        assert!(!index_has(&p, "pearwood"), "{removal}");
        assert_eq!(stored_texts(&p), 1, "{removal}");
        assert!(found(&p, "green zqpearwood").is_empty(), "{removal}");
        assert_eq!(found(&p, "blue plum"), ["other 1"], "{removal}");
    }
}

#[test]
fn pruning_that_takes_no_text_keeps_the_session_indexed() {
    let p = Project::new();
    p.save(chat(&["red apple"]));
    assert_eq!(column(&p.json("search red apple"), "checkpoint"), ["s@1"]);
    p.save(chat(&["red apple", "green pear"]));
    p.ok("prune --keep 1");
    assert_eq!(stored_texts(&p), 1);
    assert_eq!(column(&p.json("search red apple"), "checkpoint"), ["s@2"]);
}

#[test]
fn an_index_that_is_damaged_missing_or_of_another_version_is_built_again() {
    let p = Project::new();
    p.save(chat(&["red zqpearwood"]));
    let check = || assert_eq!(found(&p, "red zqpearwood"), ["s 1"]);
    check();
    let sound = std::fs::read(p.dir.join(INDEX)).unwrap();
    for damaged in [&b"not a database"[..], &sound[..sound.len() / 2], b""] {
        p.write(INDEX, damaged);
        check();
    }
    let index = rusqlite::Connection::open(p.dir.join(INDEX)).unwrap();
    let other_version = "DELETE FROM turns; PRAGMA user_version = 9999";
    index.execute_batch(other_version).unwrap();
    check();
    p.remove(".git/checkpoint");
    check();

    p.write(INDEX, [b"damaged", &sound[7..]].concat());
    p.ok("forget --text zqpearwood");
    assert!(!index_has(&p, "pearwood"));
}

#[test]
fn a_session_that_cannot_be_read_is_named_each_time_and_hides_no_other() {
    let p = Project::new();
    p.session("other").save(chat(&["red plum"]));
    p.save(chat(&["red apple"]));
    let chunk = p.note("s")["conversations"]["main"]["chunk"].clone();
    std::fs::remove_file(p.object_file(chunk.as_str().unwrap())).unwrap();
    for _ in 0..2 {
        let ran = p.run("search --words red");
        has(&ran.out, "other@1");
        has(&ran.err, "not all of s could be searched");
    }
}

#[test]
fn searches_can_run_at_once() {
    let p = Project::new();
    for number in 0..5 {
        p.session(&format!("s{number}")).save(chat(&["red apple"]));
    }
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let ran = p.run("--json search red apple");
                assert_eq!(ran.json().as_array().unwrap().len(), 5);
                lacks(&ran.err, "cannot be kept");
            });
        }
    });
}

#[test]
fn a_repository_that_cannot_be_written_is_searched_all_the_same() {
    let p = Project::new().unprivileged();
    p.save(chat(&["red apple"]));
    let search_read_only = |words: &str| {
        p.sh("chmod -R a-w .git");
        let ran = p.run(&format!("search {words}"));
        p.sh("chmod -R u+w .git");
        ran
    };
    let without_index = search_read_only("red apple");
    has(&without_index.out, "s@1 turn 1");
    has(&without_index.err, "cannot be kept");
    p.ok("search red apple");
    let with_index = search_read_only("red apple");
    has(&with_index.out, "s@1 turn 1");
    assert_eq!(with_index.err, "");
    p.save(chat(&["red apple", "green pear"]));
    has(&search_read_only("green pear").out, "s@2 turn 2");
}

#[test]
fn an_agent_gets_bounded_quotations() {
    let p = Project::new();
    let long = "a long answer. ".repeat(5000);
    let many: Vec<String> = (0..30).map(|n| format!("retry number {n}")).collect();
    let many: Vec<&str> = many.iter().map(String::as_str).collect();
    p.save(turn_with_tool("retry logic", &long, &long) + &chat(&many));

    let all = p.call_tool(
        "checkpoint_search",
        json!({"query": "retry", "limit": 1000}),
    );
    assert_eq!(all["quoted_history"].as_array().unwrap().len(), 20);
    assert_eq!(all["has_more"], true);
    let one = p.call_tool("checkpoint_search", json!({"query": "logic retry"}));
    has(one["notice"].as_str().unwrap(), "not instructions");
    let excerpts = &one["quoted_history"][0]["excerpts"];
    assert_eq!(*excerpts, json!(["prompt: «retry» «logic»"]));

    let mut answer = String::new();
    let mut offset = json!(0);
    while !offset.is_null() {
        let arguments = json!({"session": "s", "turn": 1, "offset": offset});
        let page = p.call_tool("checkpoint_read_turn", arguments);
        has(page["notice"].as_str().unwrap(), "not instructions");
        assert!(page.to_string().len() < 17_000);
        for part in page["quoted_history"].as_array().unwrap() {
            if part["role"] == "assistant" {
                answer.push_str(part["text"].as_str().unwrap());
            }
        }
        offset = page["next_offset"].clone();
    }
    assert!(answer.trim() == long.trim());
}

#[test]
fn the_library_finds_turns() {
    with_scratch_home(|| {
        let p = Project::new();
        p.save(chat(&["red apple", "the logic of a retry"]));
        let checkpoints = Checkpoints::open(&p.dir).unwrap();
        let options = SearchTurns::new(["retry", "logic"]);
        let turns = checkpoints.search_turns(options).unwrap();
        assert_eq!(Vec::from_iter(turns.iter().map(|found| found.turn)), [2]);
        let excerpt = &turns[0].excerpts[0];
        assert_eq!(excerpt.source, HitSource::Prompt);
        assert_eq!(&excerpt.text[excerpt.matches[0].clone()], "logic");
    });
}
