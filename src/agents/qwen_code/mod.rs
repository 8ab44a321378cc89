//! Qwen Code.

mod agent;
mod carried;
mod events;
mod reader;
mod writer;

pub use agent::QwenCode;
