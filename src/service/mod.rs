//! One request and one report for each command. Every front end goes through here.

pub mod completion;
pub mod display;
mod failure;
pub mod import;
pub mod inspect;
pub mod maintain;
mod repository;
pub mod restore;
pub mod save;
pub mod setup;
pub mod share;
mod signals;
pub mod system;

pub use failure::Failure;
pub use repository::{Repository, SESSION_VARIABLE};
pub use signals::Signals;
