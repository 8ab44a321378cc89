//! An agent loop that checkpoints each step, and takes a step back when its check fails.
//!
//! Run it in a scratch repository: `cargo run --example agent_loop -- DIRECTORY`.

use std::error::Error;
use std::path::PathBuf;

use git_checkpoint::{Checkpoints, Create, Restore};
use serde_json::{Value, json};

fn main() -> Result<(), Box<dyn Error>> {
    let directory = PathBuf::from(
        std::env::args_os()
            .nth(1)
            .ok_or("name a scratch repository")?,
    );
    let checkpoints = Checkpoints::open(&directory)?.session("rust-example");
    checkpoints.write_task(r#"{"task": "Find the answer"}"#)?;

    let mut messages: Vec<Value> = Vec::new();
    // These stand for what a model would propose.
    for attempt in ["41", "42"] {
        messages.push(json!({"role": "user", "content": "Write the answer to answer.txt"}));
        checkpoints.create(Create::new().conversation(serde_json::to_vec(&messages)?))?;
        let before = checkpoints.show("last")?.checkpoint;

        std::fs::write(directory.join("answer.txt"), attempt)?;
        messages.push(json!({"role": "assistant", "content": format!("I wrote {attempt}.")}));
        let step = Create::new()
            .conversation(serde_json::to_vec(&messages)?)
            .tool("write")
            .usage("output", 5);
        checkpoints.create(step)?;

        if attempt != "42" {
            checkpoints.restore(&before.id, Restore::new())?;
            messages = serde_json::from_slice(&checkpoints.conversation("last")?)?;
            messages.pop();
            checkpoints
                .update_task(&json!({"decisions": [format!("{attempt} is wrong")]}).to_string())?;
        }
    }
    print!("{}", checkpoints.brief()?);
    Ok(())
}
