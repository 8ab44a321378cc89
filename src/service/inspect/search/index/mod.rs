//! The index of turns: a cache in SQLite's FTS5, made from the newest conversations of every session.

mod access;
mod database;
mod extent;
mod query;
mod session;
mod update;
mod zlib;

pub use access::{read, remove_stale};
pub use database::Database;
pub use query::{Place, Query};
