//! The coding agents: their hook events, their settings files, and how they store and resume a conversation.
//!
//! All that is known about one agent is in its folder, behind the [`Agent`] trait. To add an agent, add a folder, its
//! `mod` line here, and a line in `registry.rs`.

mod agent;
pub mod binding;
pub mod command_hook;
pub mod event;
pub mod health;
pub mod install;
pub mod native;
pub mod presence;
pub mod recent;
mod records;
mod registry;
mod settings;
mod tools;
mod transcript_copy;

mod claude_code;
mod codex;
mod gemini_cli;
mod opencode;

pub use agent::Agent;
pub use registry::{AGENTS, named, readers, settings_paths};
pub use settings::mentions_us;
