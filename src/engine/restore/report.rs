//! What a restore did, or would do.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::git_state::{GitChange, GitLeft};
use crate::model::note::Omission;
use crate::model::{Checkpoint, RepoPath};

#[derive(Default, Serialize, JsonSchema)]
pub struct RestoreReport {
    pub dry_run: bool,
    /// Where the files came from. A revert has none.
    pub target: Option<Checkpoint>,
    /// The checkpoint that records this.
    pub checkpoint: Option<Checkpoint>,
    /// The checkpoint that was made of unsaved work.
    pub saved: Option<Checkpoint>,
    pub changes: Vec<FileChange>,
    /// Files that no checkpoint holds, and that were moved out of the way.
    pub rescued: Vec<Omission>,
    /// The directory that those were moved to.
    pub rescued_to: Option<String>,
    /// Paths that differ from the target, and were left as they are: on purpose, or because no checkpoint has them.
    pub left: Vec<Omission>,
    /// Paths that were in the plan and could not be changed.
    pub failed: Vec<Omission>,
    pub conversation_restored: bool,
    /// The file that the conversation was written to.
    pub conversation_out: Option<String>,
    /// Where HEAD stood before it was moved.
    pub switched_from: Option<String>,
    pub switched_to: Option<String>,
    /// The changes to HEAD, branches, tags, the stash and the index.
    pub git: Vec<GitChange>,
    /// Those of them that stay as they are, on purpose.
    pub git_left: Vec<GitLeft>,
    /// Those that were in the plan and could not be changed.
    pub git_failed: Vec<GitLeft>,
    /// Ignored paths that have vanished since the target, and of which there is no copy.
    pub gone: Vec<RepoPath>,
    /// Whether an undo takes back edits that are not the agent's, in a session that an agent works in.
    pub your_edits: Option<YourEdits>,
}

impl RestoreReport {
    /// Names those of the vanished `paths` that the restore does not bring back.
    pub fn set_gone(&mut self, mut paths: Vec<RepoPath>) {
        let changed = self.changes.iter().flat_map(|change| change.path.lineage());
        let mut mentioned: HashSet<&[u8]> = changed.collect();
        mentioned.extend(self.left.iter().map(|left| left.path.as_bytes()));
        paths.retain(|path| !mentioned.contains(path.as_bytes()));
        self.gone = paths;
    }

    /// Those of `omissions` of which the report says nothing yet, each path once.
    pub fn unmentioned(&self, mut omissions: Vec<Omission>) -> Vec<Omission> {
        let mut mentioned: HashSet<RepoPath> = HashSet::new();
        mentioned.extend(self.changes.iter().map(|change| change.path.clone()));
        for omission in self.left.iter().chain(&self.rescued) {
            mentioned.insert(omission.path.clone());
        }
        omissions.retain(|omission| mentioned.insert(omission.path.clone()));
        omissions
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum YourEdits {
    /// It takes back yours, and none of the agent's.
    Only,
    /// It takes back the agent's too.
    Too,
    /// It takes back what git brought in and any edits of yours, and none of the agent's.
    GitOnly,
    /// It takes back what git brought in and any edits of yours, and the agent's too.
    GitToo,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct FileChange {
    pub path: RepoPath,
    pub action: FileAction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileAction {
    Added,
    Modified,
    Removed,
}

serde_plain::derive_display_from_serialize!(FileAction);
