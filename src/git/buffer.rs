//! New objects, held in memory until they are written together.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;
use std::rc::Rc;

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::hashtable::HashMap;
use gix::object::Kind;
use gix::objs::{Exists, FindExt, Header};

use super::command::Git;
use super::durable::{self, Batch, PlannedMove};
use super::loose::{self, Object};
use super::objects::{LARGE_BLOB, Objects, check_copy, data_if_kind};
use super::repo::Repo;
use super::scratch::Scratch;
use crate::model::Uid;
use crate::platform::{disk, parallel};

/// When the pending objects pass this size, they are written out early.
const MEMORY_BUDGET: usize = 16 << 20;

/// Where a buffer's objects end up. It is fixed when the buffer is made.
enum Destination {
    Repository,
    Scratch(Box<Scratch>),
    /// Blobs are only hashed. Trees stay in memory.
    Nowhere,
}

/// It reads as its repository with the new objects added. Dropping it drops whatever was not flushed.
pub struct ObjectBuffer {
    repo: Rc<Repo>,
    destination: Destination,
    pending: RefCell<HashMap<ObjectId, Object>>,
    pending_bytes: Cell<usize>,
    /// Objects that the repository had already, which the next flush must cover too.
    batch: RefCell<Batch>,
    /// Why a flush has failed. No later one succeeds, or a caller that went on would name objects that were never written.
    failure: RefCell<Option<String>>,
    /// See `durable_for_thread`.
    has_company: bool,
}

impl ObjectBuffer {
    /// A buffer that writes to the repository. The caller must hold the worktree's lock.
    pub fn durable(repo: Rc<Repo>) -> Result<Self> {
        durable::clear_temporary_files(&repo.paths().new_objects())?;
        Ok(Self::new(repo, Destination::Repository))
    }

    /// As `durable`, for one of several threads that write at once under the same lock.
    pub fn durable_for_thread(repo: Rc<Repo>) -> Self {
        Self {
            has_company: true,
            ..Self::new(repo, Destination::Repository)
        }
    }

    /// A buffer whose objects can all be read, by git too, and never reach the repository.
    pub fn scratch(repo: Rc<Repo>) -> Self {
        Self::new(repo, Destination::Scratch(Box::default()))
    }

    /// A scratch buffer that can read what this durable one has. That is flushed for the purpose.
    pub fn scratch_on_top(&self) -> Result<Self> {
        self.flush()?;
        Ok(Self::scratch(self.repo.clone()))
    }

    /// A buffer for finding out which files have changed. Its new blobs cannot be read.
    pub fn hashes_only(repo: Rc<Repo>) -> Self {
        Self::new(repo, Destination::Nowhere)
    }

    fn new(repo: Rc<Repo>, destination: Destination) -> Self {
        Self {
            repo,
            destination,
            pending: RefCell::default(),
            pending_bytes: Cell::new(0),
            batch: RefCell::default(),
            failure: RefCell::default(),
            has_company: false,
        }
    }

    pub fn is_durable(&self) -> bool {
        matches!(self.destination, Destination::Repository)
    }

    /// Whether the blobs that are added can be read back.
    pub fn keeps_blobs(&self) -> bool {
        !matches!(self.destination, Destination::Nowhere)
    }

    pub fn add(&self, kind: Kind, data: Vec<u8>) -> Result<ObjectId> {
        let id = self.hash_of(kind, &data)?;
        self.add_hashed(id, kind, data)?;
        Ok(id)
    }

    /// As `add`, for an object whose id the caller has computed.
    pub fn add_hashed(&self, id: ObjectId, kind: Kind, data: Vec<u8>) -> Result<()> {
        if kind == Kind::Blob && !self.keeps_blobs() {
            return Ok(());
        }
        self.pending_bytes.update(|bytes| bytes + data.len());
        self.pending.borrow_mut().insert(id, Object { kind, data });
        if self.pending_bytes.get() > MEMORY_BUDGET {
            self.flush()?;
        }
        Ok(())
    }

