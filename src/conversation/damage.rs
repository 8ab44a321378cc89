//! Reporting stored data that cannot be read.

use anyhow::Result;

use crate::model::{Error, ErrorKind, error};

pub trait OrDamaged<T> {
    /// Says what could not be read, and marks the failure as damage. A cause that is not damage, such as a newer
    /// format or an unreadable disk, keeps its own kind. The hints of the cause are kept.
    fn or_damaged(self, describe: impl FnOnce() -> String) -> Result<T>;
}

impl<T, E: Into<anyhow::Error>> OrDamaged<T> for Result<T, E> {
    fn or_damaged(self, describe: impl FnOnce() -> String) -> Result<T> {
        self.map_err(|cause| with_description(cause.into(), describe()))
    }
}

fn with_description(cause: anyhow::Error, description: String) -> anyhow::Error {
    let kind = match error::kind_of(&cause) {
        ErrorKind::Other | ErrorKind::NotFound | ErrorKind::TooLarge => ErrorKind::Damaged,
        kind => kind,
    };
    let mut described = Error::new(kind, description);
    for hint in error::hints(&cause) {
        described = described.hint(hint);
    }
    cause.context(described)
}
