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
use crate::platform::{self, disk, parallel};

const READ_ONLY: u16 = 0o444;

impl Repo {
    /// Writes the staged objects to their sink. When this returns, a ref may point at them.
    pub fn flush_objects(&self) -> Result<()> {
        let Some(directory) = self.sink_directory() else { return Ok(()) };
        let (objects, mut reused) = {
            let mut staged = self.staged.borrow_mut();
            staged.bytes = 0;
            (std::mem::take(&mut staged.objects), std::mem::take(&mut staged.reused))
        };
        let odb = self.quick_odb();
        let mut new = Vec::from_iter(objects);
        new.retain(|(id, _)| !self.reuse(&odb, *id, &mut reused));
        let temporary = self.temporary_directory()?;
        let heavy = new.iter().map(|(_, (_, data))| data.len() + 4096).sum::<usize>() > 48 << 10;
        let written = parallel::map(&new, if heavy { parallel::cores() } else { 1 }, |(id, (kind, data))| {
            let path = temporary.join(id.to_string());
            write_compressed(&path, *kind, data.len() as u64, |out| out.write_all(data)).map(|()| (*id, path))
        });
        self.publish(&directory, written.into_iter().collect::<Result<_>>()?, reused)?;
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
        disk::remove_ours(&self.repository_temporary_directory())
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

    /// `git prune` also clears names that start with `tmp_`, once they are old.
    fn repository_temporary_directory(&self) -> PathBuf {
        self.objects_dir().join(format!("tmp_checkpoint_{}", self.worktree_id()))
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
            named.extend(self.move_into_place(temporary, &path)?);
            named.push(path);
        }
        if durable {
            disk::flush_parents(named)?;
        }
        Ok(())
    }

    /// Renames a file into the git directory, and returns the directories that had to be made.
    pub(super) fn move_into_place(&self, temporary: &Path, path: &Path) -> Result<Vec<PathBuf>> {
        self.share(temporary)?;
        self.in_directory_of(path, || disk::rename(temporary, path))
    }

    /// Does `work` once the directory of `path` exists. `git gc` removes empty ones at any moment, hence the retry.
    pub(super) fn in_directory_of(&self, path: &Path, work: impl Fn() -> Result<()>) -> Result<Vec<PathBuf>> {
        let mut attempts = 0;
        loop {
            let made = disk::make_directories(path.parent().unwrap_or(path))?;
            made.iter().try_for_each(|directory| self.share(directory))?;
            attempts += 1;
            match work() {
                Err(error) if attempts < 5 && error.downcast_ref().is_some_and(platform::is_missing) => {}
                other => return other.map(|()| made),
            }
        }
    }

    /// Applies `core.sharedRepository`.
    pub(super) fn share(&self, path: &Path) -> Result<()> {
        let wanted = match self.config_text("core.sharedRepository").as_deref() {
            None | Some("umask" | "false" | "0") => return Ok(()),
            Some("all" | "world" | "everybody" | "2") => 0o664,
            Some(mode) => u16::from_str_radix(mode, 8).ok().filter(|mode| *mode > 0o7).unwrap_or(0o660),
        };
        let stat = platform::lstat(path)?;
        let added = match stat.kind {
            platform::FileKind::Directory => wanted | (wanted & 0o444) >> 2 | 0o2000,
            _ if stat.permissions & 0o200 == 0 => wanted & READ_ONLY,
            _ => wanted,
        };
        disk::set_permissions(path, stat.permissions | added)
    }
}

fn loose_path(directory: &Path, id: ObjectId) -> PathBuf {
    let hex = id.to_string();
    directory.join(&hex[..2]).join(&hex[2..])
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
