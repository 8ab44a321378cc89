//! Conversations: reading the files that agents keep, storing their records in chunks, and one view of their turns.

pub mod chunks;
mod document;
pub mod edit;
mod ingest;
mod input;
pub mod output;
pub mod readers;
mod tally;
pub mod turns;

pub use ingest::{IngestOptions, Ingested, ingest, prompt_hash};
pub use input::Input;

/// The limits are far above real use. They turn a wrong or hostile input into a quick error.
const MAX_CONVERSATION_SIZE: u64 = 1 << 30;
const MAX_RECORD_SIZE: u64 = 64 << 20;
