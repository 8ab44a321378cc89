//! `export`: a session as something to read, in Markdown or as a web page.

mod command;
mod html;
mod markdown;
mod read;
mod story;

pub use command::{ExportReport, ExportRequest, Format, export};
