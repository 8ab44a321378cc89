//! Writing new objects so that they survive a power cut: flushed first, named afterwards. gix flushes nothing.

use std::fs::File;
use std::io::{self, Seek};
use std::mem::take;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::ObjectId;
use gix::object::Kind;
use gix::objs::Exists;

use super::{Repo, Sink, loose};
use crate::model::Uid;
use crate::platform::{disk, parallel};

/// A batch past either of these is worth all the threads, and a look at the packs for what is there already.
const LARGE_BATCH_BYTES: usize = 256 << 10;
const LARGE_BATCH_OBJECTS: usize = 48;
/// Files are made in a directory one at a time, so more threads would only queue.
const SMALL_BATCH_THREADS: usize = 4;

impl Repo {
    /// Writes the staged objects to their sink. When this returns, a ref may point at them.
    pub fn flush_objects(&self) -> Result<()> {
        self.flush_objects_and_claims(&[])
    }

    /// Also writes the claims for `swap_ref`, since the disk takes many flushes at once as quickly as one.
    pub fn flush_objects_and_claims(&self, claims: &[(PathBuf, ObjectId)]) -> Result<()> {
        let Some(directory) = self.sink_directory() else {
            return Ok(());
        };
        let (objects, mut reused, staged_bytes) = {
            let mut staged = self.staged.borrow_mut();
            (
                take(&mut staged.objects),
                take(&mut staged.reused),
                take(&mut staged.bytes),
            )
        };
        if objects.is_empty() && reused.is_empty() && claims.is_empty() {
            return Ok(());
        }
        // Nearly all of a small checkpoint is new, and a loose copy of a packed object does no harm.
        let is_large = staged_bytes > LARGE_BATCH_BYTES || objects.len() > LARGE_BATCH_OBJECTS;
        let odb = is_large.then(|| self.quick_odb());
        let mut new = Vec::from_iter(objects);
        new.retain(|(id, _)| !self.reuse(*id, odb.as_ref(), &mut reused));
        let temporary = self.temporary_directory()?;
        // A few files are sent on their way as they are written, so that their flushes find little left to wait for.
        let early = !self.sink_is_scratch() && new.len() <= disk::MANY_FILES;
        let threads = if is_large {
            parallel::workers()
        } else {
            parallel::workers().min(SMALL_BATCH_THREADS)
        };
        let written = parallel::map(&new, threads, |(id, (kind, data))| {
            let path = temporary.join(id.to_string());
            let file = loose::write(&path, *kind, data)?;
            if early {
                disk::start_flush(&file);
            }
            Ok((*id, path))
        });
        let written = written.into_iter().collect::<Result<Vec<_>>>()?;
        for (claim, id) in claims {
            disk::start_flush(&self.sharing().write_claim(claim, *id)?);
        }
        self.publish(
            &directory,
            &written,
            reused,
            &Vec::from_iter(claims.iter().map(|(claim, _)| claim)),
        )?;
        if directory != self.objects_dir() {
            // gix does not look in a scratch directory, and trees must stay readable.
            self.staged
                .borrow_mut()
                .objects
                .extend(new.into_iter().filter(|(_, (kind, _))| *kind != Kind::Blob));
        } else if new.len() > disk::MANY_FILES {
            // A directory keeps the size that it once had, and every later checkpoint would list this one.
            disk::remove_ours(&temporary)?;
        }
        Ok(())
    }

    /// Stores the first `size` bytes of a large file without holding them in memory. `None` if they keep changing.
    pub fn store_stream(&self, file: &mut File, size: u64) -> Result<Option<ObjectId>> {
        let Some(id) = self.copy_hashing(file, size, &mut io::sink())? else {
            return Ok(None);
        };
        let Some(directory) = self.sink_directory() else {
            return Ok(Some(id));
        };
        let mut reused = Vec::new();
        if self.reuse(id, Some(&self.quick_odb()), &mut reused) {
            self.staged.borrow_mut().reused.extend(reused);
            return Ok(Some(id));
        }
        file.rewind()?;
        let path = self.temporary_directory()?.join(Uid::random().to_string());
        let (_, stored) = loose::write_compressed(&path, Kind::Blob, size, |out| {
            self.copy_hashing(file, size, out)
        })?;
        match stored {
            Some(id) => self.publish(&directory, &[(id, path)], Vec::new(), &[])?,
            None => disk::remove(&path)?,
        }
        Ok(stored)
    }

    /// Removes the temporary objects of a process that died. Only the holder of the worktree's lock may call it.
    pub fn clear_temporary_objects(&self) -> Result<()> {
        let mut left = self
            .repository_temporary_directory()
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        left.try_for_each(|file| disk::remove(&file.path()))
    }

    pub fn has_scratch_object(&self, id: ObjectId) -> bool {
        matches!(self.sink(), Sink::Scratch(directory) if loose::path(&directory, id).exists())
    }

    fn sink_directory(&self) -> Option<PathBuf> {
        match self.sink() {
            Sink::Discard => None,
            Sink::Scratch(directory) => Some(directory),
            Sink::Repository => Some(self.objects_dir()),
        }
    }

    fn repository_temporary_directory(&self) -> PathBuf {
        self.state_dir().join("new-objects")
    }

    fn temporary_directory(&self) -> Result<PathBuf> {
        let directory = match self.sink() {
            Sink::Scratch(directory) => directory,
            _ => self.repository_temporary_directory(),
        };
        disk::make_directories(&directory).map(|_| directory)
    }

    /// A view of the objects that does not list the packs again after each miss.
    fn quick_odb(&self) -> gix::OdbHandle {
        let mut odb = self.gix.objects.clone();
        odb.refresh_never();
        odb
    }

    /// For asking about many objects that may well be absent.
    pub fn presence_test(&self) -> impl Fn(ObjectId) -> bool + use<> {
        let odb = self.quick_odb();
        move |id| odb.exists(&id)
    }

    /// Whether the object is loose already, or in `packs`. A loose one is touched, so that a concurrent `git prune`
    /// spares it.
    fn reuse(
        &self,
        id: ObjectId,
        packs: Option<&gix::OdbHandle>,
        reused: &mut Vec<PathBuf>,
    ) -> bool {
        let path = loose::path(&self.objects_dir(), id);
        if path.symlink_metadata().is_err() {
            return packs.is_some_and(|packs| packs.exists(&id));
        }
        let sound = self
            .gix
            .try_find_header(id)
            .is_ok_and(|header| header.is_some());
        if sound && (self.sink_is_scratch() || disk::touch(&path).is_ok()) {
            reused.push(path);
            return true;
        }
        false
    }

    fn sink_is_scratch(&self) -> bool {
        matches!(self.staged.borrow().sink, Sink::Scratch(_))
    }

    /// Flushes the `written` objects, the `reused` ones and the `others`, then gives the first their names.
    fn publish(
        &self,
        directory: &Path,
        written: &[(ObjectId, PathBuf)],
        reused: Vec<PathBuf>,
        others: &[&PathBuf],
    ) -> Result<()> {
        let (durable, sharing) = (!self.sink_is_scratch(), self.sharing());
        if durable {
            let files = written
                .iter()
                .map(|(_, path)| path)
                .chain(&reused)
                .chain(others.iter().copied());
            disk::flush_all(&Vec::from_iter(files))?;
        }
        let mut named = reused;
        for (id, temporary) in written {
            let path = loose::path(directory, *id);
            named.extend(sharing.move_into_place(temporary, &path)?);
            named.push(path);
        }
        if durable {
            disk::flush_parents(named)?;
        }
        Ok(())
    }
}
