//! Conversations: reading the files that agents keep, storing their records in chunks, and one view of their turns.

mod branches;
pub mod carry;
pub mod chunks;
mod compare;
mod damage;
pub mod damaged_line;
mod digest;
mod document;
pub mod edit;
mod envelope;
pub mod erase;
mod file_text;
mod ingest;
mod input;
mod limits;
mod lines;
mod masking;
pub mod output;
mod progress;
pub mod readers;
mod record_events;
mod rollover;
mod signatures;
mod style;
pub mod survey;
mod tally;
#[cfg(test)]
mod tests;
pub mod turns;

pub use digest::prompt_hash;
pub use envelope::Envelope;
pub use file_text::{is_secret_file, shell, within};
pub use ingest::{IngestOptions, Ingested, append, ingest};
pub use input::Input;
pub use masking::{Masker, MaskerOptions, TextKind};
pub use record_events::events_of;
pub use rollover::continue_from;
