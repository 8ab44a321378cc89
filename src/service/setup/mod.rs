//! Connecting git-checkpoint to agents, to plain git and to the shell.

pub mod agents;
pub mod hooks;
