//! `enable --global`, and the hooks that it installs, run as an agent runs them.

use serde_json::{Value, json};

use crate::support::*;

const AGENTS: [&str; 9] = [
    "claude-code",
    "codex",
    "gemini-cli",
    "opencode",
    "copilot-cli",
    "pi",
    "qwen-code",
    "kilo",
    "cursor",
];

fn all_agents() -> String {
    AGENTS.map(|name| format!("--agent {name}")).join(" ")
}

/// Runs the command that the settings `file` has for an event of Claude Code.
fn fire(p: &Project, file: &str, event: &str) -> Ran {
    let settings: Value = serde_json::from_str(&p.read(p.root.join(file))).unwrap();
    let command = settings["hooks"][event][0]["hooks"][0]["command"]
        .as_str()
        .unwrap();
    let payload = StandInAgent(p.clone()).payload(event, "go");
    finish(
        p.command("/bin/sh").args(["-c", command]),
        payload.as_bytes(),
    )
    .ok()
}

const USERS: &str = "home/.claude/settings.json";
const PROJECTS: &str = "project/.claude/settings.local.json";

fn kinds(p: &Project) -> Vec<String> {
    column(&p.json("list --steps"), "kind")
}

#[test]
fn disable_removes_exactly_what_enable_has_put_into_the_users_settings() {
    let p = Project::outside();
    let home = p.at("home");
    home.write(
        ".claude/settings.json",
        "{\n  // mine\n  \"model\": \"x\"\n}\n",
    )
    .write(".claude.json", "{}")
    .write(".codex/config.toml", "model = 'x'\n")
    .write(
        ".cursor/hooks.json",
        "{\"version\": 1, \"hooks\": {\"stop\": [{\"command\": \"mine\"}]}}",
    )
    .write(".config/opencode/opencode.jsonc", "{\n  \"a\": 1\n}\n");
    let snapshot = || (home.files(), home.sh("find . | sort"));
    let before = snapshot();

    let enable = format!("enable --global {}", all_agents());
    has(&p.ok(&format!("{enable} --dry-run")), "Would enable pi in ");
    assert_eq!(snapshot(), before);
    p.ok(&enable);
    let enabled = snapshot();
    assert_eq!(
        p.ok(&enable).matches("is enabled already").count(),
        AGENTS.len()
    );
    assert_eq!(home.mode(".gemini/settings.json"), 0o600);
    has(
        &home.read(".config/opencode/opencode.jsonc"),
        "bin/git-checkpoint",
    );

    has(&p.ok("disable --global --dry-run"), "Would disable kilo");
    assert_eq!(snapshot().1, enabled.1);
    p.ok("disable --global --agent codex");
    assert!(
        home.exists(".agents/skills/checkpoint/SKILL.md"),
        "others still use it"
    );
    p.ok("disable --global");
    assert_eq!(snapshot(), before);
}

#[test]
fn the_users_hooks_work_in_any_worktree_and_subdirectory_with_no_help_from_path() {
    let p = Project::new().session("");
    p.ok("enable --global --agent claude-code --no-mcp");
    assert!(!p.at("home").exists(".claude.json"));
    p.git("worktree add -q ../second");
    let gits_directory = p.sh("dirname $(command -v git)");
    for place in ["project/src", "second"] {
        let there = p.at(place);
        let stripped = there.env("PATH", gits_directory.trim());
        fire(&stripped, USERS, "UserPromptSubmit");
        assert_eq!(there.json("show")["kind"], "prompt", "{place}");
        assert_eq!(there.json("status")["hooks"][0]["global"], true);
        there.ok("doctor");
    }
    assert_eq!(p.git("status --porcelain --ignored"), "");
    has(&p.ok("disable"), "git config checkpoint.enabled false");
}

#[test]
fn a_hook_leaves_no_trace_where_it_is_not_wanted() {
    let p = Project::new().session("");
    p.ok("enable --global --agent claude-code");
    p.git("config checkpoint.enabled false");
    p.git("init -q ../home");
    p.git("init -q --bare ../bare");
    p.write("../home/notes/a", "").write("../plain/a", "");
    let listing = || p.at("").sh("find . | sort");
    let before = listing();
    for place in ["project", "home", "home/notes", "plain", "bare"] {
        let ran = fire(&p.at(place), USERS, "UserPromptSubmit");
        assert_eq!(ran.out + &ran.err, "", "{place}");
    }
    assert_eq!(listing(), before);
    assert!(p.ok("status").starts_with("Checkpoints are switched off"));
    has(&p.at("home").ok("status"), "rooted at your home directory");
    has(
        &p.at("home").refused("enable --agent codex"),
        "home directory",
    );
}

