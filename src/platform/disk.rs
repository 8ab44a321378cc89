//! Every write, rename and flush goes through here, so that the tests can fail or kill each one in turn.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::SystemTime;

use anyhow::{Context, Result};
use uuid::Uuid;
use uuid::fmt::Simple;

#[cfg(feature = "fault-injection")]
use super::faults::step;
use super::lookup::is_missing;
use super::stat::{FileKind, LinkKind};
use super::{os, parallel, sharing};

#[cfg(not(feature = "fault-injection"))]
fn step<T>(_action: &str, _paths: &[&Path], work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    work()
}

/// Only the owner may read it.
pub const PRIVATE: u16 = 0o600;
/// Whatever the umask allows, or a rule of `sharing` asks for.
pub const ORDINARY: u16 = 0o666;

const SIBLING_PREFIX: &str = ".checkpoint-";
const SIBLING_SUFFIX: &str = ".tmp";

/// Past this many files, one flush of the filesystem is quicker than one for each.
pub const MANY_FILES: usize = 256;

/// Runs one change to the disk, and names it and its paths in any error.
fn change<T>(action: &str, paths: &[&Path], work: impl FnOnce() -> io::Result<T>) -> Result<T> {
    step(action, paths, work).with_context(|| {
        let paths: Vec<_> = paths
            .iter()
            .map(|path| format!("'{}'", path.display()))
            .collect();
        format!("cannot {action} {}", paths.join(" to "))
    })
}

/// Call it before git changes `path` for us. It does nothing, but the tests can make it fail like any other change.
pub fn have_git_change(path: &Path) -> Result<()> {
    change("have git change", &[path], || Ok(()))
}

/// Makes a new file, lets `fill` write it, and returns it still open. A failure leaves no file.
pub fn create_with(
    path: &Path,
    permissions: u16,
    fill: impl FnOnce(&mut File) -> Result<()>,
) -> Result<File> {
    let mut file = change("create", &[path], || {
        let file = os::create_new(path, permissions)?;
        if permissions != PRIVATE {
            sharing::apply(path)?;
        }
        Ok(file)
    })?;
    // The empty change is the point at which the tests make the write fail.
    let filled = change("write", &[path], || Ok(())).and_then(|()| fill(&mut file));
    if filled.is_err() {
        let _ = fs::remove_file(path);
    }
    filled?;
    Ok(file)
}

pub fn create(path: &Path, permissions: u16, content: &[u8]) -> Result<File> {
    let fill = |file: &mut File| {
        file.write_all(content)
            .with_context(|| format!("cannot write '{}'", path.display()))
    };
    create_with(path, permissions, fill)
}

/// Copies a regular file to a new one that only the owner may read. The copy is not flushed.
pub fn copy_privately(from: &Path, to: &Path) -> Result<()> {
    create_with(to, PRIVATE, |file| {
        io::copy(&mut os::open_plain(from)?, file)?;
        Ok(())
    })?;
    Ok(())
}

pub fn append(path: &Path, content: &[u8]) -> Result<()> {
    change("append to", &[path], || {
        let mut file = File::options().create(true).append(true).open(path)?;
        sharing::apply(path)?;
        file.write_all(content)
    })
}

/// For what cannot be replaced by a rename, such as a pipe.
pub fn overwrite(path: &Path, content: &[u8]) -> Result<()> {
    change("write", &[path], || fs::write(path, content))
}

/// A name beside `path` that nothing else uses.
pub fn sibling(path: &Path) -> PathBuf {
    let id = Uuid::new_v4().simple();
    path.with_file_name(format!("{SIBLING_PREFIX}{id}{SIBLING_SUFFIX}"))
}

/// Whether `sibling` could have made this name.
pub fn is_sibling(name: &[u8]) -> bool {
    name.len() == SIBLING_PREFIX.len() + Simple::LENGTH + SIBLING_SUFFIX.len()
        && name.starts_with(SIBLING_PREFIX.as_bytes())
        && name.ends_with(SIBLING_SUFFIX.as_bytes())
}

/// Whether a change must survive a power cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// The change is on the disk when the call returns. A power cut leaves the old content or the new.
    Flushed,
    /// Quicker, but a power cut may leave the file empty. For what can be rebuilt.
    Unflushed,
}

