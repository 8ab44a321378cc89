//! Writing loose objects so that they survive a power cut: flushed first, named afterwards. gix flushes nothing.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::object::Kind;
use gix::objs::Exists;
use gix::zlib::{Compression, stream::deflate};

use super::{Repo, Sink};
use crate::model::Uid;
use crate::platform::{disk, parallel};

const READ_ONLY: u16 = 0o444;
const FLUSHERS: usize = 5;

impl Repo {
    /// Writes the staged objects to their sink. When this returns, a ref may point at them.
    pub fn flush_objects(&self) -> Result<()> {
        self.flush_objects_and_claims(&[])
    }

    /// Also writes the claims for `swap_ref`, since the disk takes many flushes at once as quickly as one.
    pub fn flush_objects_and_claims(&self, claims: &[(PathBuf, ObjectId)]) -> Result<()> {
        let Some(directory) = self.sink_directory() else { return Ok(()) };
        let (objects, mut reused) = {
            let mut staged = self.staged.borrow_mut();
            staged.bytes = 0;
            (std::mem::take(&mut staged.objects), std::mem::take(&mut staged.reused))
        };
        if objects.is_empty() && reused.is_empty() && claims.is_empty() {
            return Ok(());
        }
        let odb = self.quick_odb();
        let mut new = Vec::from_iter(objects);
        new.retain(|(id, _)| !self.reuse(&odb, *id, &mut reused));
        let temporary = self.temporary_directory()?;
        let write = |(id, (kind, data)): &(ObjectId, (Kind, Vec<u8>))| {
            let path = temporary.join(id.to_string());
            match as_stored_block(*kind, data) {
                Some(stream) => disk::create(&path, READ_ONLY, &stream),
                None => write_compressed(&path, *kind, data.len() as u64, |out| out.write_all(data)),
            }
            .map(|()| (*id, path))
        };
        let sharing = self.sharing();
        if self.sink_is_scratch() || new.len() + reused.len() > disk::MANY_FILES {
            self.publish(
                &directory,
                parallel::map(&new, parallel::cores(), write).into_iter().collect::<Result<_>>()?,
                reused,
            )?;
            claims.iter().try_for_each(|(claim, id)| sharing.write_claim(claim, *id))?;
        } else {
            // Each thread sees one file all the way through, so that one's work fills another's wait for the disk.
            let jobs = Vec::from_iter(0..new.len() + reused.len() + claims.len());
            let made = parallel::map(&jobs, FLUSHERS, |job| {
                match (new.get(*job), job.checked_sub(new.len() + reused.len())) {
                    (Some(object), _) => {
                        let (id, temporary) = write(object)?;
                        disk::flush(&temporary)?;
                        let made = sharing.move_into_place(&temporary, &loose_path(&directory, id))?;
                        disk::flush_parents([loose_path(&directory, id)]).map(|()| made)
                    }
                    (_, Some(at)) => sharing.write_claim(&claims[at].0, claims[at].1).map(|()| Vec::new()),
                    _ => {
                        let path = &reused[job - new.len()];
                        disk::flush(path).and_then(|()| disk::flush_parents([path])).map(|()| Vec::new())
                    }
                }
            });
            disk::flush_parents(made.into_iter().collect::<Result<Vec<_>>>()?.concat())?;
        }
        if directory != self.objects_dir() {
            // gix does not look in a scratch directory, and trees must stay readable.
            self.staged.borrow_mut().objects.extend(new.into_iter().filter(|(_, (kind, _))| *kind != Kind::Blob));
        }
        Ok(())
    }

