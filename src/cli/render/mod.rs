//! Wording that several commands share.

mod checkpoint;
mod lists;
mod patch;
mod restore;

pub use checkpoint::{age, changes, created, divergence, headline, id};
pub use lists::{action, listing, reasons, section};
pub use patch::{PatchPrinter, patch};
pub use restore::{continuation, outcome, restored};
