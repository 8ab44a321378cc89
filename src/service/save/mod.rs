//! The commands that make checkpoints.

mod auto;
pub mod compaction;
pub mod context;
pub mod create;
pub(super) mod finish;
pub mod hook;
pub mod run;
pub mod task;
pub mod watch;
