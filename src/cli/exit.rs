//! The ways for a command to end other than in success or a plain error. Each is returned as an error.

use std::fmt;

/// Ends the command with this code and prints nothing more, even with `--json`.
///
/// It is for a command whose report has shown the failure, and for the code that `run` passes through.
#[derive(Debug)]
pub struct Exit(pub i32);

/// An error that is reported as any other, but has an exit code of its own.
#[derive(Debug)]
pub struct ExitWithError {
    pub code: i32,
    pub error: anyhow::Error,
}

/// The user declined to choose. They need no message, but `--json` still prints the error document.
#[derive(Debug)]
pub struct Cancelled;

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exit code {}", self.0)
    }
}

impl fmt::Display for ExitWithError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", self.error)
    }
}

impl fmt::Display for Cancelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("nothing was chosen")
    }
}

impl std::error::Error for Exit {}
impl std::error::Error for ExitWithError {}
impl std::error::Error for Cancelled {}