#[test]
fn hooks_at_both_levels_record_once_and_either_serves_alone() {
    let p = Project::new().session("");
    p.ok("enable --global --agent claude-code");
    p.ok("enable --agent claude-code");
    let mut expected = Vec::new();
    for files in [
        &[USERS, PROJECTS][..],
        &[PROJECTS, USERS],
        &[PROJECTS],
        &[USERS],
    ] {
        for event in [
            "UserPromptSubmit",
            "PreToolUse",
            "PostToolUse",
            "PreToolUse",
            "PostToolUse",
            "Stop",
        ] {
            if event == "PostToolUse" {
                p.sh("echo more >>a.txt");
            }
            for file in files {
                fire(&p, file, event);
            }
        }
        expected.extend(["turn", "tool", "tool", "prompt"]);
        assert_eq!(kinds(&p), expected, "{files:?}");
    }
}

#[test]
fn when_the_program_is_gone_the_hooks_succeed_and_the_user_is_told_at_the_start() {
    let p = Project::new().session("");
    p.ok("enable --global --agent claude-code");
    p.remove("../bin/git-checkpoint");
    let p = p.env("PATH", "/nowhere");
    assert_eq!(fire(&p, USERS, "PreToolUse").out, "");
    let shown = fire(&p, USERS, "SessionStart").json();
    has(shown["systemMessage"].as_str().unwrap(), "not being saved");
}

#[test]
fn enable_follows_a_program_that_has_moved() {
    let p = Project::new();
    let enable = "enable --global --agent claude-code --agent codex --agent pi";
    p.ok(enable);
    let old = p.root.join("bin/git-checkpoint");
    p.with_binary(BINARY.as_ref()).ok(enable);
    let settings = p
        .at("home")
        .sh("cat .claude.json .claude/*.json .codex/*.* .pi/agent/*.json .pi/agent/*/*.js");
    lacks(&settings, old.to_str().unwrap());
    assert_eq!(settings.matches("/git-checkpoint hook codex").count(), 8);
}

#[test]
fn a_tracked_file_changes_only_when_that_is_asked_for() {
    let p = Project::new();
    p.write(".mcp.json", "{}\n").write("shared.json", "{}\n");
    p.sh("mkdir .gemini && ln -s ../shared.json .gemini/settings.json && git add .mcp.json shared.json && git commit -qm settings");
    let untouched = || p.git("status --porcelain --untracked-files=no").is_empty();

    has(&p.ok("enable --agent claude-code"), "Left .mcp.json alone");
    has(&p.refused("enable --agent gemini-cli"), "--tracked");
    assert!(untouched());
    has(
        &p.run("doctor").out,
        "the turns of gemini-cli are not being saved",
    );

    p.ok("enable --agent gemini-cli --tracked");
    assert!(!untouched());
    lacks(&p.read("shared.json"), p.root.to_str().unwrap());
    p.ok("doctor");
}

#[test]
fn what_is_the_users_stays_theirs() {
    let p = Project::new();
    let skill = ".claude/skills/checkpoint/SKILL.md";
    p.write(skill, "mine, about git-checkpoint\n");
    has(
        &p.ok("enable --agent claude-code"),
        "another skill has that name",
    );
    let mut servers: Value = serde_json::from_str(&p.read(".mcp.json")).unwrap();
    servers["mcpServers"]["team"] = json!({"command": "team"});
    p.write(".mcp.json", servers.to_string());
    p.ok("disable");
    assert_eq!(
        p.git("status --porcelain -uall"),
        format!("?? {skill}\n?? .mcp.json")
    );
    assert_eq!(p.read(skill), "mine, about git-checkpoint\n");
}

#[test]
fn disabling_one_worktree_leaves_the_files_of_another_hidden() {
    let p = Project::new();
    p.git("worktree add -q ../second");
    let second = p.at("second");
    p.ok("enable --agent codex");
    second.ok("enable --agent codex");
    second.ok("disable");
    assert_eq!(p.git("status --porcelain"), "");
    second.ok("doctor");
    p.ok("disable");
    assert_eq!(p.read(".git/info/exclude"), "");
}

#[test]
fn disable_names_only_the_agents_that_were_enabled() {
    let p = Project::new();
    p.ok("enable --global --agent gemini-cli");
    assert_eq!(
        column(&p.json("disable --global")["agents"], "agent"),
        ["gemini-cli"]
    );
}
