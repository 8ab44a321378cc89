//! The coding agents: their hook events, their settings files, and how they store and resume a conversation.
//!
//! All that is known about one agent is in its folder, behind the [`Agent`] trait. To add an agent, add a folder, its
//! `mod` line here, and a line in `registry.rs`.

mod agent;
pub mod binding;
mod command_hook;
pub mod event;
pub mod health;
pub mod install;
mod late_records;
pub mod missed;
pub mod native;
mod parent_links;
pub mod past;
pub mod presence;
pub mod recent;
mod records;
mod registry;
pub mod repeats;
mod settings;
mod shell_targets;
mod tools;
mod transcript_copy;
pub mod transcript_files;
mod unused_copy;
pub mod whereabouts;

mod carried;
mod claude_code;
mod codex;
mod copilot_cli;
mod cursor;
mod gemini_cli;
mod opencode;
mod pi;
mod qwen_code;

pub use agent::Agent;
pub use registry::{AGENTS, named, readers, sender, settings_paths};
pub use settings::{Coverage, Level, Role, mentions_us};
