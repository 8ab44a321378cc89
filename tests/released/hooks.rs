//! Hooks that the release installed keep working once this build has taken its place on `PATH`.

use serde_json::{Value, json};

use crate::release::released;
use crate::support::*;

struct Agent {
    name: &'static str,
    settings: &'static str,
    prompt_event: &'static str,
    tool_event: &'static str,
}

const COMMAND_HOOKS: [Agent; 3] = [
    Agent {
        name: "claude-code",
        settings: ".claude/settings.local.json",
        prompt_event: "UserPromptSubmit",
        tool_event: "PostToolUse.write",
    },
    Agent {
        name: "codex",
        settings: ".codex/hooks.json",
        prompt_event: "UserPromptSubmit",
        tool_event: "PostToolUse.write",
    },
    Agent {
        name: "gemini-cli",
        settings: ".gemini/settings.json",
        prompt_event: "BeforeAgent",
        tool_event: "AfterTool.write",
    },
];

/// Runs the command that the agent's settings name for a recorded payload, as the agent would.
fn fire(p: &Project, agent: &Agent, recording: &str) {
    let recorded = fixture_text(&format!("agents/{}/hooks/{recording}.json", agent.name));
    let mut payload: Value = serde_json::from_str(&recorded).unwrap();
    payload["cwd"] = json!(p.dir);
    payload["transcript_path"] = json!(p.root.join("transcript"));
    let event = payload["hook_event_name"].as_str().unwrap();
    let settings: Value = serde_json::from_str(&p.read(agent.settings)).unwrap();
    let command = settings["hooks"][event][0]["hooks"][0]["command"]
        .as_str()
        .unwrap();
    let input = payload.to_string();
    finish(p.command("sh").args(["-c", command]), input.as_bytes()).ok();
}

/// The release took the prompt and we took the tool call. Both must be in one session.
fn check_one_turn_was_recorded(ours: &Project) {
    assert!(
        !ours.exists(".git/checkpoint/hooks.log"),
        "{}",
        ours.read(".git/checkpoint/hooks.log")
    );
    let steps = ours.json("list --steps");
    assert_eq!(column(&steps, "kind"), ["tool", "prompt"]);
    assert_eq!(steps[0]["session"], steps[1]["session"]);
    ours.ok("doctor");
}

#[test]
fn its_hook_commands_run_this_build_and_continue_its_session() {
    for agent in &COMMAND_HOOKS {
        let ours = Project::new().session("");
        let old = released(&ours);
        old.ok(&format!("enable --agent {}", agent.name));
        fire(&old, agent, agent.prompt_event);
        ours.write("one.txt", "one\n");
        fire(&ours, agent, agent.tool_event);
        check_one_turn_was_recorded(&ours);
    }
}

/// Loads the installed plugin as opencode would, and passes it one recorded event. It needs Node.js.
fn fire_plugin(p: &Project, event: &str) {
    const DRIVER: &str = r#"
        import { GitCheckpoint } from "./plugin.mjs";
        const [event, recording] = process.argv.slice(2);
        const { input, output } = JSON.parse(recording);
        const session = {
            get: async ({ path }) => ({ data: { id: path.id } }),
            messages: async () => ({ data: [] }),
        };
        const hooks = await GitCheckpoint({ client: { session }, directory: process.cwd() });
        await hooks[event]({ ...input, sessionID: "ses_d54795f9dffeHc6hI5FdliM5D4" }, output);
    "#;
    p.write(
        "../plugin.mjs",
        p.read(".opencode/plugins/git-checkpoint.js"),
    )
    .write("../driver.mjs", DRIVER);
    let recording = fixture_text(&format!("agents/opencode/hooks/{event}.json"));
    finish(
        p.command("node").args(["../driver.mjs", event, &recording]),
        b"",
    )
    .ok();
}

#[test]
fn its_opencode_plugin_runs_this_build_and_continues_its_session() {
    let ours = Project::new().session("");
    let old = released(&ours);
    old.ok("enable --agent opencode");
    fire_plugin(&old, "chat.message");
    ours.write("one.txt", "one\n");
    fire_plugin(&ours, "tool.execute.after");
    check_one_turn_was_recorded(&ours);
}

#[test]
fn we_recognise_and_remove_what_it_installed() {
    let ours = Project::new();
    let before = ours.files();
    released(&ours)
        .ok("enable --agent claude-code --agent codex --agent gemini-cli --agent opencode");
    let status = ours.json("status");
    let installed = column(&status["hooks"], "installed");
    assert_eq!(installed.iter().filter(|is| *is == "true").count(), 4);
    ours.ok("disable");
    assert_eq!(ours.files(), before);
}
