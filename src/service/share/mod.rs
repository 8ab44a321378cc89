//! The commands that talk to remotes.

pub mod carried;
pub mod clone;
pub mod fetch;
pub mod push;
