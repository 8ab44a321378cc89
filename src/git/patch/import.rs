//! Bringing the files of a nested repository into the patch of the outer one.

use anyhow::Result;
use gix::ObjectId;
use gix::hashtable::HashMap;
use gix::object::Kind;

use crate::git::buffer::ObjectBuffer;
use crate::git::diff::Change;
use crate::git::objects::Objects;
use crate::git::tree::Entry;

/// Gives the entries of another repository ids that mean the same in `objects`.
pub(super) struct Importer<'a> {
    pub source: &'a dyn Objects,
    pub objects: &'a ObjectBuffer,
    pub with_content: bool,
    /// The id in `objects` of each blob that has been copied.
    pub imported: HashMap<ObjectId, ObjectId>,
}

impl Importer<'_> {
    pub fn import(&mut self, change: &mut Change) -> Result<()> {
        for entry in change.old.iter_mut().chain(&mut change.new) {
            entry.id = self.id_for(*entry)?;
        }
        Ok(())
    }

    fn id_for(&mut self, entry: Entry) -> Result<ObjectId> {
        if let Some(id) = self.imported.get(&entry.id) {
            return Ok(*id);
        }
        if self.with_content && entry.has_blob() {
            let content = self.source.read(entry.id, Kind::Blob)?;
            let id = self.objects.add(Kind::Blob, content)?;
            self.imported.insert(entry.id, id);
            return Ok(id);
        }
        if entry.id.kind() == self.objects.repo().hash() {
            return Ok(entry.id);
        }
        // An id of another hash function does not fit in a tree. Git only compares this one with others.
        self.objects.hash_of(Kind::Blob, entry.id.as_bytes())
    }
}
