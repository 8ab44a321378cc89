//! GitHub Copilot CLI.

mod agent;
mod events;
mod reader;
mod writer;

pub use agent::CopilotCli;
