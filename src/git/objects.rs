//! Reading objects.

use std::io::Write;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use gix::ObjectId;
use gix::object::Kind;
use gix::objs::Header;

use super::command::stdout_if_successful;
use super::loose::{self, Object};
use super::repo::Repo;
use crate::model::{Error, ErrorKind, text};

/// A blob past this size is streamed, and never held in memory.
pub const LARGE_BLOB: u64 = 8 << 20;

/// Somewhere to read objects from: a repository, or a buffer of new objects on top of one.
pub trait Objects {
    fn repo(&self) -> &Repo;

    fn contains(&self, id: ObjectId) -> bool;

    /// The kind and size of an object. A partial clone does not fetch it.
    fn header(&self, id: ObjectId) -> Result<Header>;

    fn read(&self, id: ObjectId, expected: Kind) -> Result<Vec<u8>>;

    /// Copies a blob of any size to `out`, and checks that it is what its id says.
    fn copy_blob(&self, id: ObjectId, out: &mut dyn Write) -> Result<()>;

    /// For objects that someone else may have written: the size is checked before anything is inflated.
    fn read_at_most(&self, id: ObjectId, expected: Kind, limit: u64) -> Result<Vec<u8>> {
        if self.header(id).is_ok_and(|header| header.size > limit) {
            let limit = text::size(limit);
            let message = format!("object {id} is larger than the limit of {limit}");
            bail!(Error::new(ErrorKind::TooLarge, message));
        }
        self.read(id, expected)
    }

    /// The id that an object has, or would have.
    fn hash_of(&self, kind: Kind, data: &[u8]) -> Result<ObjectId> {
        Ok(gix::objs::compute_hash(self.repo().hash(), kind, data)?)
    }
}

impl Objects for Repo {
    fn repo(&self) -> &Repo {
        self
    }

    fn contains(&self, id: ObjectId) -> bool {
        if id.kind() != self.hash() {
            return false;
        }
        small_header(self, id).is_some() || matches!(self.gix.try_find_header(id), Ok(Some(_)))
    }

    fn header(&self, id: ObjectId) -> Result<Header> {
        check_hash_function(self, id)?;
        if let Some(header) = small_header(self, id) {
            return Ok(header);
        }
        match self.read_cache.find_header(&self.gix, id) {
            Ok(Some(header)) => Ok(header),
            Ok(None) if id == self.empty_tree() => Ok(Header {
                kind: Kind::Tree,
                size: 0,
            }),
            Ok(None) => bail!(unreadable(id, "it is missing")),
            Err(_) => bail!(unreadable(id, "it is empty or damaged")),
        }
    }

    fn read(&self, id: ObjectId, expected: Kind) -> Result<Vec<u8>> {
        check_hash_function(self, id)?;
        let cache = &self.read_cache;
        if let Some(object) = cache.with_small_object(&self.objects_dir, id, Object::clone) {
            return data_if_kind(id, object, expected);
        }
        match cache.find(&self.gix, self.readable_objects_dir(), id) {
            Ok(Some(object)) => data_if_kind(id, object, expected),
            Ok(None) if self.is_partial() => fetch_and_read(self, id, expected),
            Ok(None) => bail!(unreadable(id, "it is missing")),
            Err(_) => bail!(unreadable(id, "it is empty or damaged")),
        }
    }

    fn copy_blob(&self, id: ObjectId, out: &mut dyn Write) -> Result<()> {
        let copied = match self.header(id) {
            Ok(header) if header.kind == Kind::Blob && header.size > LARGE_BLOB => {
                stream_blob(self, id, header.size, out)?
            }
            _ => {
                let data = self.read(id, Kind::Blob)?;
                out.write_all(&data)?;
                Some(self.hash_of(Kind::Blob, &data)?)
            }
        };
        check_copy(id, copied)
    }
}

/// Lets a shared repository be passed wherever objects are read.
impl Objects for Rc<Repo> {
    fn repo(&self) -> &Repo {
        self
    }

    fn contains(&self, id: ObjectId) -> bool {
        self.repo().contains(id)
    }

    fn header(&self, id: ObjectId) -> Result<Header> {
        self.repo().header(id)
    }

    fn read(&self, id: ObjectId, expected: Kind) -> Result<Vec<u8>> {
        self.repo().read(id, expected)
    }

    fn copy_blob(&self, id: ObjectId, out: &mut dyn Write) -> Result<()> {
        self.repo().copy_blob(id, out)
    }
}

fn small_header(repo: &Repo, id: ObjectId) -> Option<Header> {
    repo.read_cache
        .with_small_object(&repo.objects_dir, id, Object::header)
}

/// An id may come from a note that another repository wrote, and gix panics on one of the wrong length.
fn check_hash_function(repo: &Repo, id: ObjectId) -> Result<()> {
    if id.kind() != repo.hash() {
        bail!(unreadable(id, "its id is of another hash function"));
    }
    Ok(())
}

pub(super) fn data_if_kind(id: ObjectId, object: Object, expected: Kind) -> Result<Vec<u8>> {
    if object.kind != expected {
        let reason = format!("it is a {}, not a {expected}", object.kind);
        bail!(unreadable(id, &reason));
    }
    Ok(object.data)
}

/// `copied` is the id of the bytes that were copied, or `None` if there were too few.
pub(super) fn check_copy(id: ObjectId, copied: Option<ObjectId>) -> Result<()> {
    if copied != Some(id) {
        bail!(unreadable(id, "its content is damaged"));
    }
    Ok(())
}

/// gix cannot fetch what a partial clone lacks. Git does it on demand.
fn fetch_and_read(repo: &Repo, id: ObjectId, kind: Kind) -> Result<Vec<u8>> {
    let cat_file = ["cat-file", &kind.to_string(), &id.to_string()];
    match repo.plumbing().args(cat_file).run() {
        Ok(data) => Ok(data),
        Err(error) => bail!(unreadable(id, &format!("it could not be fetched: {error}"))),
    }
}

/// Copies a large blob in little memory, and returns the id of what was copied.
fn stream_blob(
    repo: &Repo,
    id: ObjectId,
    size: u64,
    out: &mut dyn Write,
) -> Result<Option<ObjectId>> {
    // Git would map the whole of a loose object into memory.
    if let Ok(mut content) = loose::open(&loose::path(&repo.objects_dir, id)) {
        return Ok(loose::copy_hashing(repo.hash(), &mut content, size, out)?);
    }
    // gix would inflate the whole of a packed one.
    let mut child = repo
        .plumbing()
        .setting("core.packedGitWindowSize=8m")
        .setting("core.packedGitLimit=32m")
        .args(["cat-file", "blob", &id.to_string()])
        .spawn()?;
    let mut content = child.stdout.take().context("git gave no output")?;
    let copied = loose::copy_hashing(repo.hash(), &mut content, size, out);
    drop(content);
    let finished = stdout_if_successful(child.wait_with_output()?);
    let copied = copied?;
    if finished.is_err() {
        return Ok(None);
    }
    Ok(copied)
}

fn unreadable(id: ObjectId, reason: &str) -> Error {
    let message = format!("cannot read object {id}: {reason}");
    Error::new(ErrorKind::Damaged, message).hint(
        "'git checkpoint doctor' shows what is affected; fetching from a clone that has it brings it back",
    )
}
