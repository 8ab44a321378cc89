//! `blame`: which checkpoint, and which prompt, wrote each line of a file.

mod attribution;
mod command;
pub(super) mod file;
pub(super) mod range;
pub(super) mod rename;
mod source;
pub(super) mod subject;

pub use command::{BlameRequest, Line, Origin, WriterKind, blame};
// Only the generator of the JSON schemas names the report's type.
#[cfg(test)]
pub use command::BlameReport;
