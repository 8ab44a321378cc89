//! Codex.

mod agent;
mod carried;
mod events;
mod forks;
mod reader;
mod settings;
mod writer;

pub use agent::Codex;
