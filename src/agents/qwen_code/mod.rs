//! Qwen Code.

mod agent;
mod events;
mod reader;
mod writer;

pub use agent::QwenCode;
