//! The commands that check and remove checkpoints.

pub mod doctor;
pub mod periodic;
pub mod prune;
