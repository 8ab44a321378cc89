//! The command line: it turns arguments into a request, and a report into text.

mod commands;
mod completion;
mod context;
mod definition;
mod exit;
mod failure;
mod help;
mod input;
mod manual;
mod output;
mod payload;
mod program;
mod reminders;
mod render;
#[cfg(all(test, feature = "mcp"))]
mod schemas;
mod signals;
mod terminal;

pub use program::main;
