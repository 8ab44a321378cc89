//! `hook`: making the checkpoint that an agent's event calls for, and telling its model what it needs to know.

mod alarm;
mod catch_up;
mod checkpoint;
mod deferred;
mod describe;
mod entry;
mod follow;
mod handle;
mod locate;
mod observer;
mod panic_guard;
mod restore_notice;
mod steps;
mod tool_records;
mod transcripts;

pub(in crate::service) use catch_up::catch_up;
pub use entry::{HookRequest, MAX_PAYLOAD_SIZE, hook};
