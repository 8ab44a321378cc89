//! The agents' recorded payloads, replayed.

use serde_json::{Value, json};

use crate::support::*;

struct Agent {
    p: Project,
    name: &'static str,
    id: String,
    /// Its payloads for a prompt, a tool call and the end of a turn.
    events: [&'static str; 3],
    /// Where each turn of the recorded transcript ends.
    turn_ends: [usize; 2],
}

impl Agent {
    fn new(p: &Project, name: &'static str) -> Self {
        let (events, turn_ends) = match name {
            "claude-code" => (["UserPromptSubmit", "PostToolUse.write", "Stop"], [44, 60]),
            "codex" => (["UserPromptSubmit", "PostToolUse.write", "Stop"], [27, 44]),
            _ => (["BeforeAgent", "AfterTool.write", "AfterAgent"], [13, 23]),
        };
        let payload: Value = serde_json::from_str(&fixture_text(&format!(
            "agents/{name}/hooks/{}.json",
            events[0]
        )))
        .unwrap();
        Self {
            p: p.session(""),
            name,
            id: payload["session_id"].as_str().unwrap().to_owned(),
            events,
            turn_ends,
        }
    }

    /// Returns what the model is told.
    fn send(&self, event: &str, extra: Value) -> String {
        let mut payload: Value = serde_json::from_str(&fixture_text(&format!(
            "agents/{}/hooks/{event}.json",
            self.name
        )))
        .unwrap();
        let ours = json!({"session_id": self.id, "cwd": self.p.dir, "transcript_path": self.p.root.join(self.name), "last_assistant_message": null});
        payload.as_object_mut().unwrap().extend(
            [ours, extra]
                .into_iter()
                .flat_map(|fields| fields.as_object().unwrap().clone()),
        );
        let ran = self
            .p
            .feed(&format!("hook {}", self.name), payload.to_string())
            .ok();
        assert_eq!(ran.err, "");
        assert!(
            !self.p.exists(".git/checkpoint/hooks.log"),
            "{}",
            self.p.read(".git/checkpoint/hooks.log")
        );
        if ran.out.is_empty() {
            return ran.out;
        }
        assert_eq!(
            ran.json()["hookSpecificOutput"]["hookEventName"],
            payload["hook_event_name"]
        );
        ran.json()["hookSpecificOutput"]["additionalContext"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    fn write_transcript(&self, lines: usize) {
        let text = fixture_text(&format!("agents/{}/transcript.jsonl", self.name));
        self.p.write(
            self.p.root.join(self.name),
            text.split_inclusive('\n').take(lines).collect::<String>(),
        );
    }

    fn turn(&self, number: usize, files: &[&str]) {
        self.send(
            self.events[0],
            json!({"prompt": format!("prompt {number}")}),
        );
        for file in files {
            self.p.write(file, format!("{file}\n"));
            self.send(self.events[1], json!({}));
        }
        self.send(self.events[1], json!({}));
        self.write_transcript(self.turn_ends[number - 1]);
        self.send(self.events[2], json!({}));
    }
}

const COMMAND_HOOKS: [&str; 3] = ["claude-code", "codex", "gemini-cli"];

#[test]
fn turns_are_listed_undone_and_blamed_whole() {
    for name in COMMAND_HOOKS {
        let agent = Agent::new(&Project::new(), name);
        let p = &agent.p;
        agent.send("SessionStart.startup", json!({}));
        agent.turn(1, &["one"]);
        p.write("by-hand", "x\n");
        agent.turn(2, &["two", "three"]);
        let session = format!("{}-{}", name.split('-').next().unwrap(), &agent.id[..8]);
        assert_eq!(p.json("status")["session"], session);
        assert_eq!(
            column(&p.json("list"), "summary"),
            [
                "prompt 2",
                "Before: prompt 2",
                "prompt 1",
                "Before: prompt 1"
            ]
        );
        assert_eq!(
            column(&p.json("list --steps"), "kind"),
            ["turn", "tool", "tool", "prompt", "turn", "tool", "prompt"]
        );
        assert_eq!(p.ok("diff --name-status"), "A\tthree\nA\ttwo\n");
        assert_eq!(
            [
                &p.json("blame two")[0]["prompt"],
                &p.json("blame by-hand")[0]["origin"]
            ],
            ["prompt 2", "between_turns"]
        );
        let present = || {
            ["one", "by-hand", "two", "three"]
                .iter()
                .filter(|file| p.exists(file))
                .count()
        };
        for (line, files) in [
            ("undo", 2),
            ("redo --steps", 3),
            ("redo", 4),
            ("undo --steps", 3),
            ("undo", 2),
            ("undo", 1),
            ("undo", 0),
        ] {
            p.ok(line);
            assert_eq!(present(), files, "{name}: {line}");
        }
        has(&agent.send(agent.events[0], json!({})), "two (removed)");
        assert_eq!(agent.send(agent.events[0], json!({})), "");
    }
}

#[test]
fn the_briefing_follows_a_compaction_and_a_resume() {
    for name in COMMAND_HOOKS {
        let agent = Agent::new(&Project::new(), name);
        agent.turn(1, &["one"]);
        agent.p.ok("task write --task 'the one task'");
        let told = if name == "gemini-cli" {
            agent.send("PreCompress.auto", json!({}));
            assert_eq!(agent.p.json("show")["kind"], "task");
            agent.send("PreCompress.manual", json!({}));
            agent.write_transcript(usize::MAX);
            agent.send("BeforeAgent", json!({}))
        } else {
            agent.send("PreCompact.auto", json!({}));
            agent.send("PreCompact.auto", json!({}));
            assert_eq!(agent.p.json("context status")["phase"], "checkpointed");
            let told = agent.send("SessionStart.compact", json!({}));
            assert_eq!(agent.send("PostCompact.auto", json!({})), "");
            told
        };
        has(&told, "the one task");
        let status = agent.p.json("context status");
        assert_eq!(
            [&status["phase"], &status["generation"]],
            [&json!("recovered"), &json!(1)],
            "{name}"
        );
        let on_resume = [
            agent.send("SessionStart.resume", json!({})),
            agent.send(agent.events[0], json!({})),
        ];
        assert_eq!(
            on_resume.map(|told| told.contains("the one task")),
            [name != "gemini-cli", name == "gemini-cli"]
        );
    }
}

#[test]
fn two_agents_in_one_worktree_stay_apart() {
    let p = Project::new();
    let claude = Agent::new(&p, "claude-code");
    let codex = Agent::new(&p, "codex");
    let mut twin = Agent::new(&p, "codex");
    twin.id = format!("{}ffff", &twin.id[..32]);
    claude.turn(1, &["by-claude"]);
    codex.turn(1, &["by-codex"]);
    twin.send("UserPromptSubmit", json!({"transcript_path": null}));
    claude.turn(2, &["by-claude-again"]);
    assert_eq!(p.json("sessions").as_array().unwrap().len(), 3);
    p.ok(&format!("revert --session claude-{}", &claude.id[..8]));
    assert_eq!(p.git("status --porcelain"), "?? by-codex");
}

#[test]
fn subagents_samples_and_the_late_answer_are_captured() {
    let agent = Agent::new(&Project::new(), "claude-code");
    agent.send("UserPromptSubmit", json!({}));
    agent.write_transcript(44);
    agent.send("SubagentStop.compaction", json!({}));
    agent.send(
        "SubagentStop",
        json!({"agent_transcript_path": fixture("agents/claude-code/subagent-transcript.jsonl")}),
    );
    agent.send("UserPromptSubmit.task-notification", json!({}));
    agent.send(
        "Stop",
        json!({"last_assistant_message": "Finished one.txt.", "context_window": {"context_window_size": 1400}}),
    );
    assert_eq!(
        column(&agent.p.json("list --steps"), "kind"),
        ["pressure", "turn", "tool", "prompt"]
    );
    assert_eq!(
        agent.p.ok("show --conversation=subagent-aa738957f2b2b678f"),
        fixture_text("agents/claude-code/subagent-transcript.jsonl")
    );
    assert_eq!(agent.p.json("context status")["used_tokens"], 1300);
    for _ in 0..3 {
        agent.send("SessionEnd.other", json!({}));
    }
    assert_eq!(agent.p.json("show")["number"], 5);
}

#[test]
fn a_native_copy_has_a_new_id_the_new_path_and_no_authority() {
    for name in COMMAND_HOOKS {
        let agent = Agent::new(&Project::new(), name);
        agent.p.add_remote();
        agent.turn(1, &["one"]);
        agent.write_transcript(usize::MAX);
        agent.send(agent.events[2], json!({}));
        agent.p.ok("push");
        let other = agent.p.clone_as("other");
        let resumed = other.json("resume");
        let again = other.json("resume");
        let id = resumed["native_session_id"].as_str().unwrap();
        let path = resumed["transcript"].as_str().unwrap();
        assert!(
            resumed["command"].as_str().unwrap().ends_with(id)
                && path.starts_with(other.home.to_str().unwrap())
                && (again["transcript"] == path || !other.exists(path))
        );
        let copy = other.read(path);
        assert!(
            copy.contains("Please create one.txt")
                && copy.contains(id)
                && other.mode(path) == 0o600
        );
        for unwanted in [
            &agent.id,
            "systemPrompt",
            "base_instructions",
            "\"developer\"",
            "approval_policy",
            "sandbox_policy",
            "permissionMode",
        ] {
            assert!(!copy.contains(unwanted), "{name}: {unwanted}");
        }
        assert!(name == "gemini-cli" || !copy.contains("/home/dev/project"));
        let total = other.json("show")["total_usage"].clone();
        let continued = Agent {
            id: id.to_owned(),
            ..Agent::new(&other, name)
        };
        has(
            &continued.send(agent.events[0], json!({"transcript_path": path})),
            "Briefing from",
        );
        let newest = other.json("show");
        assert_eq!(
            [
                &newest["session"],
                &newest["total_usage"],
                &newest["conversations"]["main"]["turns"]
            ],
            [&resumed["session"], &total, &json!(3)]
        );
    }
}

#[test]
fn another_agent_takes_over_in_the_same_session_and_a_fork_inherits_the_task() {
    let p = Project::new();
    let claude = Agent::new(&p, "claude-code");
    let mut codex = Agent::new(&p, "codex");
    let mut fork = Agent::new(&p, "claude-code");
    claude.turn(1, &["one"]);
    claude.p.ok("task write --task inherited");
    let resumed = claude.p.json("resume --agent codex");
    codex.id = resumed["native_session_id"].as_str().unwrap().to_owned();
    codex.turn(1, &["two"]);
    assert_eq!(claude.p.json("show")["session"], resumed["session"]);
    fork.id = "f0f0f0f0-1".to_owned();
    fork.send("SessionStart.fork", json!({}));
    assert_eq!(
        p.session("claude-f0f0f0f0").json("task read")["task"],
        "inherited"
    );
}

#[test]
fn opencode_events_are_understood() {
    let p = Project::new().session("");
    let send = |event: &str, transcript: &Value| {
        let mut payload: Value = serde_json::from_str(&fixture_text(&format!(
            "agents/opencode/hooks/{event}.json"
        )))
        .unwrap();
        payload["transcript"] = transcript.clone();
        p.feed("hook opencode", payload.to_string()).ok().out
    };
    let export: Value = serde_json::from_str(&fixture_text("agents/opencode/export.json")).unwrap();
    for event in [
        "session.created",
        "chat.message",
        "tool.execute.before",
        "file.edited",
        "tool.execute.after",
    ] {
        p.write("one.txt", event);
        send(event, &Value::Null);
    }
    for event in [
        "session.idle",
        "experimental.session.compacting",
        "session.compacted",
    ] {
        send(event, &export);
    }
    assert_eq!(
        column(&p.json("list --steps"), "kind"),
        ["recovery", "pre_compact", "turn", "tool", "edit", "prompt"]
    );
    has(&send("chat.message", &export), "Briefing from");
    let copy = p.read(p.json("resume")["transcript"].as_str().unwrap());
    for old in [
        &export["info"]["id"],
        &export["messages"][0]["info"]["id"],
        &export["messages"][0]["parts"][0]["id"],
        &json!("permission"),
    ] {
        lacks(&copy, old.as_str().unwrap());
    }
}

#[test]
fn a_hook_always_exits_0_in_silence_and_status_shows_its_failure() {
    let p = Project::new().session("");
    let prompt = json!({"session_id": "1", "hook_event_name": "UserPromptSubmit", "prompt": "go", "transcript_path": p.root.join("bad")}).to_string();
    p.write("../bad", "not json\n");
    let cases = [
        (&p, "hook", ""),
        (&p, "hook nobody", "{}"),
        (&p, "hook codex", "{"),
        (&p, "hook --unknown codex", "{}"),
        (&p, "hook codex", "[]"),
        (&p.at("home"), "hook codex", &prompt),
        (&p, "hook codex --later-flag", &prompt),
    ];
    for (place, line, payload) in cases {
        let ran = place.feed(line, payload);
        assert_eq!(
            (ran.code, ran.out, ran.err),
            (0, String::new(), String::new()),
            "{line}"
        );
    }
    has(
        &p.ok("status"),
        "last failure just now (UserPromptSubmit): the conversation 'main' was not stored",
    );
    assert_eq!(
        p.ids("list"),
        ["codex-1@1"],
        "the files are saved all the same"
    );
    p.write(".git/checkpoint/hooks.log", "x".repeat(100_000))
        .feed("hook codex", "{");
    assert!(p.read(".git/checkpoint/hooks.log").len() < 1000);
}

#[test]
fn a_native_copy_is_told_of_an_undo_and_not_of_its_own_restore() {
    for (line, told) in [("undo", true), ("restore 3", false)] {
        let agent = Agent::new(&Project::new(), "claude-code");
        agent.turn(1, &["one"]);
        agent.turn(2, &["two"]);
        agent.p.ok(line);
        let resumed = agent.p.json("resume");
        let copy = Agent {
            id: resumed["native_session_id"].as_str().unwrap().to_owned(),
            ..agent
        };
        assert_eq!(
            copy.send(
                "UserPromptSubmit",
                json!({"transcript_path": resumed["transcript"]})
            )
            .contains("two (removed)"),
            told
        );
    }
}

#[test]
fn a_credential_across_the_200th_character_of_a_command_is_redacted_whole() {
    let token = fake_token();
    let token_start = &token[..12];
    for name in COMMAND_HOOKS {
        let agent = Agent::new(&Project::new(), name);
        let p = &agent.p;
        // The summary leaves out the project's path, so the end of this command is among its first 100 characters.
        let root = format!("{}/", p.dir.display());
        let paths = root.repeat(180 / root.len());
        let command = format!("{paths:x<180} {token}");
        // The name of a tool is shortened too, at 100 characters.
        let long_name = format!("{} {token}", "x".repeat(80));

        p.write("first", "1\n");
        let call = json!({"tool_name": "sh", "tool_input": {"command": command}});
        agent.send(agent.events[1], call);
        has(&column(&p.json("list --steps"), "summary")[0], "REDACTED");
        p.write("second", "2\n");
        agent.send(agent.events[1], json!({"tool_name": long_name}));

        assert_eq!(column(&p.json("list --steps"), "kind"), ["tool", "tool"]);
        assert!(!p.stores(token_start), "{name}");
    }
}
