//! `forget --text` and `forget --secrets`: masking text in every session, and saying where it still is.

mod command;
mod files;
mod report;
mod session;
mod state_files;

pub use command::{ForgetTextRequest, MAX_TEXT_SIZE, Unwanted, forget_text};
pub use report::{ForgetTextReport, MaskedSession, Remaining};
