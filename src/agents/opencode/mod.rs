//! opencode, and its fork Kilo. They have no command hooks and no transcript file, so a plugin passes us the events and
//! the messages.

mod agent;
mod carried;
mod database;
mod events;
mod reader;
mod writer;

pub use agent::{KILO, OPENCODE};
