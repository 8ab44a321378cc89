//! Errors that are written for the user: a kind, a cause, and the next step.

use std::{fmt, io};

use schemars::JsonSchema;
use serde::Serialize;

/// What sort of failure an error is, for a program that must tell them apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The arguments are at fault.
    Usage,
    /// There is no repository here that can be used, or it has no working tree.
    NoRepository,
    /// A setting of git's configuration has a bad value.
    Config,
    /// The checkpoint, session, task, turn, remote or path does not exist.
    NotFound,
    /// The name means more than one checkpoint.
    Ambiguous,
    /// The name is taken.
    AlreadyExists,
    /// A conversation, task document or other input cannot be read.
    InvalidInput,
    /// An input is past a stated limit.
    TooLarge,
    /// There is no step to undo or redo, or no fault to find.
    NothingToDo,
    /// Going ahead would overwrite or cross other work.
    Conflict,
    /// The session differs between here and a remote, and neither side may replace the other.
    Diverged,
    /// A push would publish credentials, ignored files or project commits.
    WouldPublish,
    /// A remote could not be reached, or rejected the change.
    Remote,
    /// Another program holds a lock, or has just moved a ref.
    Busy,
    /// Stored data is missing, damaged or unsafe to use.
    Damaged,
    /// A later release wrote the data.
    NewerFormat,
    /// This repository, system or conversation does not allow it.
    Unsupported,
    /// A signal stopped the command.
    Interrupted,
    /// Reading or writing a file, or starting a program, failed.
    Io,
    /// None of the other kinds.
    Other,
}

#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hints: Vec<String>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            hints: Vec::new(),
        }
    }

    /// Adds a next step for the user.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

pub fn kind_of(error: &anyhow::Error) -> ErrorKind {
    if let Some(ours) = error.downcast_ref::<Error>() {
        return ours.kind;
    }
    if io_kind(error).is_some() {
        return ErrorKind::Io;
    }
    ErrorKind::Other
}

/// The next steps that go with `error`.
pub fn hints(error: &anyhow::Error) -> Vec<String> {
    if let Some(ours) = error.downcast_ref::<Error>() {
        return ours.hints.clone();
    }
    let hint = match io_kind(error) {
        Some(io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) => {
            "free some disk space and run the command again"
        }
        Some(io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem) => {
            "check the permissions of that path and run the command again"
        }
        Some(io::ErrorKind::NotFound) => "check that the path exists",
        _ => return Vec::new(),
    };
    vec![hint.to_owned()]
}

/// The kind of the I/O error that caused `error`, if one did.
pub fn io_kind(error: &anyhow::Error) -> Option<io::ErrorKind> {
    error
        .chain()
        .find_map(|cause| cause.downcast_ref::<io::Error>())
        .map(io::Error::kind)
}