/// Replaces `path` in one step, through a temporary file beside it. Safe without a lock.
pub fn replace(
    path: &Path,
    permissions: u16,
    content: &[u8],
    durability: Durability,
) -> Result<()> {
    replace_via(&sibling(path), path, permissions, content, durability)
}

/// Replaces a file whose loss costs only time, so that a failure, or a race with another writer, is no error.
pub fn replace_cache(path: &Path, content: &[u8]) {
    // The name is fixed, so that what a crash leaves is replaced the next time.
    let temporary = path.with_added_extension("new");
    let _ = replace_via(&temporary, path, ORDINARY, content, Durability::Unflushed);
}

/// Replaces `path` in one step, by writing `temporary` and renaming it.
pub fn replace_via(
    temporary: &Path,
    path: &Path,
    permissions: u16,
    content: &[u8],
    durability: Durability,
) -> Result<()> {
    let _ = fs::remove_file(temporary);
    create(temporary, permissions, content)?;
    if let Err(error) = move_into_place(temporary, path, durability) {
        let _ = fs::remove_file(temporary);
        return Err(error);
    }
    if durability == Durability::Flushed {
        flush_parents([path])?;
    }
    Ok(())
}

fn move_into_place(temporary: &Path, path: &Path, durability: Durability) -> Result<()> {
    if durability == Durability::Flushed {
        flush(temporary)?;
    }
    rename(temporary, path)
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    change("move", &[from, to], || os::rename(from, to))
}

/// As `rename`, but also between filesystems, where the copy is flushed before the original goes.
pub fn relocate(from: &Path, to: &Path) -> Result<()> {
    match rename(from, to) {
        Err(error) if crosses_filesystems(&error) => move_by_copying(from, to),
        result => result,
    }
}

fn crosses_filesystems(error: &anyhow::Error) -> bool {
    let cause = error.downcast_ref::<io::Error>();
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::CrossesDevices)
}

fn move_by_copying(from: &Path, to: &Path) -> Result<()> {
    let copy = sibling(to);
    let stat = os::lstat(from)?;
    if stat.kind == FileKind::Symlink {
        let target = os::to_bytes(fs::read_link(from)?);
        symlink(&target, &copy, os::link_kind(from))?;
    } else {
        copy_privately(from, &copy)?;
        flush(&copy)?;
        set_permissions(&copy, stat.permissions)?;
    }
    rename(&copy, to)?;
    flush_parents([to])?;
    remove(from)
}

pub fn hard_link(from: &Path, to: &Path) -> Result<()> {
    change("link", &[from, to], || fs::hard_link(from, to))
}

pub fn symlink(target: &[u8], link: &Path, kind: LinkKind) -> Result<()> {
    change("create the link", &[link], || {
        os::symlink(target, link, kind)
    })
}

pub fn set_permissions(path: &Path, permissions: u16) -> Result<()> {
    change("set the mode of", &[path], || {
        os::set_permissions(path, permissions)
    })
}

fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if is_missing(&error) => Ok(()),
        result => result,
    }
}

pub fn remove(path: &Path) -> Result<()> {
    change("remove", &[path], || unless_missing(os::remove_file(path)))
}

/// Removes a directory only if it is empty.
pub fn remove_directory(path: &Path) -> Result<()> {
    change("remove the directory", &[path], || {
        unless_missing(fs::remove_dir(path))
    })
}

/// Removes a directory of our own with all that is in it. Never for the working tree.
pub fn remove_ours(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_err() {
        return Ok(());
    }
    change("remove the directory", &[path], || {
        unless_missing(fs::remove_dir_all(path))
    })
}

/// Makes `path` and its parents, and returns those that were missing, outermost first.
pub fn make_directories(path: &Path) -> Result<Vec<PathBuf>> {
    let missing = path
        .ancestors()
        .take_while(|directory| !directory.as_os_str().is_empty() && !directory.is_dir());
    let mut made: Vec<PathBuf> = missing.map(Path::to_owned).collect();
    made.reverse();
    if !made.is_empty() {
        change("create the directory", &[path], || {
            fs::create_dir_all(path)?;
            made.iter()
                .try_for_each(|directory| sharing::apply(directory))
        })?;
    }
    Ok(made)
}

/// Makes a directory that only its owner can enter.
pub fn make_private_directory(path: &Path) -> Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    make_directories(path.parent().unwrap_or(path))?;
    change("create the directory", &[path], || {
        os::create_private_directory(path)
    })
}

