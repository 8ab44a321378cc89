//! Writing new objects so that they survive a power cut: flushed first, and named afterwards. gix flushes nothing.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::ObjectId;

use super::loose::{self, Object};
use super::objects::LARGE_BLOB;
use super::packs::Packs;
use super::permissions;
use super::refs::Claim;
use super::repo::Repo;
use crate::model::Uid;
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
    /// They are opened when they are first needed.
    packs: Option<Packs>,
    /// Other threads are using the temporary directory too, perhaps for the same objects.
    pub has_company: bool,
}

impl Batch {
    /// Writes those of `objects` that the repository lacks.
    pub fn add_objects(
        &mut self,
        repo: &Repo,
        mut objects: Vec<(ObjectId, &Object)>,
    ) -> Result<()> {
        let bytes: usize = objects.iter().map(|(_, object)| object.data.len()).sum();
        let mut threads = parallel::workers();
        if bytes > LARGE_BATCH_BYTES || objects.len() > LARGE_BATCH_OBJECTS {
            objects.retain(|(id, _)| !self.reuse(repo, *id));
        } else {
            // Nearly all of a small batch is new, and a loose copy of a packed object does no harm.
            objects.retain(|(id, _)| !self.reuse_loose(repo, *id));
            threads = threads.min(SMALL_BATCH_THREADS);
        }
        if objects.is_empty() {
            return Ok(());
        }

        let directory = temporary_directory(repo)?;
        let flushes_each_file = objects.len() <= disk::MANY_FILES;
        let has_company = self.has_company;
        let write = |(id, object): &(ObjectId, &Object)| -> Result<TemporaryFile> {
            let mut path = directory.join(id.to_string());
            if has_company {
                path.set_extension(Uid::random().to_string());
            }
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

    /// Whether the object need not be written, because a stored copy has been made safe from `git gc`.
    pub fn reuse(&mut self, repo: &Repo, id: ObjectId) -> bool {
        if loose::path(&repo.objects_dir, id).exists() {
            return self.reuse_loose(repo, id);
        }
        let packs = self.packs.get_or_insert_with(|| Packs::open(repo));
        packs.freshen(id)
    }

    fn reuse_loose(&mut self, repo: &Repo, id: ObjectId) -> bool {
        let path = loose::path(&repo.objects_dir, id);
        if !path.symlink_metadata().is_ok_and(|file| file.len() > 0) {
            return false;
        }
        // Touching it makes a concurrent `git prune` spare it.
        if !is_whole(repo, id, &path) || disk::touch(&path).is_err() {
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
            let size = file.path.metadata().map_or(0, |metadata| metadata.len());
            repo.bytes_written.update(|bytes| bytes + size);
            named.extend(permissions::move_into_place(repo, &file.path, &path)?);
            named.push(path);
        }
        disk::flush_parents(named)?;

        if self.written.len() > disk::MANY_FILES && !self.has_company {
            // A directory keeps the size that it once had, and every later checkpoint would list this one.
            disk::remove_ours(&repo.paths().new_objects())?;
        }
        Ok(())
    }
}

/// A power cut can leave a loose object that git wrote empty or cut short. Of a large one, only the start is read.
fn is_whole(repo: &Repo, id: ObjectId, path: &Path) -> bool {
    let Ok(Some(header)) = repo.gix.try_find_header(id) else {
        return false;
    };
    // The header may have come from a pack, so the file itself is read too.
    let expected = header.size().min(LARGE_BLOB);
    let read = loose::open(path)
        .and_then(|content| io::copy(&mut content.take(expected), &mut io::sink()));
    read.is_ok_and(|length| length == expected)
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
