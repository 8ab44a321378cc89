//! The hooks before and after a tool, which tell the agent's changes from the user's.

use std::fs::File;

use serde_json::{Value, json};

use crate::support::*;

const SESSION: &str = "claude-aaaaaaaa";

/// An agent that is in its first turn, and has run one tool that changed nothing.
fn at_work() -> StandInAgent {
    let agent = StandInAgent(Project::new().session(""));
    agent.prompt("one");
    agent.shell("true");
    agent
}

fn bash(id: &str) -> Value {
    json!({"tool_use_id": id})
}

fn write(file: &str) -> Value {
    json!({"tool_use_id": file, "tool_name": "Write", "tool_input": {"file_path": file}})
}

/// Each checkpoint after the first, oldest first, as its kind, its author and the paths that it changed.
fn steps(p: &Project) -> Vec<String> {
    let mut steps = Vec::new();
    for row in p.json("list --steps").as_array().unwrap() {
        if row["number"] == 1 {
            continue;
        }
        let commit = row["commit"].as_str().unwrap();
        let message = p.git(&format!("log -1 --format=%B {commit}"));
        let author = message.lines().find_map(|line| line.split_once("-By: "));
        let author = author.map_or("-", |(_, name)| name);
        let paths = p.git(&format!("diff --name-only {commit}^ {commit}"));
        let kind = row["kind"].as_str().unwrap();
        let step = format!("{kind} {author} {}", paths.replace('\n', " "));
        steps.insert(0, step.trim().to_owned());
    }
    steps
}

#[test]
fn edits_between_tools_are_saved_as_the_users_by_every_agent() {
    let agents = [
        (
            "claude-code",
            [
                "UserPromptSubmit",
                "PreToolUse.write",
                "PostToolUse.write",
                "Stop",
            ],
        ),
        (
            "codex",
            [
                "UserPromptSubmit",
                "PreToolUse.write",
                "PostToolUse.write",
                "Stop",
            ],
        ),
        (
            "gemini-cli",
            [
                "BeforeAgent",
                "BeforeTool.write",
                "AfterTool.write",
                "AfterAgent",
            ],
        ),
        (
            "opencode",
            [
                "chat.message",
                "tool.execute.before",
                "tool.execute.after",
                "session.idle",
            ],
        ),
    ];
    for (name, [prompt, before, after, end]) in agents {
        let p = Project::new().session("");
        let send = |event: &str| {
            let text = fixture_text(&format!("agents/{name}/hooks/{event}.json"));
            let text = text.replace("/home/dev/project", p.dir.to_str().unwrap());
            let mut payload: Value = serde_json::from_str(&text).unwrap();
            payload["cwd"] = json!(p.dir);
            payload["transcript_path"] = Value::Null;
            p.feed(&format!("hook {name}"), payload.to_string()).ok()
        };
        send(prompt);
        p.write("early", "mine");
        let ran = send(before);
        assert_eq!([ran.out, ran.err], ["", ""]);
        p.write("one.txt", "its").write("during", "mine");
        send(after);
        let session = p.json("status")["session"].clone();
        let note = p.note(session.as_str().unwrap());
        assert_eq!(note["own"]["edited_by_user"], json!(["during"]), "{name}");
        p.write("late", "mine");
        send(end);
        let expected = [
            "edit user early",
            "tool agent during one.txt",
            "edit user late",
            "turn agent",
        ];
        assert_eq!(steps(&p), expected, "{name}");
    }
}

#[test]
fn without_the_hook_before_a_tool_no_author_is_recorded() {
    let agent = StandInAgent(Project::new().session(""));
    agent.prompt("one");
    agent.0.write("a", "");
    agent.hook_with("PostToolUse", &write("other"));
    agent.0.write("b", "");
    agent.answer();
    assert_eq!(steps(&agent.0), ["tool - a", "turn - b"]);
}

#[test]
fn a_tool_that_starts_beside_another_does_not_give_its_work_to_the_user() {
    let agent = at_work();
    agent.hook_with("PreToolUse", &bash("slow"));
    agent.0.write("a", "");
    agent.hook_with("PreToolUse", &write("b"));
    agent.0.write("b", "").write("c", "");
    agent.hook_with("PostToolUse", &write("b"));
    assert_eq!(agent.0.note(SESSION)["own"]["edited_by_user"], Value::Null);
    agent.hook_with("PostToolUse", &bash("slow"));
    agent.0.write("d", "");
    agent.shell("true");
    assert_eq!(
        steps(&agent.0),
        ["tool agent a", "tool agent b c", "edit user d"]
    );
}

#[test]
fn a_subagents_tool_outlives_the_answer_and_a_denied_one_does_not() {
    let agent = at_work();
    let in_subagent = json!({"tool_use_id": "sub", "agent_id": "s", "agent_type": "t"});
    agent.hook_with("PreToolUse", &bash("denied"));
    agent.hook_with("PreToolUse", &in_subagent);
    agent.answer();
    agent.0.write("a", "");
    agent.hook_with("SubagentStop", &in_subagent);
    agent.0.write("b", "");
    agent.prompt("two");
    assert_eq!(
        steps(&agent.0),
        ["turn agent", "turn agent a", "prompt user b"]
    );
}