/// Starts writing a file out, without waiting. It still needs `flush`, which reports any failure.
pub fn start_flush(file: &File) {
    os::start_flush(file);
}

pub fn flush(path: &Path) -> Result<()> {
    flush_all(&[path])
}

/// Flushes files or directories of one filesystem, side by side so that the disk can take them in one go.
pub fn flush_all<P: AsRef<Path> + Sync>(paths: &[P]) -> Result<()> {
    let Some(first) = paths.first().map(AsRef::as_ref) else {
        return Ok(());
    };
    if paths.len() > MANY_FILES {
        let is_flushed = change("flush the filesystem of", &[first], || {
            os::flush_filesystem(first)
        })?;
        if is_flushed {
            return Ok(());
        }
    }
    for result in parallel::map(paths, parallel::WAITERS, |path| {
        flush_to_drive(path.as_ref())
    }) {
        result?;
    }
    os::flush_drive(first)
        .with_context(|| format!("cannot flush the drive of '{}'", first.display()))
}

fn flush_to_drive(path: &Path) -> Result<()> {
    // `git gc` may have packed a file and removed it or its directory, in which case it has flushed the pack.
    change("flush", &[path], || unless_missing(os::flush(path)))
}

/// Makes the creation, renaming or removal of `paths` durable.
pub fn flush_parents<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Result<()> {
    let mut parents = BTreeSet::new();
    for path in paths {
        if let Some(parent) = path.as_ref().parent() {
            parents.insert(parent.to_owned());
        }
    }
    flush_all(&Vec::from_iter(parents))
}

/// Only the file's owner may do this.
pub fn set_modified(path: &Path, time: SystemTime) -> io::Result<()> {
    os::set_modified(path, time)
}

/// Marks a file as just used.
pub fn touch(path: &Path) -> io::Result<()> {
    os::touch(path)
}

/// An exclusive lock that the system releases when its process ends, however it ends.
pub struct Lock(File);

/// Who has a lock. The lock's file says so, after the byte that `filesystem_time` writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Holder {
    pub process: u32,
    /// It tells apart the locks that one process takes.
    serial: u32,
}

/// The text has a fixed length, so that it can be replaced without truncating the file.
const HOLDER_TEXT_LENGTH: usize = 21;

impl Lock {
    fn open(path: &Path) -> Result<File> {
        make_directories(path.parent().unwrap_or(path))?;
        let opened = File::options()
            .create(true)
            .write(true)
            .truncate(false)
            .open(path);
        let file = opened.with_context(|| format!("cannot open '{}'", path.display()))?;
        // The directories too, since they may be from before the repository was shared.
        path.ancestors().try_for_each(sharing::apply)?;
        Ok(file)
    }

    /// `None` if another process holds the lock.
    pub fn try_acquire(path: &Path) -> Result<Option<Self>> {
        static SERIAL: AtomicU32 = AtomicU32::new(0);
        let file = Self::open(path)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => {
                return Err(error).with_context(|| format!("cannot lock '{}'", path.display()));
            }
        }
        // The directory may have been deleted meanwhile, and a lock on a deleted file excludes nobody.
        let inode = os::fstat(&file)?.inode;
        if !os::lstat(path).is_ok_and(|stat| stat.inode == inode) {
            return Self::try_acquire(path);
        }
        let lock = Self(file);
        let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        lock.write_holder(&format!("{} {serial}", std::process::id()));
        Ok(Some(lock))
    }

    /// `None` if the holder has not said who it is, or the system lets nobody else read a locked file.
    pub fn holder(path: &Path) -> Option<Holder> {
        let text = fs::read_to_string(path).ok()?;
        let (process, serial) = text.trim().split_once(' ')?;
        Some(Holder {
            process: process.parse().ok()?,
            serial: serial.parse().ok()?,
        })
    }

    /// The text only serves those who wait, so a failure is ignored.
    fn write_holder(&self, holder: &str) {
        let mut file = &self.0;
        if file.rewind().is_ok() {
            let _ = file.write_all(format!("\n{holder:HOLDER_TEXT_LENGTH$}\n").as_bytes());
        }
    }

    /// The time by the filesystem's own clock, which may be coarser than the system's, or another machine's.
    pub fn filesystem_time(&self) -> Option<i64> {
        let mut file = &self.0;
        file.rewind().ok()?;
        file.write_all(b"\n").ok()?;
        os::fstat(file).ok().map(|stat| stat.changed)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.write_holder("");
    }
}
