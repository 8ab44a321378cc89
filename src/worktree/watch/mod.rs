//! Watching the directories that the stat cache knows, and telling other commands which of them have changed.

// Only on Linux are questions answered, so elsewhere part of the bookkeeping is never read.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
mod changes;
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
mod events;
#[cfg_attr(target_os = "linux", path = "socket.rs")]
#[cfg_attr(not(target_os = "linux"), path = "no_socket.rs")]
mod server;
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
mod system;
mod watcher;
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
mod watches;

pub use watcher::{Watcher, is_answering};
pub use watches::Coverage;
