//! Turning the records of any transcript format into the same events. Each agent's folder has its own reader.
//!
//! A reader only interprets. Every record is stored, whether or not any reader knows its kind.

mod atif;
mod blocks;
mod content;
mod event;
pub mod messages;
mod reader;
mod registry;
pub mod tokens;
mod tools;
mod usage;

pub use blocks::{block_events, has_result};
pub use content::{element, is_real_prompt, non_empty, text_of, typed_text};
pub use event::{Event, Parent};
pub use messages::SUMMARY_MARKER;
pub use reader::{CARRIED_FIELD, Reader};
pub use registry::Readers;
pub use tools::{arguments_text, list_tool, short_target, short_tool_name, target_of};

/// Raise it when a reader changes what it makes of old records. Counts that an older version made are made again.
pub const VERSION: u32 = 1;
