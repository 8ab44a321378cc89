//! Finding the outgoing files that were saved as they are on disk, although git would store them through a filter.
//!
//! That happens before the filter is set up, and in a nested repository whose filters the outer one may not run. The
//! filter may be one that encrypts.

use std::collections::BTreeSet;

use anyhow::Result;
use gix::ObjectId;

use crate::git::Repo;
use crate::git::tree::{self, EntryKind};
use crate::model::{Checkpoint, RepoPath};
use crate::store::Notes;
use crate::worktree::{Details, Rules};

pub struct UnfilteredFiles<'a> {
    repo: &'a Repo,
    rules: Rules<'a>,
    current: Option<Current>,
    found: BTreeSet<RepoPath>,
}

/// The checkpoint whose new files are being checked.
struct Current {
    checkpoint: Checkpoint,
    notes_commit: ObjectId,
    /// They are read only if one of the files has a filter.
    details: Option<Details>,
}

impl<'a> UnfilteredFiles<'a> {
    pub fn new(repo: &'a Repo) -> Self {
        Self {
            repo,
            rules: Rules::on_disk(repo, &[]),
            current: None,
            found: BTreeSet::new(),
        }
    }

    pub fn enter(&mut self, checkpoint: &Checkpoint, notes_commit: ObjectId) {
        self.current = Some(Current {
            checkpoint: checkpoint.clone(),
            notes_commit,
            details: None,
        });
    }

    /// Checks a file of the checkpoint that was entered last.
    pub fn check(&mut self, path: &RepoPath) -> Result<()> {
        if self.found.contains(path) || !self.has_filter(path) {
            return Ok(());
        }
        let Some(current) = &mut self.current else {
            return Ok(());
        };
        let entry = tree::entry_at(self.repo, current.checkpoint.tree, path)?;
        let Some(entry) = entry.filter(|entry| entry.kind != EntryKind::Link) else {
            return Ok(());
        };
        let details = match &mut current.details {
            Some(details) => details,
            unset => {
                let notes = Notes::at_commit(self.repo, current.notes_commit)?;
                let note = notes.try_read(&current.checkpoint)?.unwrap_or_default();
                unset.insert(Details::load(self.repo, &note.exact)?)
            }
        };
        if details.of(path, entry.kind).is_unfiltered() {
            self.found.insert(path.clone());
        }
        Ok(())
    }

    /// git-lfs hides nothing, so it does not count.
    pub fn has_filter(&mut self, path: &RepoPath) -> bool {
        if !self.repo.has_workdir() || !self.rules.may_filter() {
            return false;
        }
        let Ok(conversion) = self.rules.conversion(path) else {
            return false;
        };
        let name = self.rules.filter_name(conversion);
        name.is_some_and(|name| name != "lfs")
    }

    pub fn into_paths(self) -> Vec<RepoPath> {
        Vec::from_iter(self.found)
    }
}
