//! An error as plain data, for a program to read.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{ErrorKind, error};

/// Why a command failed.
#[derive(Serialize, JsonSchema)]
pub struct Failure {
    pub kind: ErrorKind,
    /// What went wrong, for a person. The wording may change between releases.
    pub message: String,
    /// What the user can do next.
    pub hints: Vec<String>,
}

impl From<&anyhow::Error> for Failure {
    fn from(cause: &anyhow::Error) -> Self {
        Self {
            kind: error::kind_of(cause),
            message: format!("{cause:#}"),
            hints: error::hints(cause),
        }
    }
}
