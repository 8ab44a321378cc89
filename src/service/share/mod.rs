//! The commands that talk to remotes.

pub mod background;
pub mod carried;
pub mod clone;
pub mod fetch;
pub mod push;
