//! The working tree: from disk to a tree through the stat cache, and from a tree to disk through a plan and a journal.

pub mod checkout;
mod details;
mod files;
mod names;
mod rules;
mod scan;
mod tracked;
pub mod watch;

pub use details::Details;
pub use files::{Files, Snapshot, ignored_among, same_content};
pub use scan::{Request, Scanner};
