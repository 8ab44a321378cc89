//! What some chunks of a conversation carry besides talk.

mod kinds;
mod surveyor;

pub use kinds::HomePaths;
pub use surveyor::{FileText, survey};
