//! `blame`: which checkpoint, and which prompt, wrote each line of a file.

mod attribution;
mod command;
mod file;
mod range;
mod rename;
mod source;

pub use command::{BlameRequest, Line, Origin, blame};
// Only the generator of the JSON schemas names the report's type.
#[cfg(test)]
pub use command::BlameReport;
