//! `forget --text` and `forget --secrets`.

use serde_json::{Value, json};

use crate::support::*;

const PRIVATE: &str = "walrus-of-Zanzibar-1987";
const MASK: &str = "[REDACTED:forgotten]";

/// After the clean-up that `forget` names, no object and no file below `.git` has the text.
#[track_caller]
fn assert_gone(p: &Project, text: &str) {
    p.git("gc -q --prune=now");
    assert!(!p.stores(text), "an object has {text}");
    let git_dir = p.git("rev-parse --git-common-dir");
    assert_eq!(
        p.sh(&format!("grep -rlF -e '{text}' {git_dir} || true")),
        ""
    );
    p.fsck();
}

fn turn_count(p: &Project) -> usize {
    p.json("history").as_array().unwrap().len()
}

/// A turn that changes no file.
fn talk(agent: &StandInAgent, prompt: &str) {
    agent.prompt(prompt);
    agent.answer();
}

#[test]
fn a_text_goes_from_everywhere_and_every_checkpoint_and_turn_stays() {
    let p = Project::new();
    p.git("config core.logAllRefUpdates always");
    let agent = StandInAgent(p.clone());
    agent.turn("first");
    talk(&agent, &format!("the customer is {PRIVATE}, as I said"));
    p.ok(&format!("task write --task 'Call {PRIVATE}'"));
    p.ok(&format!(
        "create -m 'About {PRIVATE}' --note 'Ask {PRIVATE}'"
    ));
    agent.turn("third");
    p.ok("fork s other");
    let ids = p.ids("list");
    let conversation = p.ok("show --conversation");
    let trees = p.git("log --first-parent --format=%T refs/checkpoints/s");

    let ran = p.feed("forget --text -", format!("{PRIVATE}\n")).ok();
    has(&ran.out, "Masked in s: 1 record");
    has(&ran.out, "Masked in other");
    has(&ran.out, "git gc --prune=now");
    lacks(&ran.out, "Still");
    assert_gone(&p, PRIVATE);

    assert_eq!(p.ids("list"), ids);
    assert_eq!(turn_count(&p), 3);
    assert_eq!(
        p.ok("show --conversation"),
        conversation.replace(PRIVATE, MASK)
    );
    assert_eq!(
        p.git("log --first-parent --format=%T refs/checkpoints/s"),
        trees
    );
    assert_eq!(p.json("task read")["task"], format!("Call {MASK}"));
    p.ok("doctor");
    has(&p.ok(&format!("forget --text {PRIVATE}")), "Found nothing");
}

#[test]
fn it_does_not_come_back_from_the_transcript() {
    for redact in ["true", "false"] {
        let p = Project::new();
        p.git(&format!("config checkpoint.redact {redact}"));
        let agent = StandInAgent(p.clone());
        talk(&agent, &format!("the customer is {PRIVATE}"));
        p.ok(&format!("forget --text {PRIVATE}"));
        agent.turn("second");
        assert_gone(&p, PRIVATE);

        // Without its state, the next hook compares the whole transcript with what is stored.
        p.remove(".git/checkpoint");
        p.commit().git("switch -qc side");
        talk(&agent, &format!("again {PRIVATE}"));
        assert_eq!(turn_count(&p), 3);

        p.git("worktree add -q ../second");
        let other = p.at("second").session("t");
        other.save(chat(&[PRIVATE]));
        has(&other.ok("show --conversation"), MASK);
        assert_gone(&p, PRIVATE);
    }
}

#[test]
fn the_start_of_it_goes_from_a_summary_that_was_cut() {
    let p = Project::new();
    let value = PRIVATE.repeat(8);
    talk(&StandInAgent(p.clone()), &format!("use {value} now"));
    p.write("a.txt", "edited").ok("create");
    p.ok("undo");
    has(&p.ok("list"), PRIVATE);

    p.ok(&format!("forget --text {value}"));
    assert_gone(&p, &PRIVATE[..8]);
}

