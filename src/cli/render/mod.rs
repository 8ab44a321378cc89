//! Wording that several commands share.

mod carried;
mod checkpoint;
mod git_state;
mod lists;
mod masked;
mod patch;
mod removal;
mod restore;
mod wording;

pub use crate::model::age::age;
pub use carried::carried;
pub use checkpoint::{
    NO_CHECKPOINTS, changes, created, divergence, headline, id, place_in_turn, turn_suffix, work,
};
pub use lists::{file_status, listing, reasons, section, star};
pub use masked::masked;
pub use patch::PatchPrinter;
pub use removal::{FREE_SPACE, removal};
pub use restore::{continuation, outcome, restored};
pub use wording::Wording;