    /// Adds the first `size` bytes of a large file without holding them in memory. `None` if it has shrunk.
    pub fn add_file(&self, file: &mut File, size: u64) -> Result<Option<ObjectId>> {
        let repo = &*self.repo;
        // Hashing is much quicker than compressing, and the blob may well be stored already.
        let Some(id) = loose::copy_hashing(repo.hash(), file, size, &mut io::sink())? else {
            return Ok(None);
        };
        match &self.destination {
            Destination::Nowhere => Ok(Some(id)),
            Destination::Scratch(_) if self.contains(id) => Ok(Some(id)),
            Destination::Scratch(scratch) => {
                let path = scratch.directory()?.join(Uid::random().to_string());
                let written = self.compress_file(file, size, &path)?;
                if let Some(id) = written {
                    disk::rename(&path, &scratch.place_for(id)?)?;
                }
                Ok(written)
            }
            Destination::Repository => {
                if self.batch.borrow_mut().reuse(repo, id) {
                    return Ok(Some(id));
                }
                let path = durable::temporary_directory(repo)?.join(Uid::random().to_string());
                let written = self.compress_file(file, size, &path)?;
                if let Some(id) = written {
                    let mut batch = Batch::default();
                    batch.add_file(id, path);
                    batch.commit(repo)?;
                }
                Ok(written)
            }
        }
    }

    /// Makes sure that a stored object outlasts a `git gc` under way. False if it has to be made again.
    pub fn freshen(&self, id: ObjectId) -> Result<bool> {
        if !self.is_durable() {
            return Ok(self.contains(id));
        }
        if self.pending.borrow().contains_key(&id) || self.batch.borrow_mut().reuse(&self.repo, id)
        {
            return Ok(true);
        }
        let Ok(header) = self.repo.header(id) else {
            return Ok(false);
        };
        match self.repo.read_at_most(id, header.kind, LARGE_BLOB) {
            Ok(data) => Ok(self.add(header.kind, data)? == id),
            Err(_) => Ok(false),
        }
    }

    /// The file may have changed since it was hashed, so this returns the id of what it has written.
    fn compress_file(&self, file: &mut File, size: u64, path: &Path) -> Result<Option<ObjectId>> {
        file.rewind()?;
        let header = Header {
            kind: Kind::Blob,
            size,
        };
        let mut written = None;
        loose::write_compressed(path, header, |out| {
            written = loose::copy_hashing(self.repo.hash(), file, size, out)?;
            Ok(())
        })?;
        if written.is_none() {
            disk::remove(path)?;
        }
        Ok(written)
    }

    /// Writes the pending objects to their destination.
    pub fn flush(&self) -> Result<()> {
        self.flush_for(&[])
    }

    /// As `flush`, and also writes the claims of the refs that are about to move, which saves a wait for the disk.
    pub fn flush_for(&self, moves: &[PlannedMove]) -> Result<()> {
        if let Some(cause) = &*self.failure.borrow() {
            bail!("{cause}");
        }
        let written = match &self.destination {
            Destination::Nowhere => return Ok(()),
            Destination::Scratch(scratch) => self.write_to_scratch(scratch),
            Destination::Repository => self.write_to_repository(moves),
        };
        if let Err(error) = written {
            self.failure.replace(Some(format!("{error:#}")));
            return Err(error);
        }
        self.pending.take();
        self.pending_bytes.set(0);
        Ok(())
    }

    fn write_to_repository(&self, moves: &[PlannedMove]) -> Result<()> {
        let pending = self.pending.borrow();
        let objects = pending.iter().map(|(id, object)| (*id, object)).collect();
        let mut batch = self.batch.take();
        batch.has_company = self.has_company;
        batch.add_objects(&self.repo, objects)?;
        for planned in moves {
            batch.add_claim(&self.repo, planned)?;
        }
        batch.commit(&self.repo)
    }

