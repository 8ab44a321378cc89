//! What must change on disk to get from the present files to others.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::git::tree::Entry;
use crate::model::note::Omission;
use crate::model::{RepoPath, Uid};
use crate::worktree::details::Detail;

pub struct Options<'a> {
    /// Says whether a path is to be restored at all.
    pub selects: &'a dyn Fn(&RepoPath) -> bool,
    /// Says why a path must stay as it is, given what it would become.
    pub protects: &'a dyn Fn(&RepoPath, Option<Entry>) -> Option<&'static str>,
    /// Leave the files that the target does not have.
    pub keep_new: bool,
    /// The target was made in another worktree, under another umask and other line-ending settings.
    pub foreign: bool,
    /// Remove files that the target would ignore: it is known that they were not there.
    pub remove_ignored: bool,
    /// Files to move into the working tree, whatever the target has at their paths.
    pub placements: Vec<(RepoPath, PathBuf)>,
    /// Files to write even if the two sides have the same blob for them.
    pub to_rewrite: Vec<RepoPath>,
    /// Files to take away although neither side has them, such as ignored ones. They are rescued.
    pub unwanted: Vec<RepoPath>,
}

/// Everything that a checkpoint says about one path.
#[derive(Clone, Copy, Debug)]
pub struct Version {
    pub entry: Entry,
    pub detail: Detail,
}

#[derive(Clone, Debug)]
pub enum Action {
    Write(Version),
    /// Move this file to the path.
    Place(PathBuf),
    SetMode(u16),
    Remove,
}

impl Action {
    pub fn is_removal(&self) -> bool {
        matches!(self, Self::Remove)
    }

    pub(super) fn only_sets_mode(&self) -> bool {
        matches!(self, Self::SetMode(_))
    }
}

/// What happens to one path.
pub struct Step {
    pub action: Action,
    /// What the present snapshot has at the path.
    pub saved: Option<Version>,
    /// Whether there is something at the path now.
    pub existed: bool,
    /// A digest of what is on disk, taken when it was compared with `saved`.
    pub(super) digest_on_disk: Option<Uid>,
}

impl Step {
    pub(super) fn new(action: Action, saved: Option<Version>) -> Self {
        Self {
            action,
            saved,
            existed: saved.is_some(),
            digest_on_disk: None,
        }
    }

    /// What the present snapshot has at the path, unless it took that from the index of a sparse checkout.
    pub(super) fn saved_from_disk(&self) -> Option<Version> {
        self.saved.filter(|saved| !saved.detail.is_sparse())
    }
}

#[derive(Default)]
pub struct Plan {
    pub steps: BTreeMap<RepoPath, Step>,
    /// Paths whose bytes no checkpoint holds, and which are moved out of the way. Each has the reason.
    pub rescues: BTreeMap<RepoPath, String>,
    /// Paths that differ from the target and stay as they are.
    pub left: Vec<Omission>,
    pub directory_modes: BTreeMap<RepoPath, u16>,
    /// Directories that are emptied and removed, because a file takes their place.
    pub vacated: BTreeSet<RepoPath>,
    /// Ignored paths that the target's ignore rules may no longer cover.
    pub to_hold: Vec<RepoPath>,
    /// Paths that have been ignored, and that need no hold once they are as the target has them.
    pub to_release: Vec<RepoPath>,
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.directory_modes.is_empty()
    }

    pub fn removed(&self) -> Vec<RepoPath> {
        self.steps
            .iter()
            .filter(|(_, step)| step.action.is_removal())
            .map(|(path, _)| path.clone())
            .collect()
    }

    pub fn written(&self) -> impl Iterator<Item = &RepoPath> {
        self.steps
            .iter()
            .filter(|(_, step)| matches!(step.action, Action::Write(_) | Action::Place(_)))
            .map(|(path, _)| path)
    }

    pub(super) fn leave(&mut self, path: RepoPath, reason: &str) {
        self.left.push(Omission::new(path, reason));
    }
}
