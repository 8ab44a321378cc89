//! One file for each command, or for a command and its reverse.

mod apply;
mod bisect;
mod blame;
mod brief;
mod browse;
mod clone;
mod compact;
mod context;
mod create;
mod delete;
mod diff;
mod diff_flags;
mod dispatch;
mod doctor;
mod enable;
mod export;
mod extras;
mod fetch;
mod forget;
mod fork;
mod history;
pub mod hook;
mod import;
mod list;
#[cfg(feature = "mcp")]
mod mcp;
mod prune;
mod push;
mod rename;
mod restore;
mod resume;
mod revert;
mod rewind;
mod run;
mod search;
mod session_option;
mod sessions;
mod show;
mod status;
mod task;
mod undo;
mod why;

pub use dispatch::Command;
