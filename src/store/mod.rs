//! Sessions in refs and notes: finding, walking, appending to and rewriting them.

pub mod abbreviation;
mod address;
mod chain;
pub mod compare;
pub mod context;
pub mod copy;
pub mod elsewhere;
pub mod encrypted;
pub mod imported;
mod joined_step;
mod lock;
mod locked_session;
mod long_lists;
mod notes;
mod notes_listing;
mod remains;
pub mod repair;
pub mod resolve;
pub mod rewrite;
pub mod running_tools;
mod session;
mod stand_in;
mod state;
mod strays;
#[cfg(test)]
mod tests;
mod tips;
pub mod turn_numbers;

pub use address::{
    Address, MAX_COMMIT_SIZE, NOTES, SESSIONS, TRACKING, ciphertext_prefix, tracking_prefix,
};
pub use chain::was_rewritten;
pub use lock::SessionLock;
pub use locked_session::LockedSession;
pub use long_lists::lists_all_omissions;
pub use notes::{Notes, PATHS_IN_NOTE, check_room_for_files, paths_for_note, read_attached};
pub use remains::unreadable_in_notes;
pub use session::Session;
pub use state::{Resumed, State};
pub use tips::{Tip, all_tips, read_tips, tips};
