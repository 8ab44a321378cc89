//! `search`: finding a text in conversations, summaries, tasks and code, and finding turns by their words.

mod code;
mod command;
mod excerpt;
mod hit;
mod index;
mod notes;
mod passage;
mod pattern;
mod ranked;
mod tokens;
mod words;

pub use command::{SearchRequest, search};
pub use excerpt::Excerpt;
pub use hit::{Hit, Source};
pub(in crate::service) use index::remove_stale;
pub use ranked::{FoundTurn, TurnSearchRequest, search_turns};
