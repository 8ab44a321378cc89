//! An agent that enters another worktree, or writes to another repository.

use serde_json::json;

use crate::support::*;

/// The agent, started in the project, with its shell in `directory`.
fn agent_in(p: &Project, directory: &str) -> StandInAgent {
    StandInAgent(
        p.at(directory)
            .env("CLAUDE_PROJECT_DIR", p.dir.to_str().unwrap()),
    )
}

fn repository_at(p: &Project, directory: &str) -> Project {
    p.git(&format!("init -q {}", p.root.join(directory).display()));
    p.at(directory).with_first_commit()
}

fn write_with_tool(agent: &StandInAgent, p: &Project, text: &str) {
    let call = json!({"tool_name": "Write", "tool_input": {"file_path": p.dir.join("a.txt")}});
    agent.hook_with("PreToolUse", &call);
    p.write("a.txt", text);
    agent.hook_with("PostToolUse", &call);
}

#[test]
fn each_worktree_has_a_session_of_its_own_with_the_prompt_and_the_task() {
    for session in ["", "named"] {
        let p = Project::new().session(session);
        p.write("mine", "unsaved\n");
        let first = agent_in(&p, "project");
        let second = agent_in(&p, "second");
        let there = p.at("second").session("");
        first.prompt("work");
        p.ok("task write --task 'the task'");
        first.shell("echo here >src/b.txt");
        first.hook("PreToolUse");
        p.git("worktree add -q ../second");
        second.hook("PostToolUse");
        second.shell("echo there >a.txt");
        second.answer();

        assert_eq!(p.ok("diff --name-status"), "M\tsrc/b.txt\n");
        assert_eq!(there.ok("diff --name-status"), "M\ta.txt\n");
        assert_eq!(there.json("show")["summary"], "work");
        assert_eq!(there.json("show")["turn"], 1);
        assert_eq!(there.json("task read")["task"], "the task");
        has(&there.run("undo").ok().err, "project checkpoint undo");
        assert_eq!(there.git("status --porcelain"), "");

        p.git("worktree remove ../second");
        first.turn("back");
        assert_eq!(p.ok("diff --name-status"), "M\tsrc/b.txt\n");
        assert_eq!(p.json("sessions").as_array().unwrap().len(), 2);
        assert!(!p.exists(".git/checkpoint/hooks.log"));
    }
}

#[test]
fn a_write_to_another_repository_is_a_turn_there_without_the_conversation() {
    let p = Project::new().session("");
    p.write(".gitignore", "ignored/\n").commit();
    let others = ["project/ignored", "beside", "by-shell"].map(|name| repository_at(&p, name));
    let only_read = repository_at(&p, "only-read");
    let opted_out = repository_at(&p, "opted-out");
    opted_out.git("config checkpoint.enabled false");
    let agent = agent_in(&p, "project");
    agent.turn("private matter");

    agent.prompt("spread out");
    write_with_tool(&agent, &others[0], "agent\n");
    write_with_tool(&agent, &others[1], "agent\n");
    write_with_tool(&agent, &opted_out, "agent\n");
    agent.shell("cat ../only-read/a.txt; cd ../by-shell && echo agent >a.txt");
    agent.answer();

    has(
        &p.refused("undo --previous-turn"),
        "the agent's last change was in",
    );
    assert_eq!(p.read("src/b.txt"), "private matter");
    for other in &others {
        assert_eq!(
            column(&other.json("list"), "summary"),
            ["spread out", "Before: spread out"]
        );
        assert!(!other.stores("private matter"));
        other.ok("undo");
        assert_eq!(other.read("a.txt"), "a\n");
    }
    for untouched in [only_read, opted_out] {
        assert!(!untouched.exists(".git/checkpoint"));
    }
    p.ok("undo --previous-turn");
    assert_eq!(p.read("src/b.txt"), "b\n");
}

#[test]
fn a_nested_repository_that_the_checkpoints_have_already_is_not_recorded_twice() {
    let p = Project::new().session("");
    let nested = repository_at(&p, "project/nested");
    let agent = agent_in(&p, "project");
    agent.prompt("edit");
    write_with_tool(&agent, &nested, "agent\n");
    agent.answer();
    lacks(&nested.ok("list --steps"), "prompt");
    p.ok("undo");
    assert_eq!(nested.read("a.txt"), "a\n");
}

#[test]
fn an_agent_outside_any_repository_is_followed_into_one() {
    let p = Project::new().session("");
    let agent = StandInAgent(p.at(""));
    agent.prompt("edit");
    write_with_tool(&agent, &p, "agent\n");
    agent.answer();
    p.ok("undo");
    assert_eq!(p.read("a.txt"), "a\n");
}

#[test]
fn the_server_acts_where_the_agent_is_now() {
    for names_its_session in [true, false] {
        let p = Project::new().session("");
        let elsewhere = repository_at(&p, "elsewhere");
        p.git("worktree add -q ../second");
        agent_in(&p, "project").turn("first");
        let agent = agent_in(&p, "second");
        agent.turn("second");
        agent.prompt("take that back");
        agent.hook_with(
            "PreToolUse",
            &json!({"tool_name": "mcp__git-checkpoint__checkpoint_undo"}),
        );

        let mut server = p.env("GIT_DIR", elsewhere.dir.join(".git").to_str().unwrap());
        if names_its_session {
            server = server.env("CLAUDE_CODE_SESSION_ID", "aaaaaaaa-1");
        }
        let result = server.call_tool("checkpoint_undo", json!({}));
        assert_eq!(result["summary"], "Took back turn 2 (second)", "{result}");
        assert_eq!(
            [p.read("src/b.txt"), agent.0.read("src/b.txt")],
            ["first", "b\n"]
        );
        assert!(!elsewhere.exists(".git/checkpoint"));
    }
}
