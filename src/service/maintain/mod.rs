//! The commands that check and remove checkpoints. Nothing is removed unasked.

mod authors;
pub mod delete;
pub mod doctor;
pub(super) mod dropping;
mod examine;
pub mod explanations;
pub mod finding;
pub mod forget;
pub mod forget_text;
mod lfs_content;
mod links;
mod merged;
pub(super) mod periodic;
pub mod prune;
mod refspec_risks;
pub mod removal;
pub mod rename;
pub(super) mod replaced;
pub(super) mod search_index;
mod sharing;
pub(super) mod size;
mod take_out;
