//! `export`: a session or a range of commits as something to read, or in another tool's format.

mod atif;
mod command;
mod html;
mod markdown;
mod range;
mod read;
mod story;

pub use command::{ExportReport, ExportRequest, Format, export, write_notes};
pub use range::notes_ref::{NoteOutcome, WrittenNotes};
