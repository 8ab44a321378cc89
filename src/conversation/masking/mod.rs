//! Masking what an agent reads from `.env` or the like, or writes to it. Its values need not look like credentials.

mod masker;
mod repeats;

pub use masker::{Masker, MaskerOptions, TextKind};
