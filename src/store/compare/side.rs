//! One side of a comparison.

use std::rc::Rc;

use anyhow::Result;
use gix::ObjectId;

use crate::git::{ObjectBuffer, Repo, commit};
use crate::model::note::Link;
use crate::model::{Checkpoint, Name, RepoPath, Uid};
use crate::store::notes::Notes;

/// Reads the working tree of a nested repository, as a checkpoint of that session would.
pub type Scan = fn(Rc<Repo>, &Name) -> Result<Scanned>;

/// A working tree that has been read.
pub struct Scanned {
    pub side: Side,
    /// It has the files that are not saved.
    pub objects: ObjectBuffer,
}

/// The files of one repository, and the way to those of the repositories inside it.
#[derive(Clone)]
pub struct Side {
    pub tree: ObjectId,
    /// As a checkpoint's `details`. A project commit has none.
    pub(super) details: Option<Uid>,
    /// `None` means that they are in the checkpoint's note. Most comparisons need none, so it is read only on demand.
    links: Option<Vec<Link>>,
    /// The checkpoint that has these files, or had them before they were carried across a change.
    checkpoint: Option<Box<Checkpoint>>,
    /// It is set if the side is the working tree, whose links name no checkpoint.
    pub(super) scan: Option<Scan>,
}

impl Side {
    pub fn of(checkpoint: &Checkpoint) -> Self {
        Self {
            tree: checkpoint.tree,
            details: Some(checkpoint.details),
            links: None,
            checkpoint: Some(Box::new(checkpoint.clone())),
            scan: None,
        }
    }

    /// The tree of a project commit.
    pub fn committed(tree: ObjectId) -> Self {
        Self {
            tree,
            details: None,
            links: Some(Vec::new()),
            checkpoint: None,
            scan: None,
        }
    }

    /// A state whose nested repositories have been checkpointed.
    pub fn saved(tree: ObjectId, details: Uid, links: &[Link]) -> Self {
        Self {
            tree,
            details: Some(details),
            links: Some(links.to_vec()),
            checkpoint: None,
            scan: None,
        }
    }

    /// The working tree, whose nested repositories `scan` reads.
    pub fn on_disk(tree: ObjectId, details: Uid, links: &[Link], scan: Scan) -> Self {
        Self {
            scan: Some(scan),
            ..Self::saved(tree, details, links)
        }
    }

    pub fn checkpoint(&self) -> Option<&Checkpoint> {
        self.checkpoint.as_deref()
    }

    /// Whether it is the working tree, and neither a checkpoint nor a commit.
    pub fn is_unsaved(&self) -> bool {
        self.checkpoint.is_none() && self.details.is_some()
    }

    pub fn same_files(&self, other: &Self) -> bool {
        self.tree == other.tree && self.details == other.details
    }

    pub(super) fn with_tree(&self, tree: ObjectId) -> Self {
        Self {
            tree,
            ..self.clone()
        }
    }

    /// This side, with the files that `other` has in the nested repositories that `selects` accepts.
    pub(super) fn with_links_of(
        mut self,
        repo: &Repo,
        other: &Self,
        selects: &dyn Fn(&RepoPath) -> Result<bool>,
    ) -> Result<Self> {
        if self.details == other.details {
            return Ok(self);
        }
        // The comparison says so if a note cannot be read.
        let Ok(ours) = self.links(repo) else {
            return Ok(self);
        };
        let Ok(theirs) = other.links(repo) else {
            return Ok(self);
        };
        let mut links = Vec::new();
        for link in &ours {
            if !selects(&link.path)? {
                links.push(link.clone());
            }
        }
        for link in theirs {
            if selects(&link.path)? {
                links.push(link);
            }
        }
        if links != ours {
            self.links = Some(links);
            // The digest covered the old links, and must equal no other now.
            self.details = Some(Uid::random());
        }
        Ok(self)
    }

    /// This side, with the commit of each gitlink that `selects` accepts standing for that repository's files.
    pub(super) fn without_links(mut self, selects: &dyn Fn(&RepoPath) -> bool) -> Self {
        if let Some(links) = &mut self.links {
            links.retain(|link| !selects(&link.path));
        }
        self
    }

    /// Whether the two have the same files in the nested repository at `path`.
    pub(super) fn same_link(&self, repo: &Repo, other: &Self, path: &RepoPath) -> Result<bool> {
        let files_in = |side: &Self| -> Result<Option<Uid>> {
            let mut links = side.links(repo)?.into_iter();
            Ok(links.find(|link| link.path == *path).map(|link| link.files))
        };
        Ok(files_in(self)? == files_in(other)?)
    }

    pub(super) fn links(&self, repo: &Repo) -> Result<Vec<Link>> {
        match (&self.links, &self.checkpoint) {
            (None, Some(checkpoint)) => Ok(Notes::of(repo, checkpoint)?.nested),
            (known, _) => Ok(known.clone().unwrap_or_default()),
        }
    }
}

#[derive(Clone)]
pub struct Sides {
    pub old: Side,
    pub new: Side,
}

impl Sides {
    /// If no checkpoint with files comes `before`, the old side is the commit that `after` was made on.
    pub fn between(repo: &Repo, before: Option<&Checkpoint>, after: &Checkpoint) -> Self {
        let old = match before {
            Some(before) if before.has_files() => Side::of(before),
            _ => Side::committed(commit::tree_or_empty(repo, after.head.commit)),
        };
        Self {
            old,
            new: Side::of(after),
        }
    }
}
