//! One side of a comparison.

use std::rc::Rc;

use anyhow::Result;
use gix::ObjectId;

use crate::git::{ObjectBuffer, Repo, commit};
use crate::model::note::Link;
use crate::model::{Checkpoint, Name, Uid};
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
    links: Links,
    /// It is set if the side is the working tree, whose links name no checkpoint.
    pub(super) scan: Option<Scan>,
}

#[derive(Clone)]
enum Links {
    Known(Vec<Link>),
    /// Most comparisons need no note, so it is read only when it is asked for.
    InNoteOf(Box<Checkpoint>),
}

impl Side {
    pub fn of(checkpoint: &Checkpoint) -> Self {
        Self {
            tree: checkpoint.tree,
            details: Some(checkpoint.details),
            links: Links::InNoteOf(Box::new(checkpoint.clone())),
            scan: None,
        }
    }

    /// The tree of a project commit.
    pub fn committed(tree: ObjectId) -> Self {
        Self {
            tree,
            details: None,
            links: Links::Known(Vec::new()),
            scan: None,
        }
    }

    /// A state whose nested repositories have been checkpointed.
    pub fn saved(tree: ObjectId, details: Uid, links: &[Link]) -> Self {
        Self {
            tree,
            details: Some(details),
            links: Links::Known(links.to_vec()),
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
        match &self.links {
            Links::InNoteOf(checkpoint) => Some(checkpoint),
            Links::Known(_) => None,
        }
    }

    pub(super) fn links(&self, repo: &Repo) -> Result<Vec<Link>> {
        match &self.links {
            Links::Known(links) => Ok(links.clone()),
            Links::InNoteOf(checkpoint) => Ok(Notes::of(repo, checkpoint)?.nested),
        }
    }
}

#[derive(Clone)]
pub struct Sides {
    pub old: Side,
    pub new: Side,
}

impl Sides {
    /// If no checkpoint comes `before`, the old side is the commit that `after` was made on.
    pub fn between(repo: &Repo, before: Option<&Checkpoint>, after: &Checkpoint) -> Self {
        let old = match before {
            Some(before) => Side::of(before),
            None => Side::committed(commit::tree_or_empty(repo, after.head.commit)),
        };
        Self {
            old,
            new: Side::of(after),
        }
    }
}
