//! Reading objects, and staging new ones in memory until they are flushed together.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use gix::ObjectId;
use gix::hashtable::HashMap;
use gix::object::Kind;
use gix::objs::Find;

use super::command::succeeded;
use super::{Repo, loose};
use crate::model::refuse;

/// Staged bytes past this are written out early.
const MEMORY_BUDGET: usize = 16 << 20;

const MAX_KEPT_SIZE: usize = 16 << 10;

/// After this many, the command is evidently reading packs, and a look at the loose file first is wasted.
const MAX_PLAIN_MISSES: usize = 64;

/// A blob past this is streamed, never held in memory.
pub const LARGE_BLOB: u64 = 8 << 20;

/// Where new objects go.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Sink {
    /// Nowhere: commands that only look must leave no trace of the files that they hash.
    #[default]
    Discard,
    /// A temporary directory, which a `git` child is told to read too.
    Scratch(PathBuf),
    Repository,
}

#[derive(Default)]
pub(super) struct Staged {
    pub sink: Sink,
    pub objects: HashMap<ObjectId, Object>,
    pub bytes: usize,
    /// Loose objects that exist already. Git does not flush what it writes, so we must before we rely on them.
    pub reused: Vec<PathBuf>,
    /// Small objects that have been read, since one command reads the same few again and again.
    recent: HashMap<ObjectId, Object>,
    /// How often an object has turned out not to be a small one of ours.
    plain_misses: usize,
}

type Object = (Kind, Vec<u8>);

impl Staged {
    fn in_memory(&self, id: ObjectId) -> Option<&Object> {
        self.objects.get(&id).or_else(|| self.recent.get(&id))
    }

    fn keep(&mut self, id: ObjectId, object: Object) {
        if self.recent.len() >= 256 {
            self.recent.clear();
        }
        self.recent.insert(id, object);
    }
}

impl Repo {
    /// Drops whatever was staged and not flushed.
    pub fn set_sink(&self, sink: Sink) {
        *self.staged.borrow_mut() = Staged {
            sink,
            ..Staged::default()
        };
    }

    pub fn sink(&self) -> Sink {
        self.staged.borrow().sink.clone()
    }

    pub fn hash_of(&self, kind: Kind, data: &[u8]) -> Result<ObjectId> {
        Ok(gix::objs::compute_hash(self.hash(), kind, data)?)
    }

    pub fn stage(&self, kind: Kind, data: Vec<u8>) -> Result<ObjectId> {
        self.stage_unless(None, kind, data)
    }

    /// As `stage`, unless the object turns out to be `stored`, which is known to be on disk.
    pub fn stage_unless(
        &self,
        stored: Option<ObjectId>,
        kind: Kind,
        data: Vec<u8>,
    ) -> Result<ObjectId> {
        let id = self.hash_of(kind, &data)?;
        if stored == Some(id) {
            Ok(id)
        } else {
            self.stage_hashed(id, kind, data).map(|()| id)
        }
    }

    pub fn stage_hashed(&self, id: ObjectId, kind: Kind, data: Vec<u8>) -> Result<()> {
        let mut staged = self.staged.borrow_mut();
        if kind == Kind::Blob && staged.sink == Sink::Discard && staged.bytes > MEMORY_BUDGET {
            return Ok(());
        }
        staged.bytes += data.len();
        staged.objects.insert(id, (kind, data));
        let full = staged.bytes > MEMORY_BUDGET && staged.sink != Sink::Discard;
        drop(staged);
        if full { self.flush_objects() } else { Ok(()) }
    }

    /// Looks at an object that is in memory, or is a small one of ours: all that most checkpoints read.
    fn cached_object<T>(&self, id: ObjectId, look: impl FnOnce(&Object) -> T) -> Option<T> {
        let mut staged = self.staged.borrow_mut();
        if staged.in_memory(id).is_none()
            && staged.plain_misses < MAX_PLAIN_MISSES
            && id.kind() == self.hash()
        {
            match loose::read_plain(&loose::path(&self.objects_dir(), id)) {
                Some(object) => staged.keep(id, object),
                None => staged.plain_misses += 1,
            }
        }
        staged.in_memory(id).map(look)
    }

