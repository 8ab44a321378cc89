//! The working tree at one moment: as it is now, or as a checkpoint has it.

use anyhow::Result;
use xxhash_rust::xxh3::xxh3_128;

use crate::git::{Repo, commit};
use crate::model::note::Link;
use crate::model::{Checkpoint, Head, Note, Uid};
use crate::store::lists_all_omissions;
use crate::worktree::{Details, Files};

#[derive(Clone)]
pub struct WorkingState {
    pub files: Files,
    /// The checkpoints that hold the files of its nested repositories.
    pub links: Vec<Link>,
    pub head: Head,
    /// See `details_digest`.
    pub details: Uid,
    /// The worktree that the files are from.
    pub worktree: Uid,
    /// False for a checkpoint that has lost its note or part of it, so that its omitted paths are unknown.
    pub is_complete: bool,
    /// The checkpoint that it was read from.
    pub checkpoint: Option<Checkpoint>,
    /// Whether it has just been read from the disk, so that git's state now belongs with it.
    pub is_present: bool,
}

impl WorkingState {
    /// The state that `checkpoint` saved. `note` is its note, unless that is missing.
    pub fn of_checkpoint(
        repo: &Repo,
        checkpoint: &Checkpoint,
        note: Option<&Note>,
    ) -> Result<Self> {
        let empty = Note::default();
        let known = note.unwrap_or(&empty);
        Ok(Self {
            files: Files {
                tree: checkpoint.tree,
                details: Details::load(repo, &known.exact)?,
                omitted: known.omitted.clone(),
            },
            links: known.nested.clone(),
            head: checkpoint.head.clone(),
            details: checkpoint.details,
            worktree: checkpoint.worktree,
            is_complete: checkpoint.has_files() && note.is_some_and(lists_all_omissions),
            checkpoint: Some(checkpoint.clone()),
            is_present: false,
        })
    }

    pub fn same_files(&self, checkpoint: &Checkpoint) -> bool {
        self.files.tree == checkpoint.tree && self.details == checkpoint.details
    }

    /// Whether the files differ from HEAD, here or in a nested repository.
    pub fn has_uncommitted_work(&self, repo: &Repo) -> bool {
        self.files.tree != commit::tree_or_empty(repo, self.head.commit)
            || self.links.iter().any(|link| link.uncommitted)
    }

    /// A digest of the files and their details.
    pub fn digest(&self) -> Uid {
        let text = format!("{}\n{}", self.files.tree, self.details);
        Uid(xxh3_128(text.as_bytes()))
    }
}

/// A digest of what a tree does not say about the files: modes, line endings and nested repositories.
pub fn details_digest(details: &Details, links: &[Link]) -> Uid {
    let mut text = details.digest().to_string();
    for link in links {
        text.push_str(&format!("\n{} {}", link.files, link.path));
    }
    Uid(xxh3_128(text.as_bytes()))
}
