//! Temporary trees that hold just the files of a patch.

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;

use crate::git::buffer::ObjectBuffer;
use crate::git::tree::{self, Entry};

pub(super) struct File<'a> {
    pub path: &'a [u8],
    pub entry: Entry,
}

/// Adds the tree of `files`, which are sorted by path.
///
/// A nested repository may be in it twice: as a gitlink, and as the directory of its files. Git would not commit such
/// a tree, but it compares the two as separate entries.
pub(super) fn write(objects: &ObjectBuffer, files: &[File]) -> Result<ObjectId> {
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
