//! Reading one file out of a tree.

use std::rc::Rc;

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::object::Kind;

use crate::git::tree::{self, Entry};
use crate::git::{Objects, Repo};
use crate::model::{Error, ErrorKind, RepoPath, text};
use crate::store::compare::Place;

pub const MAX_FILE_SIZE: u64 = 8 << 20;
const MAX_LINES: usize = 500_000;

/// A saved version of a file, with the repository that has it.
#[derive(Clone)]
pub struct Blob {
    repo: Rc<Repo>,
    id: ObjectId,
    /// It is set for a version that no repository has.
    content: Option<Rc<Vec<u8>>>,
}

impl Blob {
    /// `None` if there is nothing at `path`, or a directory or a nested repository.
    pub fn at(place: &Place, path: &RepoPath) -> Result<Option<Self>> {
        match place.entry(path)? {
            Some(entry) if entry.has_blob() => Ok(Some(Self {
                repo: place.repo.clone(),
                id: entry.id,
                content: None,
            })),
            _ => Ok(None),
        }
    }

    /// The file `path` of a `tree` that only `objects` may have.
    pub fn carried(
        repo: &Rc<Repo>,
        objects: &dyn Objects,
        tree: ObjectId,
        path: &RepoPath,
    ) -> Result<Option<Self>> {
        let Some(entry) = tree::entry_at(objects, tree, path)?.filter(Entry::has_blob) else {
            return Ok(None);
        };
        let mut content = None;
        if !repo.contains(entry.id) {
            content = Some(Rc::new(read(objects, entry.id)?));
        }
        Ok(Some(Self {
            repo: repo.clone(),
            id: entry.id,
            content,
        }))
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        match &self.content {
            Some(content) => Ok(content.to_vec()),
            None => read(&self.repo, self.id),
        }
    }
}

impl PartialEq for Blob {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

pub fn read(objects: &dyn Objects, blob: ObjectId) -> Result<Vec<u8>> {
    if objects
        .header(blob)
        .is_ok_and(|header| header.size > MAX_FILE_SIZE)
    {
        bail!(too_large());
    }
    let content = objects.read(blob, Kind::Blob)?;
    check_lines(&content)?;
    Ok(content)
}

/// A file that does not exist has no lines.
pub fn read_or_empty(blob: Option<&Blob>) -> Result<Vec<u8>> {
    match blob {
        Some(blob) => blob.read(),
        None => Ok(Vec::new()),
    }
}

pub fn check_lines(content: &[u8]) -> Result<()> {
    if memchr::memchr_iter(b'\n', content).count() > MAX_LINES {
        bail!(too_large());
    }
    Ok(())
}

pub fn too_large() -> Error {
    let size = text::size(MAX_FILE_SIZE);
    let message = format!("a version of it is too large, at more than {size} or {MAX_LINES} lines");
    Error::new(ErrorKind::TooLarge, message)
        .hint("'git checkpoint list -- PATH' shows the checkpoints that changed it")
}
