//! `resume --agent OTHER`: every agent's recorded conversation, carried to every other.

use serde_json::{Value, json};

use crate::support::*;

const RECORDINGS: [(&str, &str); 8] = [
    ("claude-code", "transcript.jsonl"),
    ("codex", "transcript.jsonl"),
    ("gemini-cli", "transcript.jsonl"),
    ("opencode", "export.json"),
    ("copilot-cli", "transcript.jsonl"),
    ("pi", "transcript.jsonl"),
    ("qwen-code", "transcript.jsonl"),
    ("kilo", "export.json"),
];

/// The path of the new transcript.
fn carry_to(p: &Project, agent: &str) -> String {
    let resumed = p.json(&format!("resume --agent {agent}"));
    assert_eq!(resumed["agent"], agent);
    resumed["transcript"].as_str().unwrap().to_owned()
}

fn outline(p: &Project) -> Vec<String> {
    let turns = p.json("history");
    let describe =
        |turn: &Value| format!("{} {} {}", turn["turn"], turn["prompt"], turn["tool_calls"]);
    turns.as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn every_recording_goes_to_every_other_agent() {
    for (source, file) in RECORDINGS {
        let p = Project::new();
        let recording = fixture_text(&format!("agents/{source}/{file}"));
        p.save(&recording);
        let turns = outline(&p);
        let last = p.json("history last");
        let author = p.json("show")["conversations"]["main"]["agent"].clone();
        for (target, _) in RECORDINGS
            .into_iter()
            .filter(|(target, _)| author != *target)
        {
            println!("from {source} to {target}");
            let carried = p.read(carry_to(&p, target));
            if last["compacted"] == false {
                has(&carried, last["prompt"].as_str().unwrap());
                has(&carried, "[Called ");
            }
            has(&carried, "MOCK-SUMMARY");
            lacks(&carried, "Please create one.txt\"");
            // Only its hooks say where Gemini CLI ran, and none has run here.
            if source != "gemini-cli" {
                lacks(&carried, "/home/dev/project");
            }
            for call in [
                "tool_use",
                "function_call",
                "toolCall",
                "toolRequests",
                "functionCall",
                "callID",
            ] {
                lacks(&carried, call);
            }
            // The next hook stores it, and that must not change the turns.
            p.save(&carried);
            assert_eq!(outline(&p), turns);
        }
    }
}

#[test]
fn the_turns_are_numbered_straight_through_there_and_back() {
    let p = Project::new().session("");
    let claude = StandInAgent(p.at("project"));
    claude.turn("make the wait exponential");
    claude.turn("continue");
    p.ok("create -m named --model earlier-model");

    let resumed = p.json("resume --agent codex");
    let id = resumed["native_session_id"].as_str().unwrap();
    assert_eq!(resumed["command"], format!("codex resume {id}"));
    let rollout = resumed["transcript"].as_str().unwrap();
    let hook = |event: &str| {
        let payload = json!({"session_id": id, "cwd": p.dir, "transcript_path": rollout, "hook_event_name": event, "prompt": "continue"});
        p.feed("hook codex", payload.to_string()).ok();
    };
    let event =
        |kind, text| json!({"type": "event_msg", "payload": {"type": kind, "message": text}});
    hook("UserPromptSubmit");
    p.write(
        rollout,
        format!(
            "{}{}\n{}\n",
            p.read(rollout),
            event("user_message", "continue"),
            event("agent_message", "Said by Codex")
        ),
    );
    p.write("src/b.txt", "by Codex").commit();
    hook("Stop");

    assert_eq!(
        column(&p.json("history"), "prompt"),
        ["make the wait exponential", "continue", "continue"]
    );
    assert_eq!(p.json("show")["turn"], 3);
    let behind = &p.json("why src/b.txt:1")[0];
    assert_eq!(behind["agent"], "codex");
    assert_eq!(behind["model"], Value::Null);
    assert_eq!(p.json("sessions").as_array().unwrap().len(), 1);

    let back = p.read(carry_to(&p, "claude-code"));
    has(&back, "Said by Codex");
    assert_eq!(back.matches("make the wait exponential").count(), 1);

    let before = p.json("resume @t1 --force");
    assert_eq!(before["agent"], "claude-code");
    lacks(&p.read(before["transcript"].as_str().unwrap()), "continue");
}

#[test]
fn harness_messages_and_abandoned_turns_are_not_carried() {
    let p = Project::new();
    p.save(fixture_text("shapes/claude-harness-text.jsonl"));
    let carried = p.read(carry_to(&p, "pi"));
    has(&carried, "Add a walrus");
    lacks(&carried, "bash-");
    lacks(&carried, "editor");

    let p = p.session("rewound");
    p.save(fixture_text("shapes/gemini-rewound.jsonl"));
    let carried = p.read(carry_to(&p, "pi"));
    has(&carried, "third");
    lacks(&carried, "second");
}

#[test]
fn what_does_not_fit_is_named_and_the_prompts_stay() {
    let p = Project::new();
    let mut messages = Vec::new();
    for turn in 0..100 {
        messages.push(json!({"role": "user", "content": format!("Prompt {turn}.")}));
        messages.push(
            json!({"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "ls"}}]}),
        );
        messages.push(json!({"role": "tool", "tool_call_id": "c", "content": format!("Output {turn}. {}", "x".repeat(3000))}));
    }
    p.save(json!(messages).to_string());
    let ran = p.run("resume --agent pi --json").ok();
    has(&ran.err, "old tool results");
    has(&ran.json()["left_out"].to_string(), "old tool results");
    let carried = p.read(ran.json()["transcript"].as_str().unwrap());
    assert!((0..100).all(|turn| carried.contains(&format!("Prompt {turn}."))));
    has(&carried, "Output 99.");
    lacks(&carried, "Output 0.");
    has(&carried, "Left out: ");
}

#[test]
fn cursor_gets_the_earlier_prompts_in_its_briefing() {
    let p = Project::new();
    p.save(chat(&[
        "make the wait exponential",
        "only catch ConnectionError",
        "go on",
    ]));
    let resumed = p.json("resume --agent cursor");
    has(resumed["command"].as_str().unwrap(), "brief s --prompts");
    has(
        &p.ok("brief s --prompts"),
        "1. make the wait exponential\n2. only catch ConnectionError\n",
    );
}

#[test]
fn resuming_again_leaves_one_unused_copy_and_every_used_one() {
    let p = Project::new();
    p.save(chat(&["first"]));
    let first = carry_to(&p, "codex");
    assert_eq!(carry_to(&p, "codex"), first);

    p.save(chat(&["first", "second"]));
    let second = carry_to(&p, "codex");
    assert!(!p.exists(&first));

    p.write(&second, p.read(&second) + "{}\n");
    assert_ne!(carry_to(&p, "codex"), second);
    assert!(p.exists(&second));
}
