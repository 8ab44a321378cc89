//! What `apply` did, or would do.

use schemars::JsonSchema;
use serde::Serialize;

use crate::engine::restore::RestoreReport;
use crate::model::text::listing;
use crate::model::{Error, ErrorKind, RepoPath};

#[derive(Default, Serialize, JsonSchema)]
pub struct ApplyReport {
    /// The checkpoints whose changes are brought in.
    pub sources: Vec<String>,
    pub conflicts: Vec<RepoPath>,
    /// It is false if conflicts stopped it.
    pub applied: bool,
    /// The paths whose entries in the index change.
    pub staged: Vec<RepoPath>,
    /// With `--commit`, the paths that the commit changes.
    pub committed: Vec<RepoPath>,
    /// The commit that was made.
    pub commit: Option<String>,
    /// With `--commit`, the message that git is given.
    pub message: Option<String>,
    #[serde(flatten)]
    pub restored: RestoreReport,
    /// The working tree could take the change, and HEAD or the index could not.
    #[serde(skip)]
    pub(super) conflicts_with_git: bool,
}

impl ApplyReport {
    /// The error to give if conflicts stopped it. `show_path` words a path for the user.
    pub fn refusal(&self, show_path: impl Fn(&RepoPath) -> String) -> Option<Error> {
        if self.applied {
            return None;
        }
        let paths = listing(self.conflicts.iter().map(show_path), 50);
        if self.conflicts_with_git {
            let message =
                format!("the change conflicts with what is committed or staged in: {paths}");
            return Some(Error::new(ErrorKind::Conflict, message).hint(
                "nothing was changed; if it builds on uncommitted work, name those turns too or commit that first",
            ));
        }
        let message = format!("the change conflicts with the working tree in: {paths}");
        Some(Error::new(ErrorKind::Conflict, message).hint(
            "nothing was changed; --merge alone writes conflict markers, and '-- PATH' applies only some files",
        ))
    }
}