    pub fn has_object(&self, id: ObjectId) -> bool {
        self.cached_object(id, |_| ()).is_some()
            || self
                .gix
                .try_find_header(id)
                .is_ok_and(|found| found.is_some())
    }

    /// The kind and size of an object, without fetching it.
    pub fn header(&self, id: ObjectId) -> Result<(Kind, u64)> {
        if let Some(header) = self.cached_object(id, |(kind, data)| (*kind, data.len() as u64)) {
            return Ok(header);
        }
        if id.kind() != self.hash() {
            bail!(unreadable(id, "its id is of another hash function"));
        }
        let found = match &self.passing_view.borrow().0 {
            Some(view) => gix::objs::FindHeader::try_header(view, &id),
            None => gix::objs::FindHeader::try_header(&self.gix.objects, &id),
        };
        match found {
            Ok(Some(header)) => Ok((header.kind, header.size)),
            Ok(None) if id == self.empty_tree() => Ok((Kind::Tree, 0)),
            Ok(None) => bail!(unreadable(id, "it is missing")),
            Err(_) => bail!(unreadable(id, "it is empty or damaged")),
        }
    }

    pub fn read(&self, id: ObjectId, expected: Kind) -> Result<Vec<u8>> {
        let (kind, data) = match self.cached_object(id, Object::clone) {
            Some(object) => object,
            None if id.kind() != self.hash() => {
                bail!(unreadable(id, "its id is of another hash function"))
            }
            None => match self.find(id) {
                Ok(Some(object)) if object.0 == Kind::Blob || object.1.len() > MAX_KEPT_SIZE => {
                    object
                }
                Ok(Some(object)) => {
                    self.staged.borrow_mut().keep(id, object.clone());
                    object
                }
                Ok(None) if self.is_partial() => (expected, self.fetch_and_read(id, expected)?),
                Ok(None) => bail!(unreadable(id, "it is missing")),
                Err(_) => bail!(unreadable(id, "it is empty or damaged")),
            },
        };
        if kind != expected {
            bail!(unreadable(id, &format!("it is a {kind}, not a {expected}")));
        }
        Ok(data)
    }

    /// What is read from a pack stays in memory for as long as the pack is mapped, so a command that reads much goes
    /// through a view of the objects that it replaces now and then.
    fn find(&self, id: ObjectId) -> Result<Option<Object>> {
        const BYTES_PER_VIEW: usize = 24 << 20;
        let (view, read) = &mut *self.passing_view.borrow_mut();
        if *read > BYTES_PER_VIEW {
            (*view, *read) = (Some(gix::odb::at(self.objects_dir(), self.hash())?), 0);
        }
        let mut data = Vec::new();
        let found = match view {
            Some(view) => view.try_find(&id, &mut data),
            None => self.gix.objects.try_find(&id, &mut data),
        };
        let kind = found?.map(|object| object.kind);
        *read += data.len();
        Ok(kind.map(|kind| (kind, data)))
    }

    /// For objects that someone else may have written: the size is checked before anything is inflated.
    pub fn read_at_most(&self, id: ObjectId, expected: Kind, limit: u64) -> Result<Vec<u8>> {
        if let Ok((_, size)) = self.header(id)
            && size > limit
        {
            bail!(
                "object {id} is larger than the limit of {}",
                crate::model::text::size(limit)
            );
        }
        self.read(id, expected)
    }

    /// Copies a blob of any size to `out`, and checks that it is what its id says.
    pub fn copy_blob(&self, id: ObjectId, out: &mut dyn Write) -> Result<()> {
        let found = match self.header(id) {
            // Git would map the whole of a loose object into memory.
            Ok((Kind::Blob, size)) if size > LARGE_BLOB => {
                match loose::open(&loose::path(&self.objects_dir(), id)) {
                    Ok(mut content) => self.copy_hashing(&mut content, size, out)?,
                    Err(_) => self.copy_through_git(id, size, out)?,
                }
            }
            _ => {
                let data = self.read(id, Kind::Blob)?;
                out.write_all(&data)?;
                Some(self.hash_of(Kind::Blob, &data)?)
            }
        };
        if found != Some(id) {
            bail!(unreadable(id, "its content is damaged"));
        }
        Ok(())
    }

