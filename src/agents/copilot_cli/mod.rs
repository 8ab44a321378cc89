//! GitHub Copilot CLI.

mod agent;
mod carried;
mod events;
mod reader;
mod writer;

pub use agent::CopilotCli;
