//! The version of the stored format.

use std::fmt::Display;

use super::error::{Error, ErrorKind};

/// The version that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;

/// The version of an imported checkpoint's commit, and of nothing else. A release that took its empty tree for the
/// working tree would delete every file to restore it.
pub const IMPORT_VERSION: u32 = 2;

/// Refuses data that a later release wrote. `what` names the data in the error.
pub fn check_version(what: impl Display, version: u64) -> Result<(), Error> {
    if version <= u64::from(FORMAT_VERSION) {
        return Ok(());
    }
    let message = format!(
        "{what} has format version {version}, and this release reads up to {FORMAT_VERSION}"
    );
    Err(Error::new(ErrorKind::NewerFormat, message).hint("upgrade git-checkpoint"))
}