    fn copy_through_git(
        &self,
        id: ObjectId,
        size: u64,
        out: &mut dyn Write,
    ) -> Result<Option<ObjectId>> {
        let git = self.plumbing().args([
            "-c",
            "core.packedGitWindowSize=8m",
            "-c",
            "core.packedGitLimit=32m",
        ]);
        let mut child = git.args(["cat-file", "blob", &id.to_string()]).spawn()?;
        let mut stream = child.stdout.take().context("git gave no output")?;
        let copied = self.copy_hashing(&mut stream, size, out);
        drop(stream);
        let finished = succeeded(child.wait_with_output()?);
        Ok(copied?.filter(|_| finished.is_ok()))
    }

    /// Copies `size` bytes and returns their id as a blob, or `None` if there are fewer.
    pub(super) fn copy_hashing(
        &self,
        from: &mut dyn Read,
        size: u64,
        out: &mut dyn Write,
    ) -> io::Result<Option<ObjectId>> {
        let mut hasher = gix::hash::hasher(self.hash());
        hasher.update(&gix::objs::encode::loose_header(Kind::Blob, size));
        let (mut from, mut buffer) = (from.take(size), vec![0; 256 << 10]);
        loop {
            match from.read(&mut buffer)? {
                0 => return Ok(hasher.try_finalize().ok().filter(|_| from.limit() == 0)),
                length => {
                    hasher.update(&buffer[..length]);
                    out.write_all(&buffer[..length])?;
                }
            }
        }
    }

    /// The commits whose ids start with `hex`.
    pub fn commits_with_prefix(&self, hex: &str) -> Vec<gix::ObjectId> {
        let mut found = std::collections::HashSet::new();
        if let Some(prefix) = gix::hash::Prefix::from_hex(hex)
            .ok()
            .filter(|_| hex.len() <= self.hash().len_in_hex())
        {
            let _ = self.gix.objects.lookup_prefix(prefix, Some(&mut found));
        }
        found
            .into_iter()
            .filter(|id| matches!(self.header(*id), Ok((gix::object::Kind::Commit, _))))
            .collect()
    }

    /// The newest commit, whether or not anything refers to it, whose text ends with `ending`. It reads them all.
    pub fn commit_ending_with(&self, ending: &str) -> Result<Option<ObjectId>> {
        let commits = self
            .gix
            .objects
            .iter()?
            .flatten()
            .filter(|id| matches!(self.header(*id), Ok((Kind::Commit, _))));
        let matching = commits.filter(|id| {
            self.read(*id, Kind::Commit)
                .is_ok_and(|data| data.ends_with(ending.as_bytes()))
        });
        Ok(matching.max_by_key(|id| {
            self.gix
                .find_commit(*id)
                .ok()
                .and_then(|commit| Some(commit.time().ok()?.seconds))
        }))
    }

    pub fn is_partial(&self) -> bool {
        let promises = |remote: &String| {
            self.config_flag(&format!("remote.{remote}.promisor"), false)
                .unwrap_or(false)
        };
        self.config_text("extensions.partialClone").is_some() || self.remotes().iter().any(promises)
    }

    /// gix cannot fetch what a partial clone lacks; git does it on demand.
    fn fetch_and_read(&self, id: ObjectId, kind: Kind) -> Result<Vec<u8>> {
        let git = self
            .plumbing()
            .args(["cat-file", &kind.to_string(), &id.to_string()]);
        git.run()
            .map_err(|error| unreadable(id, &format!("it could not be fetched: {error}")))
    }

    pub(super) fn objects_dir(&self) -> PathBuf {
        let configured: &Path = self.gix.objects.store_ref().path();
        self.gix.current_dir().join(configured)
    }
}

fn unreadable(id: ObjectId, why: &str) -> anyhow::Error {
    refuse(format!("cannot read object {id}: {why}"))
        .hint("'git checkpoint doctor' shows what is affected; fetching from a clone that has it brings it back")
        .into()
}
