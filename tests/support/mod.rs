//! Real repositories in temporary directories, and the real binary, in a cleared environment.

// Each test program uses its own part of this.
#![allow(dead_code, unused_imports)]

mod checks;
mod effort;
mod files;
mod mcp_client;
mod process;
mod project;
mod samples;
mod stand_in_agent;

pub use checks::{column, eventually, has, lacks};
pub use effort::{is_full_run, quick_or_full};
pub use files::{Files, Node, Template};
pub use process::{Background, Ran, finish};
pub use project::{BINARY, Project};
pub use samples::{chat, fake_token, fixture, fixture_text};
pub use stand_in_agent::StandInAgent;
