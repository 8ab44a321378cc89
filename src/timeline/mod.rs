//! What a session's checkpoints mean, taken together. These are pure functions: they read checkpoints through
//! `History`, and nothing else.

pub mod bookkeeping;
pub mod divergence;
pub mod last_turns;
pub mod lineage;
pub mod overlap;
pub mod retention;
pub mod rows;
pub mod spans;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
pub mod turns;
pub mod undo;
pub mod undone;
