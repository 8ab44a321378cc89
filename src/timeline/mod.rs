//! What a session's checkpoints mean, taken together. These are pure functions: they read checkpoints through
//! `History`, and nothing else.

pub mod divergence;
pub mod lineage;
pub mod overlap;
pub mod spans;
pub mod turns;
pub mod undo;
