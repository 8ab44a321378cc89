//! Inputs for the tests: fixtures, conversations and credentials.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures")
        .join(name)
}

pub fn fixture_text(name: &str) -> String {
    fs::read_to_string(fixture(name)).unwrap()
}

/// Built here, so that no credential is in the source.
pub fn fake_token() -> String {
    format!("{}_{}", "ghp", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6")
}

/// A list of messages with a prompt and an answer for each turn.
pub fn chat(prompts: &[&str]) -> String {
    let turn = |prompt: &&str| {
        format!(
            "{}\n{}\n",
            json!({"role": "user", "content": prompt}),
            json!({"role": "assistant", "content": format!("Done: {prompt}")})
        )
    };
    prompts.iter().map(turn).collect()
}
