//! `search`: finding text in conversations, summaries, tasks and code, with one chunk in memory at a time.

mod code;
mod command;
mod hit;
mod notes;
mod pattern;

pub use command::{SearchRequest, search};
pub use hit::{Hit, Source};
