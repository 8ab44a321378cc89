//! With the user's hooks: a subdirectory, a `PATH` that lacks the program, both levels at once, the skill and MCP.

use crate::agent::{Agent, CLAUDE_CODE, COPILOT_CLI, OnPath};
use crate::support::*;

pub fn check(agent: &Agent) {
    let p = Project::new().session("");
    agent.enable(&p, "--global");
    let kinds = || {
        let mut kinds = column(&p.json("list --steps"), "kind");
        kinds.retain(|kind| kind != "session_end");
        kinds
    };

    let requests = agent.ask_with(
        &p.at("project/src"),
        "Please create one.txt",
        None,
        OnPath::No,
    );
    assert_eq!(kinds(), ["turn", "tool", "prompt"]);
    // Codex lists only the files of its skills.
    let signs = [
        "Take back your last change with git-checkpoint",
        "checkpoint/SKILL.md",
    ];
    assert!(
        signs.iter().any(|sign| requests.concat().contains(sign)),
        "the skill is not offered"
    );
    assert_eq!(p.git("status --porcelain --ignored"), "?? src/one.txt");

    agent.enable(&p, "");
    if agent.name == COPILOT_CLI.name {
        CLAUDE_CODE.enable(&p, "");
    }
    agent.ask(&p, "Please create two.txt", None);
    assert_eq!(kinds(), ["turn", "tool", "prompt"].repeat(2));
    assert_eq!(p.json("sessions").as_array().unwrap().len(), 2);

    let native_id = p.json("show")["conversations"]["main"]["native_session_id"].clone();
    p.ok("disable");
    let prompt = format!("Please call {}checkpoint_undo {{}}", agent.tool_prefix);
    let requests = agent.ask_with(&p, &prompt, Some(&native_id), OnPath::No);
    has(
        &requests.concat(),
        "Took back turn 1 (Please create two.txt)",
    );
    assert!(p.exists("src/one.txt") && !p.exists("two.txt"));
    p.ok("doctor");
}

#[test]
fn hooks_that_claude_code_has_deleted_are_put_back() {
    let p = Project::new().session("");
    CLAUDE_CODE.enable(&p, "");
    CLAUDE_CODE.ask(
        &p,
        r#"Please call Bash {"command": "git clean -fdx"}"#,
        None,
    );
    has(&p.read(".claude/settings.local.json"), "hook claude-code");
    p.ok("doctor");
}

#[test]
fn a_turn_whose_hooks_codex_skips_is_noticed() {
    let p = Project::new().session("");
    let codex = &crate::agent::CODEX;
    codex.enable(&p, "--global");
    codex.run(
        &p,
        codex
            .rig(&p, "Please create one.txt", OnPath::Yes)
            .arg("--trust"),
    );
    let doctor = p.run("doctor");
    assert_eq!(doctor.code, 1);
    has(&doctor.out, "review the hooks");
}
