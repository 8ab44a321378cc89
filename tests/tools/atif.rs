//! The makers' validator of ATIF. `ATIF_PYTHON` names a Python that has the package `harbor`.

use serde_json::json;

use crate::support::*;

fn validate(p: &Project, file: &str) -> Ran {
    let python = std::env::var("ATIF_PYTHON").unwrap_or_else(|_| "python3".to_owned());
    let arguments = ["-m", "harbor.utils.trajectory_validator", file];
    finish(p.command(python).args(arguments), b"")
}

#[test]
fn the_validator_accepts_the_export_of_every_recorded_conversation() {
    let p = Project::new();
    let conversations = p.sh(&format!(
        "cd '{}' && ls agents/*/transcript*.jsonl agents/*/export.json conversations/* shapes/*",
        fixture("").display()
    ));
    for (number, name) in conversations.lines().enumerate() {
        if name == "shapes/not-a-conversation.json" {
            continue;
        }
        let p = p.session(&format!("s{number}"));
        p.save(fixture_text(name));
        p.ok("task write --task 'add a retry'");
        p.ok("export --format atif -o ../trajectory.json");
        let ran = validate(&p, "../trajectory.json");
        assert_eq!(ran.code, 0, "{name}: {}{}", ran.out, ran.err);
    }

    let with_gap = p
        .read("../trajectory.json")
        .replace("\"step_id\": 1,", "\"step_id\": 9,");
    p.write("../trajectory.json", with_gap);
    has(&validate(&p, "../trajectory.json").err, "step_id");
}

#[test]
fn the_validator_accepts_the_sample_that_the_reader_is_tested_on() {
    let sample = fixture("conversations/trajectory.json");
    validate(&Project::outside(), sample.to_str().unwrap()).ok();
}

#[test]
fn the_validator_accepts_a_subagents_trajectory() {
    let p = Project::new().session("");
    let agent = StandInAgent(p.clone());
    agent.prompt("delegate");
    let transcript = fixture("agents/claude-code/subagent-transcript.jsonl");
    let subagent =
        json!({"agent_id": "a1", "agent_type": "helper", "agent_transcript_path": transcript});
    agent.hook_with("SubagentStop", &subagent);
    agent.answer();
    p.ok("export --format atif -o ../trajectory.json");
    has(&p.read("../trajectory.json"), "subagent_trajectories");
    validate(&p, "../trajectory.json").ok();
}
