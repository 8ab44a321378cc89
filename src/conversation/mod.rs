//! Conversations: reading the files that agents keep, storing their records in chunks, and one view of their turns.

pub mod chunks;
mod damage;
mod document;
pub mod edit;
mod envelope;
mod ingest;
mod input;
mod limits;
pub mod output;
pub mod readers;
mod tally;
pub mod turns;

pub use envelope::Envelope;
pub use ingest::{IngestOptions, Ingested, ingest, prompt_hash};
pub use input::Input;
