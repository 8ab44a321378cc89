//! Claude Code.

mod agent;
mod events;
mod queue;
mod reader;
mod writer;

pub use agent::ClaudeCode;
