//! Errors that are written for the user: a cause, and the next step.

use std::fmt;

#[derive(Debug)]
pub struct Refusal {
    message: String,
    hints: Vec<String>,
    /// The arguments are at fault, not the repository.
    usage: bool,
}

pub fn refuse(message: impl Into<String>) -> Refusal {
    Refusal {
        message: message.into(),
        hints: Vec::new(),
        usage: false,
    }
}

pub fn bad_usage(message: impl Into<String>) -> Refusal {
    Refusal {
        usage: true,
        ..refuse(message)
    }
}

impl Refusal {
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}

/// The next steps that go with `error`.
pub fn hints(error: &anyhow::Error) -> Vec<String> {
    if let Some(refusal) = error.downcast_ref::<Refusal>() {
        return refusal.hints.clone();
    }
    let hint = match io_kind(error) {
        Some(std::io::ErrorKind::StorageFull | std::io::ErrorKind::QuotaExceeded) => {
            "free some disk space and run the command again"
        }
        Some(std::io::ErrorKind::PermissionDenied | std::io::ErrorKind::ReadOnlyFilesystem) => {
            "check the permissions of that path and run the command again"
        }
        Some(std::io::ErrorKind::NotFound) => "check that the path exists",
        _ => return Vec::new(),
    };
    vec![hint.to_owned()]
}

pub fn io_kind(error: &anyhow::Error) -> Option<std::io::ErrorKind> {
    error
        .chain()
        .find_map(|cause| cause.downcast_ref::<std::io::Error>())
        .map(std::io::Error::kind)
}

pub fn is_bad_usage(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<Refusal>()
        .is_some_and(|refusal| refusal.usage)
}

/// Refuses data that a later release wrote.
pub fn check_version(what: impl fmt::Display, version: u64) -> Result<(), Refusal> {
    if version <= u64::from(super::FORMAT_VERSION) {
        return Ok(());
    }
    Err(refuse(format!(
        "{what} has format version {version}, and this release reads up to {}",
        super::FORMAT_VERSION
    ))
    .hint(UPGRADE))
}

const UPGRADE: &str = "upgrade git-checkpoint";

pub fn is_too_new(error: &anyhow::Error) -> bool {
    hints(error) == [UPGRADE]
}
