//! The commands that make checkpoints.

mod author;
mod auto;
mod background_watcher;
pub mod compact;
pub mod compaction;
pub mod context;
pub mod create;
pub(super) mod finish;
pub mod hook;
pub mod rewind;
pub mod run;
pub mod task;
pub mod watch;
