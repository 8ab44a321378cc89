//! Cursor. All of this follows its documentation and others' reports, since it does not run without an account.

mod agent;
mod events;
mod reader;

pub use agent::Cursor;
