//! From the disk to a tree, through the stat cache.

mod budget;
pub(super) mod cache;
mod content;
mod listing;
pub(super) mod record;
mod scanner;
mod sweep;

pub use scanner::{Request, Scanner};
