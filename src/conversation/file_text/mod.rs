//! Finding the text of files in a conversation's records: what tools have read from them, or written to them.
//!
//! Only the records are consulted, since a file may have changed or gone by the time that they are stored. The
//! readers' events are of no use here, because they leave out the copies that agents keep for their own display.

mod access;
mod calls;
mod commands;
mod finder;
mod lines;
mod names;
mod scope;
mod scripts;
mod sections;
pub mod shell;
mod splice;

pub use calls::Calls;
pub use finder::{Field, Finder, Visitor};
pub use names::{is_secret_file, may_name_secret_file, within};
pub use scope::{Found, Selection};
pub use sections::in_whole_file;
pub use splice::{apply, rewritten};
