//! Writing new objects so that they survive a power cut: flushed first, and named afterwards. gix flushes nothing.

use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::ObjectId;
use gix::objs::Exists;

use super::loose::{self, Object};
use super::permissions;
use super::refs::Claim;
use super::repo::Repo;
use crate::platform::{disk, parallel};

/// A batch past either of these is worth all the threads, and a look at the packs for what is there already.
const LARGE_BATCH_BYTES: usize = 256 << 10;
const LARGE_BATCH_OBJECTS: usize = 48;
/// Files are made in a directory one at a time, so more threads would only queue.
const SMALL_BATCH_THREADS: usize = 4;

/// A ref that is about to move to one of the new objects.
pub struct PlannedMove<'a> {
    pub claim: &'a Claim,
    pub new: ObjectId,
}

/// The file of an object, under a name that git does not look at.
struct TemporaryFile {
    id: ObjectId,
    path: PathBuf,
}

/// Files that are flushed together, since the disk takes many flushes at once as quickly as one.
#[derive(Default)]
pub struct Batch {
    written: Vec<TemporaryFile>,
    /// Loose objects that exist already. Git does not flush what it writes, so we must before we rely on them.
    reused: Vec<PathBuf>,
    claims: Vec<PathBuf>,
}

impl Batch {
    /// Writes those of `objects` that the repository lacks.
    pub fn add_objects(&mut self, repo: &Repo, mut objects: Vec<(ObjectId, Object)>) -> Result<()> {
        let bytes: usize = objects.iter().map(|(_, object)| object.data.len()).sum();
        let mut threads = parallel::workers();
        let mut packs = None;
        if bytes > LARGE_BATCH_BYTES || objects.len() > LARGE_BATCH_OBJECTS {
            packs = Some(without_refreshing(repo));
        } else {
            // Nearly all of a small batch is new, and a loose copy of a packed object does no harm.
            threads = threads.min(SMALL_BATCH_THREADS);
        }
        objects.retain(|(id, _)| !self.reuse(repo, *id, packs.as_ref()));
        if objects.is_empty() {
            return Ok(());
        }

        let directory = temporary_directory(repo)?;
        let flushes_each_file = objects.len() <= disk::MANY_FILES;
        let write = |(id, object): &(ObjectId, Object)| -> Result<TemporaryFile> {
            let path = directory.join(id.to_string());
            let file = loose::write(&path, object)?;
            if flushes_each_file {
                // The flush then finds little left to wait for.
                disk::start_flush(&file);
            }
            Ok(TemporaryFile { id: *id, path })
        };
        for written in parallel::map(&objects, threads, write) {
            self.written.push(written?);
        }
        Ok(())
    }

    /// Takes in an object's file that the caller has written to the temporary directory.
    pub fn add_file(&mut self, id: ObjectId, path: PathBuf) {
        self.written.push(TemporaryFile { id, path });
    }

    pub fn add_claim(&mut self, repo: &Repo, planned: &PlannedMove) -> Result<()> {
        let file = planned.claim.write(repo, planned.new)?;
        disk::start_flush(&file);
        self.claims.push(planned.claim.path.clone());
        Ok(())
    }

    /// Whether the object need not be written, because it is loose already or in `packs`.
    pub fn reuse(&mut self, repo: &Repo, id: ObjectId, packs: Option<&gix::OdbHandle>) -> bool {
        let path = loose::path(&repo.objects_dir, id);
        if path.symlink_metadata().is_err() {
            return packs.is_some_and(|packs| packs.exists(&id));
        }
        let is_readable = matches!(repo.gix.try_find_header(id), Ok(Some(_)));
        // Touching it makes a concurrent `git prune` spare it.
        if !is_readable || disk::touch(&path).is_err() {
            return false;
        }
        self.reused.push(path);
        true
    }

    /// Flushes every file, then gives the new objects their names. Afterwards a ref may point at them.
    pub fn commit(self, repo: &Repo) -> Result<()> {
        let written = self.written.iter().map(|file| &file.path);
        let files: Vec<&PathBuf> = written.chain(&self.reused).chain(&self.claims).collect();
        disk::flush_all(&files)?;

        let mut named = self.reused;
        for file in &self.written {
            let path = loose::path(&repo.objects_dir, file.id);
            named.extend(permissions::move_into_place(repo, &file.path, &path)?);
            named.push(path);
        }
        disk::flush_parents(named)?;

        if self.written.len() > disk::MANY_FILES {
            // A directory keeps the size that it once had, and every later checkpoint would list this one.
            disk::remove_ours(&repo.paths().new_objects())?;
        }
        Ok(())
    }
}

/// The directory in which objects wait to be flushed.
pub fn temporary_directory(repo: &Repo) -> Result<PathBuf> {
    let directory = repo.paths().new_objects();
    disk::make_directories(&directory)?;
    Ok(directory)
}

/// Removes what a process that died has left in the temporary directory.
pub fn clear_temporary_files(directory: &Path) -> Result<()> {
    let Ok(files) = directory.read_dir() else {
        return Ok(());
    };
    for file in files.flatten() {
        disk::remove(&file.path())?;
    }
    Ok(())
}

/// The object database, for asking about many objects that may well be absent.
/// It does not list the packs again after each miss.
pub fn without_refreshing(repo: &Repo) -> gix::OdbHandle {
    let mut database = repo.gix.objects.clone();
    database.refresh_never();
    database
}
