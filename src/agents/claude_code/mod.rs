//! Claude Code.

mod agent;
mod carried;
mod events;
mod queue;
mod reader;
mod writer;

pub use agent::ClaudeCode;
