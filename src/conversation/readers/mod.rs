//! Turning the records of any transcript format into the same events. Each agent's folder has its own reader.
//!
//! A reader only interprets. Every record is stored, whether or not any reader knows its kind.

mod content;
mod event;
pub mod messages;
mod reader;
mod registry;
pub mod tokens;
mod tools;

pub use content::{is_real_prompt, non_empty, text_of};
pub use event::Event;
pub use messages::SUMMARY_MARKER;
pub use reader::Reader;
pub use registry::Readers;
pub use tools::{arguments_text, list_tool, short_target, short_tool_name, target_of};
