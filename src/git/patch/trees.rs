//! Temporary trees that hold just the files of a patch.

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;

use crate::git::buffer::ObjectBuffer;
use crate::git::command::Git;
use crate::git::diff::Change;
use crate::git::objects::Objects;
use crate::git::tree::{self, Entry};

/// The two sides of a patch.
#[derive(Clone, Copy)]
pub(super) struct Trees {
    pub old: ObjectId,
    pub new: ObjectId,
}

impl Trees {
    /// Git, about to compare the two.
    pub fn diff_tree(self, objects: &ObjectBuffer) -> Result<Git> {
        let git = objects
            .repo()
            .plumbing()
            .args(["diff-tree", "-r", "--no-ext-diff", "--no-textconv"])
            .args([self.old.to_string(), self.new.to_string()]);
        objects.readable_by(git)
    }
}

struct File<'a> {
    path: &'a [u8],
    entry: Entry,
}

/// Adds two trees that differ in just `changes`, which are sorted by path.
pub(super) fn of_changes(objects: &ObjectBuffer, changes: &[&Change]) -> Result<Trees> {
    let mut old_files = Vec::new();
    let mut new_files = Vec::new();
    for change in changes {
        let path = change.path.as_bytes();
        old_files.extend(change.old.map(|entry| File { path, entry }));
        new_files.extend(change.new.map(|entry| File { path, entry }));
    }
    Ok(Trees {
        old: write(objects, &old_files)?,
        new: write(objects, &new_files)?,
    })
}

/// Adds the tree of `files`, which are sorted by path.
///
/// A nested repository may be in it twice: as a gitlink, and as the directory of its files. Git would not commit such
/// a tree, but it compares the two as separate entries.
fn write(objects: &ObjectBuffer, files: &[File]) -> Result<ObjectId> {
    write_directory(objects, files, 0)
}

/// The first `prefix_length` bytes of every path are the directory and its slash.
fn write_directory(
    objects: &ObjectBuffer,
    files: &[File],
    prefix_length: usize,
) -> Result<ObjectId> {
    let mut entries = Vec::new();
    let mut rest = files;
    while let Some(first) = rest.first() {
        let relative = &first.path[prefix_length..];
        let Some(slash) = relative.find_byte(b'/') else {
            entries.push((relative, first.entry));
            rest = &rest[1..];
            continue;
        };
        let prefix = &first.path[..=prefix_length + slash];
        let count = rest.partition_point(|file| file.path.starts_with(prefix));
        let subtree = write_directory(objects, &rest[..count], prefix.len())?;
        entries.push((&relative[..slash], Entry::tree(subtree)));
        rest = &rest[count..];
    }
    tree::write(objects, &entries)
}
