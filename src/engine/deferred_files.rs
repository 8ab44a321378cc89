//! The files of one moment, kept outside the repository because another process held the worktree's lock.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Result, ensure};
use gix::ObjectId;
use gix::object::Kind;
use serde::{Deserialize, Serialize};

use super::access::Access;
use super::capture::capture;
use super::nested::link_at;
use super::preview::Preview;
use super::transaction::Transaction;
use super::working_state::{WorkingState, details_digest};
use super::workspace::Workspace;
use crate::git::{LARGE_BLOB, ObjectBuffer, Objects, tree};
use crate::model::note::{Exact, Link, Omission};
use crate::model::{BlobId, Head};
use crate::platform::disk;
use crate::worktree::checkout::journal;
use crate::worktree::{Details, Files};

const NESTED_UNSAVED: &str = "a nested repository that could not be saved: a lock was held";

/// It goes with a directory that has a file for each object that the repository lacked.
#[derive(Serialize, Deserialize)]
pub struct DeferredFiles {
    tree: BlobId,
    exact: Exact,
    omitted: Vec<Omission>,
    links: Vec<Link>,
    base: Option<BlobId>,
    branch: Option<String>,
    new_trees: Vec<BlobId>,
    new_blobs: Vec<BlobId>,
}

impl DeferredFiles {
    /// Scans the working tree without its lock, and copies the new objects to `directory`.
    pub fn capture(workspace: &Workspace, directory: &Path) -> Result<Self> {
        let mut preview = Preview::new(workspace)?;
        let session = preview.current_session()?;
        let present = capture(&mut preview, &session)?;
        // Until a restore has finished, the files are half changed, and those that it exposes are not held.
        ensure!(
            !journal::is_open(workspace.repo()),
            "a restore is under way"
        );

        let objects = preview.objects();
        let mut files = Self {
            tree: BlobId(present.files.tree),
            exact: present.files.details.add_to(objects)?,
            omitted: present.files.omitted,
            links: Vec::new(),
            base: present.head.commit.map(BlobId),
            branch: present.head.branch,
            new_trees: Vec::new(),
            new_blobs: Vec::new(),
        };
        // No checkpoint is made in a nested repository, so only one that has not changed can be linked.
        for link in present.links {
            match link_at(&session.note.nested, &link.path) {
                Some(saved) if saved.files == link.files => files.links.push(saved.clone()),
                _ => files.omitted.push(Omission::new(link.path, NESTED_UNSAVED)),
            }
        }
        files.copy_tree(objects, present.files.tree, directory)?;
        if let Some(BlobId(list)) = files.exact.exceptions {
            files.copy_blob(objects, list, directory)?;
        }
        Ok(files)
    }

    fn copy_tree(&mut self, objects: &ObjectBuffer, id: ObjectId, directory: &Path) -> Result<()> {
        if !needs_copy(objects, id, directory) {
            return Ok(());
        }
        let data = objects.read(id, Kind::Tree)?;
        disk::create(&directory.join(id.to_string()), disk::PRIVATE, &data)?;
        self.new_trees.push(BlobId(id));
        for entry in tree::read(objects, id)?.into_values() {
            if entry.is_tree() {
                self.copy_tree(objects, entry.id, directory)?;
            } else if entry.has_blob() {
                self.copy_blob(objects, entry.id, directory)?;
            }
        }
        Ok(())
    }

    fn copy_blob(&mut self, objects: &ObjectBuffer, id: ObjectId, directory: &Path) -> Result<()> {
        if needs_copy(objects, id, directory) {
            let path = directory.join(id.to_string());
            disk::create_with(&path, disk::PRIVATE, |file| objects.copy_blob(id, file))?;
            self.new_blobs.push(BlobId(id));
        }
        Ok(())
    }

    /// Adds the objects in `directory` to the transaction. It fails if the files can no longer be used.
    pub(super) fn load(&self, transaction: &Transaction, directory: &Path) -> Result<WorkingState> {
        let objects = transaction.objects();
        for &BlobId(id) in &self.new_trees {
            add_copy(objects, Kind::Tree, id, directory)?;
        }
        // `forget` may have been run since, and the content of that path must not enter the repository again.
        for path in &transaction.state().held {
            let entry = tree::entry_at(objects, self.tree.0, path)?;
            ensure!(entry.is_none(), "'{path}' is now kept out of checkpoints");
        }
        for &BlobId(id) in &self.new_blobs {
            add_copy(objects, Kind::Blob, id, directory)?;
        }
        self.check_is_whole(objects)?;

        let details = Details::load(objects, &self.exact)?;
        Ok(WorkingState {
            details: details_digest(&details, &self.links),
            files: Files {
                tree: self.tree.0,
                details,
                omitted: self.omitted.clone(),
            },
            links: self.links.clone(),
            head: Head {
                commit: self.base.map(|base| base.0),
                branch: self.branch.clone(),
            },
            worktree: objects.repo().worktree_id(),
            is_complete: true,
            checkpoint: None,
            is_present: false,
        })
    }

    /// `git gc` may have removed an object that was not copied because the repository had it.
    fn check_is_whole(&self, objects: &ObjectBuffer) -> Result<()> {
        tree::read(objects, self.tree.0)?;
        if objects.repo().is_partial() {
            return Ok(());
        }
        for &BlobId(id) in &self.new_trees {
            for entry in tree::read(objects, id)?.into_values() {
                if entry.is_tree() || entry.has_blob() {
                    objects.header(entry.id)?;
                }
            }
        }
        Ok(())
    }
}

fn needs_copy(objects: &ObjectBuffer, id: ObjectId, directory: &Path) -> bool {
    !objects.repo().contains(id) && objects.contains(id) && !directory.join(id.to_string()).exists()
}

fn add_copy(objects: &ObjectBuffer, kind: Kind, id: ObjectId, directory: &Path) -> Result<()> {
    let path = directory.join(id.to_string());
    let size = path.metadata()?.len();
    let added = if kind == Kind::Blob && size > LARGE_BLOB {
        objects.add_file(&mut File::open(&path)?, size)?
    } else {
        Some(objects.add(kind, fs::read(&path)?)?)
    };
    ensure!(added == Some(id), "'{}' is damaged", path.display());
    Ok(())
}
