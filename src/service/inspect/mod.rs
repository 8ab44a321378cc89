//! The commands that only read.

pub mod authorship;
pub mod blame;
pub mod brief;
pub mod browse;
pub mod conversation;
pub mod diff;
mod diff_operands;
mod diff_sides;
pub mod export;
mod head_moves;
pub mod history;
pub mod last_work;
pub mod list;
mod others;
pub mod search;
pub(super) mod session;
pub mod sessions;
pub mod show;
pub mod status;
pub mod syntax;
pub mod why;

pub use self::others::describe_overlap;
pub use crate::engine::work::Others;
