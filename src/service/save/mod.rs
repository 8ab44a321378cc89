//! The commands that make checkpoints.

pub mod auto;
pub mod context;
pub mod create;
pub mod hook;
pub mod task;
