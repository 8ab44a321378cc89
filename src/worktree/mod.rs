//! The working tree: from disk to a tree through the stat cache, and from a tree to disk through a plan and a journal.

pub mod checkout;
mod details;
mod digest;
mod files;
mod names;
mod rules;
mod scan;
mod tracked;
pub mod watch;

pub use details::{DetailChange, Details};
pub use digest::same_content;
pub use files::Files;
pub use rules::Rules;
#[cfg(feature = "fuzzing")]
pub use scan::fuzzing::read_any_cache;
pub use scan::{Detection, ScanRequest, Scanner, private_among};
pub use tracked::{Tracked, ignored_among};
