//! Gemini CLI.

mod agent;
mod events;
mod paths;
mod projects;
mod reader;
mod writer;

pub use agent::GeminiCli;