    fn write_to_scratch(&self, scratch: &Scratch) -> Result<()> {
        let pending = self.pending.borrow();
        let stored = durable::without_refreshing(&self.repo);
        let mut files = Vec::new();
        for (&id, object) in pending.iter() {
            if !stored.exists(&id) && scratch.file_of(id).is_none() {
                files.push((scratch.place_for(id)?, object));
            }
        }
        let write = |(path, object): &(_, &Object)| loose::write(Path::new(path), object).map(drop);
        parallel::map(&files, parallel::workers(), write)
            .into_iter()
            .collect()
    }

    /// The repository for gix's own algorithms, in which they find the new objects too.
    pub fn gix(&self) -> Result<&gix::Repository> {
        self.flush()?;
        match &self.destination {
            Destination::Scratch(scratch) => scratch.view(&self.repo),
            Destination::Repository | Destination::Nowhere => Ok(&self.repo.gix),
        }
    }

    /// Makes a git command find the new objects.
    pub(super) fn readable_by(&self, git: Git) -> Result<Git> {
        self.flush()?;
        let Destination::Scratch(scratch) = &self.destination else {
            return Ok(git);
        };
        let environment = &self.repo.environment;
        Ok(environment.add_alternate(git, scratch.directory()?))
    }

    /// Makes `git hash-object` put its objects where this buffer's go.
    pub(super) fn written_by(&self, hash_object: Git) -> Result<Git> {
        Ok(match &self.destination {
            Destination::Nowhere => hash_object,
            Destination::Scratch(scratch) => hash_object
                .arg("-w")
                .env("GIT_OBJECT_DIRECTORY", scratch.directory()?),
            Destination::Repository => hash_object.arg("-w"),
        })
    }

    /// The scratch directory, if the object has been written there.
    fn scratch_with(&self, id: ObjectId) -> Option<&Scratch> {
        match &self.destination {
            Destination::Scratch(scratch) if scratch.file_of(id).is_some() => Some(scratch),
            _ => None,
        }
    }
}

impl Objects for ObjectBuffer {
    fn repo(&self) -> &Repo {
        &self.repo
    }

    fn contains(&self, id: ObjectId) -> bool {
        self.pending.borrow().contains_key(&id)
            || self.scratch_with(id).is_some()
            || self.repo.contains(id)
    }

    fn header(&self, id: ObjectId) -> Result<Header> {
        if let Some(object) = self.pending.borrow().get(&id) {
            return Ok(object.header());
        }
        let Some(scratch) = self.scratch_with(id) else {
            return self.repo.header(id);
        };
        let header = scratch.view(&self.repo)?.find_header(id)?;
        Ok(Header {
            kind: header.kind(),
            size: header.size(),
        })
    }

    fn read(&self, id: ObjectId, expected: Kind) -> Result<Vec<u8>> {
        if let Some(object) = self.pending.borrow().get(&id) {
            return data_if_kind(id, object.clone(), expected);
        }
        let Some(scratch) = self.scratch_with(id) else {
            return self.repo.read(id, expected);
        };
        let mut data = Vec::new();
        let kind = scratch.view(&self.repo)?.objects.find(&id, &mut data)?.kind;
        data_if_kind(id, Object { kind, data }, expected)
    }

    fn copy_blob(&self, id: ObjectId, out: &mut dyn Write) -> Result<()> {
        if self.pending.borrow().contains_key(&id) {
            return Ok(out.write_all(&self.read(id, Kind::Blob)?)?);
        }
        let Some(path) = self.scratch_with(id).and_then(|found| found.file_of(id)) else {
            return self.repo.copy_blob(id, out);
        };
        let size = self.header(id)?.size;
        let copied = loose::copy_hashing(self.repo.hash(), &mut loose::open(&path)?, size, out)?;
        check_copy(id, copied)
    }
}

/// A quick test of whether the repository has an object, for many that may well be absent.
pub fn presence_test(repo: &Repo) -> impl Fn(ObjectId) -> bool + use<> {
    let database = durable::without_refreshing(repo);
    move |id| database.exists(&id)
}
