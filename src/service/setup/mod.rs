//! Connecting git-checkpoint to agents, to plain git and to the shell.

pub mod agents;
pub mod caller;
pub mod disable;
pub mod enable;
pub mod extras;
pub mod hooks;
pub mod sharing;
