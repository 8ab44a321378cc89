//! Checkpoints of a working tree, an agent's conversation and its task, in plain git.
//!
//! This is the library behind `git checkpoint`, for agents that embed it. [`Checkpoints`] has every call. The library
//! prints nothing itself, though the git that it starts to reach a remote uses standard error if that is a terminal.
//!
//! ```no_run
//! use git_checkpoint::{Checkpoints, Create, Restore};
//!
//! let checkpoints = Checkpoints::open(".")?.session("my-agent");
//! let before = checkpoints.create(Create::new().message("before refactor").conversation(r#"[]"#))?;
//! // The agent edits files, and it goes wrong.
//! if let Some(before) = before {
//!     checkpoints.restore(&before.checkpoint.id, Restore::new())?;
//! }
//! # Ok::<(), git_checkpoint::Error>(())
//! ```

#![deny(unsafe_code)]
#![warn(missing_docs)]
// Some commands, and some fields of their reports, serve only the program. The full build reports what is unused.
#![cfg_attr(not(feature = "mcp"), allow(dead_code, unused_imports))]

mod agents;
mod api;
#[cfg(feature = "cli")]
mod cli;
mod conversation;
mod engine;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod git;
mod git_state;
#[cfg(feature = "mcp")]
mod mcp;
mod model;
mod platform;
mod secrets;
mod service;
mod settings;
mod store;
mod sync;
mod timeline;
#[cfg(feature = "cli")]
mod tui;
mod worktree;

pub use api::*;

/// The whole of the binary. It is not part of the supported interface.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub fn run_command_line() -> std::process::ExitCode {
    cli::main()
}
