//! Gemini CLI.

mod agent;
mod carried;
mod events;
mod paths;
mod projects;
mod reader;
mod writer;

pub use agent::GeminiCli;
