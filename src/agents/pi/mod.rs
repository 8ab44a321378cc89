//! pi. It has no command hooks, so an extension passes us its events.

mod agent;
mod carried;
mod events;
mod reader;
mod writer;

pub use agent::Pi;
