//! `hook`: making the checkpoint that an agent's event calls for, and telling its model what it needs to know.

mod checkpoint;
mod entry;
mod handle;
mod locate;
mod observer;
mod panic_guard;
mod restore_notice;
mod transcripts;

pub use entry::{HookRequest, MAX_PAYLOAD_SIZE, hook};
