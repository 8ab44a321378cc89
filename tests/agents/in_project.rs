//! With the project's own hooks: capture, undo, a resume in another clone, and the briefing after a compaction.

use serde_json::Value;

use crate::agent::{Agent, COPILOT_CLI};
use crate::support::*;

/// A clone with a new home directory, in which the agent has a session to continue.
struct TakenUp {
    clone: Project,
    native_id: Value,
}

fn take_up(agent: &Agent, p: &Project, name: &str, id: &str) -> TakenUp {
    p.ok("push");
    let clone = p.clone_as(name);
    agent.enable(&clone, "");
    let native_id = agent.resume(&clone, &format!("origin/{id}"));
    TakenUp { clone, native_id }
}

pub fn check(agent: &Agent) {
    let p = Project::new().session("");
    p.add_remote();
    agent.enable(&p, "");

    agent.ask(&p, "Please create one.txt", None);
    let first = p.json("show");
    // A step has an author only if the hook before the tool has run, and has been matched with the one after it.
    let session = first["session"].as_str().unwrap();
    let messages = p.git(&format!("log --format=%B checkpoints/{session}"));
    assert_eq!(messages.matches("-By: agent").count(), 2, "{messages}");
    let native_id = &first["conversations"]["main"]["native_session_id"];
    agent.ask(&p, "Please create two.txt", Some(native_id));
    let history = p.json("history");
    assert_eq!(
        column(&history, "prompt"),
        ["Please create one.txt", "Please create two.txt"]
    );
    assert_eq!(
        column(&history, "answer"),
        ["Finished one.txt.", "Finished two.txt."]
    );
    assert_eq!(p.json("show @t2")["id"], history[1]["checkpoint"]);
    assert_eq!(p.json("show @t2^")["turn"], 2);
    assert_eq!(p.git("status --porcelain"), "?? one.txt\n?? two.txt");
    p.ok("doctor");
    p.ok("undo");
    assert_eq!(p.git("status --porcelain"), "?? one.txt");

    let other = take_up(
        agent,
        &p,
        "other",
        history[0]["checkpoint"].as_str().unwrap(),
    );
    let requests = agent
        .ask(
            &other.clone,
            "Please create three.txt",
            Some(&other.native_id),
        )
        .concat();
    has(&requests, "Please create one.txt");
    has(&requests, "Finished one.txt.");
    has(&requests, "Briefing from checkpoint");
    lacks(&requests, "two.txt");
    lacks(&requests, p.dir.to_str().unwrap());
    assert_eq!(
        other.clone.git("status --porcelain"),
        "?? one.txt\n?? three.txt"
    );
    assert_eq!(other.clone.json("show")["session"], session);
    let prompts = column(&other.clone.json("history"), "prompt");
    assert_eq!(
        prompts,
        ["Please create one.txt", "Please create three.txt"]
    );

    check_compaction(agent, &other);
    let third = take_up(agent, &other.clone, "third", session);
    let requests = agent.ask(
        &third.clone,
        "Please create five.txt",
        Some(&third.native_id),
    );
    has(&requests.concat(), "MOCK-SUMMARY");
    assert!(third.clone.exists("four.txt") && third.clone.exists("five.txt"));
}

fn check_compaction(agent: &Agent, taken_up: &TakenUp) {
    let p = &taken_up.clone;
    let id = Some(&taken_up.native_id);
    p.ok("task write --task 'Paint the lighthouse'");
    let prompt = format!("Please create four.txt tokens={}", agent.tokens_to_compact);
    let mut requests = agent.ask(p, &prompt, id);
    // It compacts in the background and calls no hook after that, so the briefing comes with its next hook.
    if agent.name == COPILOT_CLI.name {
        requests = agent.ask(p, "Please create later.txt", id);
    }
    let steps = p.json("list --steps");
    let kinds = column(&steps, "kind");
    let before = kinds.iter().rposition(|kind| kind == "pre_compact");
    let before = before.expect("no checkpoint before the compaction");
    // Gemini CLI has its summary checked in a second request, which is not streamed.
    requests.retain(|request| !request.contains(":generateContent"));
    let next = requests
        .iter()
        .find(|request| request.contains("MOCK-SUMMARY"));
    let next = next.expect("nothing was compacted");
    has(next, "Paint the lighthouse");
    let is_fresh = |id: &String| next.contains(&format!("Briefing from checkpoint {id} "));
    assert!(
        column(&steps, "id")[..=before].iter().any(is_fresh),
        "the briefing is not the compaction's own"
    );
}
