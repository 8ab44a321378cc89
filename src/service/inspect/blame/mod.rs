//! `blame`: which checkpoint, and which prompt, wrote each line of a file.

mod attribution;
mod command;
mod file;
mod range;
mod rename;
mod source;

pub use command::{BlameReport, BlameRequest, Line, Origin, blame};