    /// Stores the first `size` bytes of a large file without holding them in memory. `None` if they keep changing.
    pub fn store_stream(&self, file: &mut File, size: u64) -> Result<Option<ObjectId>> {
        let Some(id) = self.copy_hashing(file, size, &mut io::sink())? else { return Ok(None) };
        let Some(directory) = self.sink_directory() else { return Ok(Some(id)) };
        let mut reused = Vec::new();
        if self.reuse(&self.quick_odb(), id, &mut reused) {
            self.staged.borrow_mut().reused.extend(reused);
            return Ok(Some(id));
        }
        file.rewind()?;
        let path = self.temporary_directory()?.join(Uid::random().to_string());
        let stored = write_compressed(&path, Kind::Blob, size, |out| self.copy_hashing(file, size, out))?;
        match stored {
            Some(id) => self.publish(&directory, vec![(id, path)], Vec::new())?,
            None => disk::remove(&path)?,
        }
        Ok(stored)
    }

    /// Removes the temporary objects of a process that died. Only the holder of the worktree's lock may call it.
    pub fn clear_temporary_objects(&self) -> Result<()> {
        let mut left = self.repository_temporary_directory().read_dir().into_iter().flatten().flatten();
        left.try_for_each(|file| disk::remove(&file.path()))
    }

    pub fn has_scratch_object(&self, id: ObjectId) -> bool {
        matches!(self.sink(), Sink::Scratch(directory) if loose_path(&directory, id).exists())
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

    /// Whether the object is there already. A loose one is touched, so that a concurrent `git prune` spares it.
    fn reuse(&self, odb: &gix::OdbHandle, id: ObjectId, reused: &mut Vec<PathBuf>) -> bool {
        let path = loose_path(&self.objects_dir(), id);
        if path.symlink_metadata().is_err() {
            return odb.exists(&id);
        }
        let sound = self.gix.try_find_header(id).is_ok_and(|header| header.is_some());
        if sound && (self.sink_is_scratch() || disk::touch(&path).is_ok()) {
            reused.push(path);
            return true;
        }
        false
    }

    fn sink_is_scratch(&self) -> bool {
        matches!(self.staged.borrow().sink, Sink::Scratch(_))
    }

    fn publish(&self, directory: &Path, written: Vec<(ObjectId, PathBuf)>, reused: Vec<PathBuf>) -> Result<()> {
        let durable = !self.sink_is_scratch();
        if durable {
            disk::flush_all(&written.iter().map(|(_, path)| path).chain(&reused).collect::<Vec<_>>())?;
        }
        let mut named = reused;
        for (id, temporary) in &written {
            let path = loose_path(directory, *id);
            named.extend(self.sharing().move_into_place(temporary, &path)?);
            named.push(path);
        }
        if durable {
            disk::flush_parents(named)?;
        }
        Ok(())
    }
}

fn loose_path(directory: &Path, id: ObjectId) -> PathBuf {
    let hex = id.to_string();
    directory.join(&hex[..2]).join(&hex[2..])
}

/// The object as a zlib stream that is not compressed, if compressing it would save next to nothing: setting up a
/// compressor takes longer than all else that a small object needs. Git compresses it when it packs.
fn as_stored_block(kind: Kind, data: &[u8]) -> Option<Vec<u8>> {
    // One block of the disk; a tree is mostly hashes.
    let worthless_up_to = if kind == Kind::Tree { 16_000 } else { 4000 };
    let object = (data.len() <= worthless_up_to)
        .then(|| [&gix::objs::encode::loose_header(kind, data.len() as u64), data].concat())?;
    let length = object.len() as u16;
    let opening: &[u8] = &[0x78, 0x01, 0x01];
    Some(
        [
            opening,
            &length.to_le_bytes(),
            &(!length).to_le_bytes(),
            &object,
            &adler2::adler32_slice(&object).to_be_bytes(),
        ]
        .concat(),
    )
}

fn write_compressed<T>(
    path: &Path,
    kind: Kind,
    size: u64,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<T>,
) -> Result<T> {
    disk::create_with(path, READ_ONLY, |file| {
        let compress = || {
            let mut out = deflate::Write::new(io::BufWriter::with_capacity(64 << 10, file), Compression::BEST_SPEED);
            out.write_all(&gix::objs::encode::loose_header(kind, size))?;
            let result = fill(&mut out)?;
            out.flush()?;
            out.into_inner().flush().map(|()| result)
        };
        compress().with_context(|| format!("cannot write '{}'", path.display()))
    })
}