#[test]
fn escapes_and_earlier_segments_and_envelopes_do_not_hide_it() {
    let p = Project::new();
    let text = "pä\"ss\\wörd\nZanzibar";
    let arguments = json!({"command": text}).to_string().replace('ä', "\\u00e4");
    let document = |prompt: &str| {
        let call = json!({"id": "1", "function": {"name": "run", "arguments": arguments}});
        let messages = json!([
            {"role": "user", "content": format!("{prompt} {text}")},
            {"role": "assistant", "tool_calls": [call]},
        ]);
        format!("{:#}", json!({"title": text, "messages": messages}))
    };
    p.save(document("one"));
    p.save(document("two"));
    p.save(document("three"));
    assert_eq!(turn_count(&p), 3);

    p.feed("forget --text -", text).ok();
    assert_gone(&p, "Zanzibar");
    assert_eq!(turn_count(&p), 3);
    let stored: Value = serde_json::from_str(&p.ok("show --conversation")).unwrap();
    let call = &stored["messages"][1]["tool_calls"][0]["function"];
    assert_eq!(call["arguments"], json!({"command": MASK}).to_string());
}

#[test]
fn signed_reasoning_that_has_it_is_dropped_and_not_altered() {
    let p = Project::new();
    let content = json!([
        {"type": "thinking", "thinking": format!("It is {PRIVATE}"), "signature": "c2lnbmVk"},
        {"type": "text", "text": "Noted"},
    ]);
    let messages =
        json!([{"role": "user", "content": "Who?"}, {"role": "assistant", "content": content}]);
    p.save(messages.to_string());
    p.ok(&format!("forget --text {PRIVATE}"));
    let stored = p.ok("show --conversation");
    has(&stored, "Noted");
    lacks(&stored, "signature");
}

#[test]
fn a_word_of_the_format_is_masked_only_where_someone_wrote_it() {
    let p = Project::new();
    p.save(chat(&["the user and the content", "more"]));
    for word in ["user", "content"] {
        let report = p.json(&format!("forget --text {word}"));
        assert_eq!(report["remaining"]["in_names"], json!(["s"]));
    }
    assert_eq!(turn_count(&p), 2);
    has(
        &p.ok("show --conversation"),
        &format!("the {MASK} and the {MASK}"),
    );
}

#[test]
fn secrets_applies_a_new_pattern_to_what_is_stored() {
    let p = Project::new();
    let agent = StandInAgent(p.clone());
    let padding = "word ".repeat(13);
    let value = format!("ACME-{}", "0123456789".repeat(8));
    talk(&agent, &format!("{padding}{value}"));
    agent.turn("second");
    p.add_remote();
    p.git("config checkpoint.secretPattern 'ACME-[0-9]{80}'");
    has(&p.refused("push"), "forget --secrets");

    let tip = p.git("rev-parse refs/checkpoints/s");
    let objects = p.git("count-objects");
    has(
        &p.ok("forget --secrets --dry-run"),
        "Would mask in s: 1 record",
    );
    assert_eq!(p.git("rev-parse refs/checkpoints/s"), tip);
    assert_eq!(p.git("count-objects"), objects);

    p.ok("forget --secrets");
    p.remove(".git/checkpoint");
    agent.turn("third");
    assert_eq!(turn_count(&p), 3);
    p.ok("push");
    p.git("config --unset checkpoint.secretPattern");
    assert_gone(&p, "ACME-");
}

#[test]
fn secrets_masks_what_was_stored_while_redaction_was_off() {
    let p = Project::new();
    p.git("config checkpoint.redact false");
    p.save(chat(&[&format!("use {}", fake_token())]));
    has(
        &p.run("forget --secrets").ok().err,
        "checkpoint.redact is false",
    );
    assert_gone(&p, &fake_token());
    has(&p.ok("show --conversation"), "[REDACTED:github");
}

#[test]
fn the_command_that_it_prints_replaces_the_pushed_copy() {
    let p = Project::new();
    let remote = p.add_remote();
    p.save(chat(&[PRIVATE]));
    p.ok("push");

    let said = p.ok(&format!("forget --text {PRIVATE}"));
    has(&said, "replace any credential");
    assert_gone(&p, PRIVATE);
    has(&p.refused("push"), "--rewrite");

    let command = said
        .lines()
        .find_map(|line| line.split_once("until: git checkpoint "));
    p.ok(command.unwrap().1);
    assert_gone(&p, PRIVATE);
    assert_gone(&remote, PRIVATE);
}

#[test]
fn it_names_each_place_that_it_must_leave() {
    let p = Project::new();
    p.add_remote();
    p.session("theirs").save(chat(&[PRIVATE]));
    p.session("theirs").ok("push");
    p.ok("delete theirs");

    p.git("init -q inner");
    p.at("project/inner")
        .write("x", "x")
        .commit()
        .write("deep.txt", PRIVATE);
    p.write("notes.txt", "old").ok("create");
    p.write("notes.txt", PRIVATE).ok("create");
    p.write(".gitignore", "notes.txt\n").ok("restore 1");
    p.ok("create --label Zanzibar");

    let remaining = &p.json("forget --text Zanzibar")["remaining"];
    assert_eq!(remaining["files"], json!(["inner/deep.txt", "notes.txt"]));
    assert_eq!(remaining["fetched"], json!(["origin/theirs"]));
    assert_eq!(remaining["in_names"], json!(["s"]));
    p.ok("show origin/theirs");
}

