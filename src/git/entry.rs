//! One entry of a tree.

use gix::ObjectId;
pub use gix::object::tree::EntryKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub kind: EntryKind,
    pub id: ObjectId,
}

impl Entry {
    pub fn tree(id: ObjectId) -> Self {
        Self {
            kind: EntryKind::Tree,
            id,
        }
    }

    pub fn blob(id: ObjectId) -> Self {
        Self {
            kind: EntryKind::Blob,
            id,
        }
    }

    pub fn is_tree(&self) -> bool {
        self.kind == EntryKind::Tree
    }

    /// Whether it is a file or a symbolic link.
    pub fn has_blob(&self) -> bool {
        !matches!(self.kind, EntryKind::Tree | EntryKind::Commit)
    }
}
