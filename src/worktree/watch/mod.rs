//! Watching the working tree for changes.

mod watcher;

pub(super) use watcher::ask;
pub use watcher::{Token, Watcher};
