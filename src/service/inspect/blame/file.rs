//! Reading one file out of a tree.

use anyhow::Result;
use gix::ObjectId;
use gix::object::Kind;

use crate::git::{Objects, tree};
use crate::model::RepoPath;

pub const MAX_FILE_SIZE: u64 = 8 << 20;

/// `None` if there is nothing at `path`, or a directory or a submodule.
pub fn blob_at(objects: &dyn Objects, root: ObjectId, path: &RepoPath) -> Result<Option<ObjectId>> {
    match tree::entry_at(objects, root, path)? {
        Some(entry) if entry.has_blob() => Ok(Some(entry.id)),
        _ => Ok(None),
    }
}

pub fn read(objects: &dyn Objects, blob: ObjectId) -> Result<Vec<u8>> {
    objects.read_at_most(blob, Kind::Blob, MAX_FILE_SIZE)
}

/// A file that does not exist has no lines.
pub fn read_or_empty(objects: &dyn Objects, blob: Option<ObjectId>) -> Result<Vec<u8>> {
    match blob {
        Some(blob) => read(objects, blob),
        None => Ok(Vec::new()),
    }
}
