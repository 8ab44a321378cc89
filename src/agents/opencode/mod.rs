//! opencode. It has no command hooks and no transcript file, so a plugin passes us its events and its messages.

mod agent;
mod events;
mod reader;
mod settings;
mod writer;

pub use agent::Opencode;
