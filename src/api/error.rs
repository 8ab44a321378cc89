//! The error of every public call.

use std::fmt;

pub use crate::model::ErrorKind;
use crate::model::error::{hints, kind_of};

/// What went wrong. It displays as the cause.
#[derive(Debug)]
pub struct Error(pub(super) anyhow::Error);

/// The result of every call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// What sort of failure it is. Match on this, since the wording may change between releases.
    pub fn kind(&self) -> ErrorKind {
        kind_of(&self.0)
    }

    /// What the user can do about it.
    pub fn hints(&self) -> Vec<String> {
        hints(&self.0)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", self.0)
    }
}

impl std::error::Error for Error {}
