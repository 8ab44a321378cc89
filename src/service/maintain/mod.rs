//! The commands that check and remove checkpoints. Nothing is removed unasked.

pub mod delete;
pub mod doctor;
mod examine;
pub mod finding;
pub mod forget;
pub(super) mod periodic;
pub mod prune;
mod refspec_risks;
pub mod removal;
