//! The shortcuts through which a repository's objects are read. `docs/performance.md` has what each one gains.
//!
//! An object's id fixes its content, so nothing here can go stale.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use gix::ObjectId;
use gix::hashtable::HashMap;
use gix::object::Kind;
use gix::objs::{Find, FindHeader};

use super::entry::Entry;
use super::loose::{self, Object};

const MAX_RECENT_OBJECTS: usize = 256;
const MAX_RECENT_SIZE: usize = 16 << 10;
/// After this many objects that were not small and loose, the command is evidently reading packs.
const MAX_UNCOMPRESSED_MISSES: usize = 64;
/// What is read from a pack stays in memory while the pack is mapped, so packs are opened again after this much.
const BYTES_BEFORE_REOPENING: usize = 24 << 20;

#[derive(Default)]
pub struct ReadCache {
    /// Small objects that have been read, since one command reads the same few again and again.
    recent: RefCell<HashMap<ObjectId, Object>>,
    uncompressed_misses: Cell<usize>,
    /// The object database, once it has been opened again.
    reopened: RefCell<Option<gix::odb::Handle>>,
    bytes_since_opening: Cell<usize>,
    /// The trees that the last lookup of a path went through, outermost first.
    pub last_lookup: RefCell<Vec<ParsedTree>>,
}

pub struct ParsedTree {
    pub id: ObjectId,
    pub entries: BTreeMap<Vec<u8>, Entry>,
}

impl ReadCache {
    /// Calls `inspect` on an object that was read recently, or that we wrote uncompressed.
    /// Most checkpoints read no other.
    pub fn with_small_object<T>(
        &self,
        objects_dir: &Path,
        id: ObjectId,
        inspect: impl FnOnce(&Object) -> T,
    ) -> Option<T> {
        if let Some(object) = self.recent.borrow().get(&id) {
            return Some(inspect(object));
        }
        let misses = self.uncompressed_misses.get();
        if misses >= MAX_UNCOMPRESSED_MISSES {
            return None;
        }
        let Some(object) = loose::read_uncompressed(&loose::path(objects_dir, id)) else {
            self.uncompressed_misses.set(misses + 1);
            return None;
        };
        let result = inspect(&object);
        self.keep(id, object);
        Some(result)
    }

    /// The header of any object, through gix.
    pub fn find_header(
        &self,
        gix: &gix::Repository,
        id: ObjectId,
    ) -> Result<Option<gix::objs::Header>> {
        match &*self.reopened.borrow() {
            Some(database) => Ok(database.try_header(&id)?),
            None => Ok(FindHeader::try_header(&gix.objects, &id)?),
        }
    }

    /// Any object, through gix.
    pub fn find(
        &self,
        gix: &gix::Repository,
        objects_dir: &Path,
        id: ObjectId,
    ) -> Result<Option<Object>> {
        if self.bytes_since_opening.get() > BYTES_BEFORE_REOPENING {
            let database = gix::odb::at(objects_dir, gix.object_hash())?;
            self.reopened.replace(Some(database));
            self.bytes_since_opening.set(0);
        }
        let mut data = Vec::new();
        let found = match &*self.reopened.borrow() {
            Some(database) => database.try_find(&id, &mut data)?,
            None => gix.objects.try_find(&id, &mut data)?,
        };
        let Some(kind) = found.map(|object| object.kind) else {
            return Ok(None);
        };
        self.bytes_since_opening.update(|bytes| bytes + data.len());
        let object = Object { kind, data };
        if kind != Kind::Blob && object.data.len() <= MAX_RECENT_SIZE {
            self.keep(id, object.clone());
        }
        Ok(Some(object))
    }

    fn keep(&self, id: ObjectId, object: Object) {
        let mut recent = self.recent.borrow_mut();
        if recent.len() >= MAX_RECENT_OBJECTS {
            recent.clear();
        }
        recent.insert(id, object);
    }
}
