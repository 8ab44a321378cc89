//! Codex.

mod agent;
mod events;
mod forks;
mod reader;
mod settings;
mod writer;

pub use agent::Codex;