#[test]
fn an_edit_while_a_tool_reads_or_is_denied_another_file_is_the_users() {
    let agent = at_work();
    let read = json!({"tool_name": "Read"});
    agent.hook_with("PreToolUse", &read);
    agent.0.write("a", "");
    agent.hook_with("PostToolUse", &read);
    agent.hook_with("PreToolUse", &write("denied"));
    agent.0.write("b", "");
    agent.prompt("two");
    assert_eq!(steps(&agent.0), ["edit user a", "prompt user b"]);
}

#[test]
fn a_file_that_is_written_through_a_link_is_the_agents() {
    let agent = at_work();
    agent.shell("echo old >target; ln -s target link");
    agent.hook_with("PreToolUse", &write("link"));
    agent.0.write("target", "new");
    agent.hook_with("PostToolUse", &write("link"));
    assert_eq!(steps(&agent.0)[1], "tool agent target");
}

#[test]
fn an_interrupted_tool_is_a_step_of_the_turn_that_it_was_in() {
    let agent = at_work();
    agent.hook_with("PreToolUse", &bash("interrupted"));
    agent.0.write("a", "");
    agent.prompt("two");
    agent.0.write("b", "");
    agent.shell("true");
    assert_eq!(
        steps(&agent.0),
        ["tool agent a", "prompt user", "edit user b"]
    );
    has(
        &agent.0.git(&format!("log -1 checkpoints/{SESSION}~2")),
        "-Turn: 1\n",
    );
}

#[test]
fn what_changes_after_an_interrupted_tool_was_undone_is_the_users() {
    let agent = at_work();
    agent.hook_with("PreToolUse", &bash("interrupted"));
    agent.0.write("a", "");
    agent.0.ok("undo");
    agent.0.write("b", "");
    agent.prompt("two");
    assert_eq!(steps(&agent.0).last().unwrap(), "prompt user b");
}

#[test]
fn a_checkpoint_in_the_middle_of_a_tool_is_the_agents_and_in_its_turn() {
    let agent = at_work();
    agent.hook_with("PreToolUse", &bash("slow"));
    agent.0.write("a", "").ok("create");
    agent.hook_with("PostToolUse", &bash("slow"));
    has(
        &agent.0.git(&format!("log -1 checkpoints/{SESSION}")),
        "-Turn: 1",
    );
    agent.0.write("b", "").ok("create");
    assert_eq!(steps(&agent.0), ["manual agent a", "manual - b"]);
}

#[test]
fn hooks_that_give_up_on_a_lock_still_tell_whose_a_change_is() {
    let agent = at_work();
    let lock = File::open(agent.0.dir.join(".git/checkpoint/lock")).unwrap();
    lock.lock().unwrap();
    agent.0.write("mine", "");
    assert_eq!(agent.hook_with("PreToolUse", &bash("held up")), "");
    agent.0.write("its", "");
    agent.hook_with("PostToolUse", &bash("held up"));
    drop(lock);
    agent.shell("true");
    agent.0.write("later", "");
    agent.shell("true");
    assert_eq!(
        steps(&agent.0),
        ["edit user mine", "tool agent its", "edit user later"]
    );
}

#[test]
fn two_agents_whose_tools_overlap_each_name_the_other() {
    let agent = at_work();
    let p = &agent.0;
    let codex = |event: &str| {
        let payload =
            json!({"session_id": "bbbbbbbb", "hook_event_name": event, "tool_name": "Bash"});
        p.feed("hook codex", payload.to_string()).ok();
    };
    agent.hook_with("PreToolUse", &bash("slow"));
    codex("PreToolUse");
    p.write("a", "");
    codex("PostToolUse");
    agent.hook_with("PostToolUse", &bash("slow"));
    let overlaps = |session: &str| p.note(session)["own"]["overlaps"].clone();
    assert_eq!(
        overlaps(SESSION),
        json!([{"agent": "codex", "session": "codex-bbbbbbbb"}])
    );
    assert_eq!(
        overlaps("codex-bbbbbbbb"),
        json!([{"agent": "claude-code", "session": SESSION}])
    );

    agent.shell("touch b");
    assert_eq!(overlaps(SESSION), Value::Null);
    codex("PreToolUse");
    assert_eq!(
        p.json("show")["summary"],
        format!("Edits by you or by {SESSION}")
    );
}

#[test]
fn run_gives_the_command_what_changes_while_it_runs() {
    let p = Project::new();
    p.ok("create");
    p.write("mine", "").ok("run -- touch its");
    assert_eq!(steps(&p), ["auto user mine", "auto agent its"]);
}

#[test]
fn hooks_without_the_one_before_a_tool_work_and_enable_only_adds_it() {
    let p = Project::new();
    let path = ".codex/hooks.json";
    p.ok("enable --agent codex");
    assert_eq!(p.json("status")["hooks"][0]["outdated"], false);
    let mut settings: Value = serde_json::from_str(&p.read(path)).unwrap();
    settings["hooks"]
        .as_object_mut()
        .unwrap()
        .shift_remove("PreToolUse")
        .unwrap();
    let old = serde_json::to_string_pretty(&settings).unwrap();
    p.write(path, &old);

    assert_eq!(p.json("status")["hooks"][0]["installed"], true);
    has(
        &p.ok("status"),
        "'git checkpoint enable --agent codex' again",
    );
    has(&p.ok("doctor"), "no hook before each tool");
    p.ok("enable --agent codex");
    let new = p.read(path);
    assert!(
        new.starts_with(old.trim_end_matches(['}', ' ', '\n'])),
        "{new}"
    );
    has(&new, "PreToolUse");
    lacks(&p.ok("status"), "again");
    p.ok("disable");
    assert!(!p.exists(path));
}
