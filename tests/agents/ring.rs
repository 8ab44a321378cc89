//! One task, passed round all the agents and back to the first.

use crate::agent::*;
use crate::support::*;

#[test]
fn the_last_agents_model_receives_every_earlier_prompt() {
    let ring = [
        &CLAUDE_CODE,
        &CODEX,
        &GEMINI_CLI,
        &OPENCODE,
        &COPILOT_CLI,
        &PI,
        &QWEN_CODE,
        &KILO,
        &CLAUDE_CODE,
    ];
    let p = Project::new().session("");
    let mut prompts: Vec<String> = Vec::new();
    for (place, agent) in ring.into_iter().enumerate() {
        println!("now in {}", agent.name);
        agent.enable(&p, "--global");
        let mut native_id = None;
        if place > 0 {
            native_id = Some(agent.resume(&p, &format!("--agent {}", agent.name)));
        }
        let prompt = format!("Please create file{place}.txt");
        let requests = agent.ask(&p, &prompt, native_id.as_ref()).concat();
        for earlier in &prompts {
            has(&requests, earlier);
        }
        prompts.push(prompt);
        assert_eq!(column(&p.json("history"), "prompt"), prompts);
        assert!(p.exists(&format!("file{place}.txt")));
    }
    assert_eq!(p.json("sessions").as_array().unwrap().len(), 1);
}
