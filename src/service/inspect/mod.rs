//! The commands that only read.

pub mod blame;
pub mod brief;
pub mod choices;
pub mod conversation;
pub mod diff;
pub mod export;
pub mod history;
pub mod list;
pub mod search;
pub mod sessions;
pub mod show;
pub mod status;
