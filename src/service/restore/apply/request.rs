//! What `apply` is asked to do.

use std::ffi::OsString;

use anyhow::{Result, bail};

use crate::model::{Error, ErrorKind};

/// How far a change goes. Each includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Destination {
    #[default]
    WorkingTree,
    Index,
    Commit,
}

#[derive(Clone, Default)]
pub struct ApplyRequest {
    /// Checkpoints, or ranges `A..B`, in the order in which they are applied.
    pub ids: Vec<String>,
    pub destination: Destination,
    /// The commit's message. By default it is the first line of each prompt.
    pub message: Option<String>,
    /// Skip the `pre-commit` and `commit-msg` hooks.
    pub no_verify: bool,
    pub paths: Vec<OsString>,
    /// Write conflict markers, and do not refuse.
    pub merge: bool,
    pub dry_run: bool,
    pub force: bool,
}

impl ApplyRequest {
    pub(super) fn check(&self) -> Result<()> {
        let misuse = |message: &str, hint: &str| Error::new(ErrorKind::Usage, message).hint(hint);
        if self.merge && self.destination != Destination::WorkingTree {
            bail!(misuse(
                "conflict markers go only into the working tree",
                "apply with --merge alone, resolve the conflicts, and then run 'git add'"
            ));
        }
        if (self.message.is_some() || self.no_verify) && self.destination != Destination::Commit {
            bail!(misuse(
                "-m and --no-verify are for a commit",
                "add --commit"
            ));
        }
        if let Some(message) = &self.message
            && message.trim().is_empty()
        {
            bail!(misuse(
                "the commit message is empty",
                "give one, or leave out -m to use the prompt"
            ));
        }
        Ok(())
    }
}
