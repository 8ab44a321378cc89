//! The command line: it turns arguments into a request, and a report into text.

mod commands;
mod completion;
mod context;
mod definition;
mod exit;
mod export;
mod failure;
mod input;
mod manual;
mod output;
mod program;
mod render;
mod terminal;

use context::Context;
use definition::definition;
use exit::Exit;
pub use program::main;