#[test]
fn it_masks_our_logs_and_names_a_rescued_file() {
    let p = Project::new();
    p.write("env", "old").ok("create");
    p.write(".gitignore", "env\n")
        .write("env", PRIVATE)
        .ok("restore 1");
    let payload = json!({"session_id": "1", "cwd": p.dir, "hook_event_name": "Stop", "transcript_path": format!("../{PRIVATE}")});
    p.write(format!("../{PRIVATE}"), "{ not JSON\n{}\n");
    p.session("t")
        .feed("hook claude-code", payload.to_string())
        .ok();
    has(&p.read(".git/checkpoint/hooks.log"), PRIVATE);

    let report = p.json(&format!("forget --text {PRIVATE}"));
    let rescued = report["remaining"]["on_disk"][0].as_str().unwrap();
    assert_eq!(p.read(rescued), PRIVATE);
    p.remove(rescued);
    assert_gone(&p, PRIVATE);
}

#[test]
fn a_session_that_cannot_be_read_fails_the_command_after_the_others() {
    let p = Project::new();
    p.session("a").save(chat(&["other"]));
    p.save(chat(&[PRIVATE]));
    p.write(".git/refs/checkpoints/a", "not an id\n");

    has(
        &p.refused(&format!("forget --text {PRIVATE}")),
        "the session a may still have",
    );
    lacks(&p.ok("show --conversation"), PRIVATE);
}

#[test]
fn a_damaged_fingerprint_stops_capture_and_says_what_to_do() {
    let p = Project::new();
    p.ok(&format!("forget --text {PRIVATE}"));
    p.sh("for file in .git/checkpoint-forgotten/*; do echo >$file; done");
    let ran = p.feed("create --conversation -", chat(&[PRIVATE]));
    assert_eq!(ran.code, 1);
    has(&ran.err, "forget --text");
    assert!(!p.stores(PRIVATE));
}

#[test]
fn unusable_requests_are_refused() {
    let p = Project::new();
    p.save(chat(&["abc"]));
    has(&p.refused("forget --text abc"), "fewer than 4");
    has(&p.refused("forget --text -"), "fewer than 4");
    has(&p.refused("forget --text REDACTED"), "mask");
    has(&p.feed("forget --text -", "x".repeat(20_000)).err, "16 KiB");
    for line in [
        "forget",
        "forget a.txt --secrets",
        "forget --secrets --text abcd",
    ] {
        p.misused(line);
    }
    assert!(!p.exists(".git/checkpoint-forgotten"));
}

#[test]
fn no_turn_is_counted_twice_when_the_rules_change_the_first_prompt() {
    let p = Project::new();
    let agent = StandInAgent(p.clone());
    talk(&agent, &format!("use {} now", fake_token()));
    for (redact, turns) in [("false", 2), ("true", 3)] {
        p.git(&format!("config checkpoint.redact {redact}"));
        talk(&agent, "go on");
        assert_eq!(turn_count(&p), turns);
    }
}

#[test]
fn a_file_that_has_it_is_not_pushed() {
    let p = Project::new();
    p.add_remote();
    p.ok(&format!("forget --text {PRIVATE}"));
    p.write("notes.txt", format!("one\nask {PRIVATE}\n"))
        .ok("create");
    has(&p.refused("push"), "notes.txt:2  forgotten");
}

#[test]
fn secrets_masks_what_was_read_from_a_secret_file() {
    let p = Project::new();
    let function = json!({"name": "bash", "arguments": json!({"command": "cat .env"}).to_string()});
    let mut records = chat(&["Look"]);
    p.git("config checkpoint.redact false");
    for record in [
        json!({"role": "assistant", "tool_calls": [{"id": "1", "function": function}]}),
        json!({"role": "tool", "tool_call_id": "1", "content": "CUSTOMER=Zanzibar\n"}),
    ] {
        records.push_str(&format!("{record}\n"));
        p.save(&records);
    }
    p.git("config --unset checkpoint.redact");

    has(&p.ok("forget --secrets"), "1 record");
    assert_gone(&p, "Zanzibar");
    has(&p.ok("forget --secrets"), "Found nothing");
}
