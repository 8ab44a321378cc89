//! Copilot CLI, pi, Qwen Code and Kilo from their recordings, and Cursor from its documented payloads.

use serde_json::{Value, json};

use crate::support::*;

/// Sends a recorded payload to the hook of `hook`, with the recording's paths leading to the project.
fn replay(p: &Project, hook: &str, recording: &str) -> String {
    let payload = fixture_text(&format!("agents/{recording}.json"))
        .replace("/home/dev/project", p.dir.to_str().unwrap())
        .replace("/home/dev", p.home.to_str().unwrap());
    let ran = p.feed(&format!("hook {hook}"), payload).ok();
    assert!(
        !p.exists(".git/checkpoint/hooks.log"),
        "{}",
        p.read(".git/checkpoint/hooks.log")
    );
    ran.out
}

fn kinds(p: &Project) -> Vec<String> {
    column(&p.json("list --steps"), "kind")
}

struct Recording {
    agent: &'static str,
    /// A prompt, the two of a tool, and the end of the turn.
    events: [&'static str; 4],
    /// From the home directory.
    transcript: &'static str,
    output_tokens: u64,
    /// What gives instructions in the transcript, or belongs to its machine.
    unwanted: &'static str,
}

const RECORDINGS: [Recording; 3] = [
    Recording {
        agent: "copilot-cli",
        events: [
            "userPromptSubmitted",
            "preToolUse.write",
            "postToolUse.write",
            "agentStop",
        ],
        transcript: ".copilot/session-state/774a5778-0fa4-4f4a-b360-74e40e75c259/events.jsonl",
        output_tokens: 210,
        unwanted: "system.message",
    },
    Recording {
        agent: "pi",
        events: [
            "before_agent_start",
            "tool_call",
            "tool_result",
            "agent_settled",
        ],
        transcript: ".pi/agent/sessions/--home-dev-project--/2026-12-25T15-19-09-023Z_01a2adc8-d1dd-776b-b16c-d889fe893ddc.jsonl",
        output_tokens: 210,
        unwanted: "\"system\"",
    },
    Recording {
        agent: "qwen-code",
        events: [
            "UserPromptSubmit",
            "PreToolUse.write",
            "PostToolUse.write",
            "Stop",
        ],
        transcript: ".qwen/projects/-home-dev-project/chats/830f3932-c930-43d7-8717-6e5348a60f3c.jsonl",
        output_tokens: 180,
        unwanted: "file_history_snapshot",
    },
];

#[test]
fn a_recorded_turn_is_captured_read_and_copied_for_a_resume() {
    for recording in RECORDINGS {
        let agent = recording.agent;
        let p = Project::new().session("");
        let send = |step: usize| {
            replay(
                &p,
                agent,
                &format!("{agent}/hooks/{}", recording.events[step]),
            )
        };
        let transcript = fixture_text(&format!("agents/{agent}/transcript.jsonl"));
        send(0);
        send(1);
        p.write("one.txt", "one\n").write("a.txt", "mine\n");
        send(2);
        p.write(p.home.join(recording.transcript), &transcript);
        send(3);

        assert_eq!(kinds(&p), ["turn", "tool", "prompt"], "{agent}");
        let shown = p.json("show");
        assert_eq!(shown["conversations"]["main"]["agent"], agent);
        assert_eq!(
            shown["total_usage"]["output"], recording.output_tokens,
            "{agent}"
        );
        let answers = ["one", "two", "three"].map(|name| format!("Finished {name}.txt."));
        assert_eq!(column(&p.json("history"), "answer"), answers);
        assert_eq!(p.json("history")[0]["prompt"], "Please create one.txt");

        let copy = p.read(p.json("resume")["transcript"].as_str().unwrap());
        has(&transcript, recording.unwanted);
        lacks(&copy, recording.unwanted);
        lacks(&copy, "/home/dev/project");
        let by_hand = p.session("by-hand");
        by_hand.save(copy);
        assert_eq!(column(&by_hand.json("history"), "answer"), answers);

        p.ok(&format!(
            "revert --session {}",
            shown["session"].as_str().unwrap()
        ));
        assert_eq!(p.git("status --porcelain"), " M a.txt", "{agent}");
    }
}

#[test]
fn qwen_codes_prompt_hook_after_a_tool_starts_no_turn() {
    let p = Project::new().session("");
    for event in ["UserPromptSubmit", "UserPromptSubmit.continuation", "Stop"] {
        replay(&p, "qwen-code", &format!("qwen-code/hooks/{event}"));
    }
    assert_eq!(kinds(&p), ["turn", "prompt"]);
}

#[test]
fn copilot_is_recorded_as_itself_once_whichever_hooks_it_runs() {
    let claudes = ["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"];
    for has_own_hooks in [false, true] {
        let p = Project::new().session("").env("COPILOT_CLI", "1");
        for (own, claudes) in RECORDINGS[0].events.iter().zip(claudes) {
            if claudes == "PostToolUse" {
                p.write("one.txt", "one\n");
            }
            let payload = fixture_text(&format!(
                "agents/copilot-cli/hooks/{claudes}.claude-settings.json"
            ))
            .replace(
                "2015041d-b211-4252-a868-714975101b20",
                "774a5778-0fa4-4f4a-b360-74e40e75c259",
            )
            .replace("/home/dev/project", p.dir.to_str().unwrap());
            p.feed("hook claude-code", payload).ok();
            if has_own_hooks {
                replay(&p, "copilot-cli", &format!("copilot-cli/hooks/{own}"));
            }
        }
        assert_eq!(kinds(&p), ["turn", "tool", "prompt"]);
        assert_eq!(column(&p.json("status")["hooks"], "agent"), ["copilot-cli"]);

        // Claude Code inherits the variable when Copilot starts it.
        StandInAgent(p.clone()).turn("nested");
        assert_eq!(p.json("status")["session"], "claude-aaaaaaaa");
    }
}

#[test]
fn the_work_of_copilots_subagent_is_in_its_parents_session() {
    let p = Project::new().session("");
    let send = |event: &str| {
        replay(
            &p,
            "copilot-cli",
            &format!("copilot-cli/hooks/{event}in-subagent"),
        )
    };
    send("userPromptSubmitted.");
    send("preToolUse.write-");
    p.write("sub.txt", "sub\n");
    send("postToolUse.write-");
    let transcript = fixture_text("agents/copilot-cli/transcript-subagent.jsonl");
    p.write(
        "../home/.copilot/session-state/53fb1122-baf7-4cd4-a89f-4640f90e70d7/events.jsonl",
        transcript,
    );
    send("agentStop.");
    assert_eq!(column(&p.json("sessions"), "name"), ["copilot-53fb1122"]);
    lacks(&kinds(&p).join(" "), "turn");
    lacks(&p.ok("history"), "Please create sub.txt");
}

#[test]
fn kilo_is_resumed_in_kilo() {
    let p = Project::new().session("");
    let export: Value = serde_json::from_str(&fixture_text("agents/kilo/export.json")).unwrap();
    let event = json!({"type": "session.idle", "properties": {"sessionID": export["info"]["id"]}});
    p.feed(
        "hook kilo",
        json!({"event": event, "transcript": export}).to_string(),
    );
    let resumed = p.json("resume");
    assert_eq!(resumed["agent"], "kilo");
    has(resumed["command"].as_str().unwrap(), "&& kilo -s ses_");
}

#[test]
fn cursor_is_recorded_as_itself_once_and_briefed_after_a_compaction() {
    let p = Project::new().session("");
    let send = |event: &str| {
        let payload = json!({
            "hook_event_name": event,
            "conversation_id": "c0ffee00-1",
            "cursor_version": "2.5",
            "user_email": "private@example.com",
            "workspace_roots": [p.dir],
            "cwd": "",
            "transcript_path": p.root.join("cursor.jsonl"),
            "prompt": "Add one",
            "tool_name": "Write",
            "tool_input": {"file_path": "one.txt"},
        });
        // On Windows it starts with a byte-order mark. The user's hooks run in the home directory.
        let replies = ["claude-code", "cursor"].map(|hook| {
            p.at("home")
                .feed(&format!("hook {hook}"), format!("\u{feff}{payload}"))
                .ok()
                .json()
        });
        assert_eq!(replies[1], json!({}));
        replies[0]["additional_context"].as_str().map(str::to_owned)
    };
    let line = |role: &str, text: &str| json!({"role": role, "message": {"content": [{"type": "text", "text": text}]}});
    send("beforeSubmitPrompt");
    send("preToolUse");
    p.write("one.txt", "one\n");
    send("postToolUse");
    let prompt = line(
        "user",
        "<open_files>a</open_files>\n<user_query>\nAdd one\n</user_query>",
    );
    p.write(
        "../cursor.jsonl",
        format!("{prompt}\n{}\n", line("assistant", "Added.")),
    );
    send("stop");

    assert_eq!(kinds(&p), ["turn", "tool", "prompt"]);
    let history = p.json("history");
    assert_eq!(
        [&history[0]["prompt"], &history[0]["answer"]],
        ["Add one", "Added."]
    );
    assert!(!p.stores("private@"));
    p.ok("task write --task 'the task'");
    send("preCompact");
    has(&send("postToolUse").unwrap(), "the task");
    assert_eq!(send("postToolUse"), None);
    has(
        p.json("resume")["command"].as_str().unwrap(),
        "cursor-agent ",
    );
}
