//! Wording that several commands share.

mod checkpoint;
mod lists;
mod patch;
mod removal;
mod restore;

pub use checkpoint::{age, changes, created, divergence, headline, id};
pub use lists::{action, listing, reasons, section};
pub use patch::{PatchPrinter, patch};
pub use removal::{FREE_SPACE, removal};
pub use restore::{continuation, outcome, restored};
