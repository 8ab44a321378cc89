//! Linux and macOS.

use std::ffi::OsStr;
use std::fs::{DirBuilder, File, OpenOptions, Permissions};
use std::io;
#[cfg(target_os = "linux")]
use std::os::fd::AsRawFd;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, Timespec, Timestamps};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{Pid, Signal, getpgrp, kill_process, setsid};
use rustix::termios::tcgetpgrp;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::stat::{Contents, FileKind, LinkKind, SECOND, Stat};

pub const HAS_PERMISSIONS: bool = true;
pub const HAS_LINK_KINDS: bool = false;

/// The signals that ask a program to stop.
pub const STOP_SIGNALS: &[i32] = &[SIGINT, SIGTERM, SIGHUP, SIGQUIT];

/// A shell reports a death by a signal as this plus the signal's number.
const SIGNAL_EXIT_BASE: i32 = 128;

fn nanoseconds(seconds: i64, fraction: i64) -> i64 {
    seconds.saturating_mul(SECOND).saturating_add(fraction)
}

// The widths of these fields differ between systems.
#[allow(clippy::unnecessary_cast)]
fn convert(raw: fs::Stat) -> Stat {
    let kind = match FileType::from_raw_mode(raw.st_mode) {
        FileType::RegularFile => FileKind::File,
        FileType::Symlink => FileKind::Symlink,
        FileType::Directory => FileKind::Directory,
        _ => FileKind::Other,
    };
    Stat {
        kind,
        permissions: raw.st_mode as u16 & 0o777,
        size: raw.st_size as u64,
        inode: raw.st_ino as u64,
        modified: nanoseconds(raw.st_mtime as i64, raw.st_mtime_nsec as i64),
        changed: nanoseconds(raw.st_ctime as i64, raw.st_ctime_nsec as i64),
        hard_linked: kind == FileKind::File && raw.st_nlink > 1,
    }
}

pub fn lstat(path: &Path) -> io::Result<Stat> {
    Ok(convert(fs::lstat(path)?))
}

pub fn fstat(file: &File) -> io::Result<Stat> {
    Ok(convert(fs::fstat(file)?))
}

/// An open directory, through which names are looked up without walking the whole path again.
pub struct Directory(OwnedFd);

impl Directory {
    const FLAGS: OFlags = OFlags::RDONLY
        .union(OFlags::DIRECTORY)
        .union(OFlags::CLOEXEC);

    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(fs::open(path, Self::FLAGS, Mode::empty())?))
    }

    /// An empty `relative` is this directory again.
    pub fn open_below(&self, relative: &[u8]) -> io::Result<Self> {
        let relative = if relative.is_empty() { b"." } else { relative };
        let flags = Self::FLAGS | OFlags::NOFOLLOW;
        Ok(Self(fs::openat(&self.0, relative, flags, Mode::empty())?))
    }

    pub fn stat(&self) -> io::Result<Stat> {
        Ok(convert(fs::fstat(&self.0)?))
    }

    pub fn lstat(&self, name: &[u8]) -> io::Result<Stat> {
        let raw = fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?;
        Ok(convert(raw))
    }

    pub fn names(&self) -> io::Result<Vec<Vec<u8>>> {
        let mut names = Vec::new();
        for entry in fs::Dir::read_from(&self.0)? {
            let entry = entry?;
            if !matches!(entry.file_name().to_bytes(), b"." | b"..") {
                names.push(entry.file_name().to_bytes().to_vec());
            }
        }
        Ok(names)
    }
}

/// Opens a file for reading, without following a link or waiting on a pipe that has taken its place.
pub fn open_plain(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(fs::open(path, flags, Mode::empty())?.into())
}

pub fn to_path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

pub fn to_bytes(path: impl AsRef<OsStr>) -> Vec<u8> {
    path.as_ref().as_bytes().to_vec()
}

pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    std::fs::canonicalize(path)
}

pub(super) fn create_new(path: &Path, permissions: u16) -> io::Result<File> {
    OpenOptions::new()
        .write(true)
        .create_new(true)
        .mode(permissions.into())
        .open(path)
}

pub(super) fn set_permissions(path: &Path, permissions: u16) -> io::Result<()> {
    std::fs::set_permissions(path, Permissions::from_mode(permissions.into()))
}

pub(super) fn symlink(target: &[u8], link: &Path, _kind: LinkKind) -> io::Result<()> {
    std::os::unix::fs::symlink(to_path(target), link)
}

pub(super) fn link_kind(_link: &Path) -> LinkKind {
    LinkKind::File
}

/// It keeps the set-group-ID bit of its parent, so files that are made in it get the repository's group.
pub(super) fn create_private_directory(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub(super) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    std::fs::rename(from, to)
}

pub(super) fn remove_file(path: &Path) -> io::Result<()> {
    std::fs::remove_file(path)
}

pub(super) fn set_modified(path: &Path, time: std::time::SystemTime) -> io::Result<()> {
    File::open(path)?.set_modified(time)
}

/// Whoever may write to a file may set its times to "now". Any other time is for its owner alone.
pub(super) fn touch(path: &Path) -> io::Result<()> {
    let now = Timespec {
        tv_sec: 0,
        tv_nsec: fs::UTIME_NOW,
    };
    let times = Timestamps {
        last_access: now,
        last_modification: now,
    };
    Ok(fs::utimensat(fs::CWD, path, &times, AtFlags::empty())?)
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub(super) fn start_flush(file: &File) {
    let descriptor = file.as_raw_fd();
    // SAFETY: the call takes no pointer, and the descriptor is open.
    unsafe {
        libc::sync_file_range(descriptor, 0, 0, libc::SYNC_FILE_RANGE_WRITE);
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn start_flush(_file: &File) {}

/// Some network and FUSE filesystems cannot flush a directory, or a drive.
fn unless_unsupported(result: rustix::io::Result<()>) -> io::Result<()> {
    let unsupported = [
        Errno::INVAL,
        Errno::NOSYS,
        Errno::NOTSUP,
        Errno::OPNOTSUPP,
        Errno::NOTTY,
    ];
    match result {
        Err(error) if !unsupported.contains(&error) => Err(error.into()),
        _ => Ok(()),
    }
}

/// Durable once `flush_drive` has followed.
pub(super) fn flush(path: &Path) -> io::Result<()> {
    let file = File::open(path)?;
    unless_unsupported(retry_on_intr(|| fs::fsync(&file)))
}

/// On macOS `fsync` leaves data in the drive's cache. Emptying that is slow, and once serves every file before it.
#[cfg(target_vendor = "apple")]
pub(super) fn flush_drive(path: &Path) -> io::Result<()> {
    let file = File::open(path.ancestors().find(|path| path.exists()).unwrap_or(path))?;
    unless_unsupported(retry_on_intr(|| fs::fcntl_fullfsync(&file)))
}

#[cfg(not(target_vendor = "apple"))]
pub(super) fn flush_drive(_path: &Path) -> io::Result<()> {
    Ok(())
}

/// Flushes the whole filesystem that holds `path`. False if this system cannot.
#[cfg(target_os = "linux")]
pub(super) fn flush_filesystem(path: &Path) -> io::Result<bool> {
    fs::syncfs(File::open(path)?)?;
    Ok(true)
}

#[cfg(not(target_os = "linux"))]
pub(super) fn flush_filesystem(_path: &Path) -> io::Result<bool> {
    Ok(false)
}

pub fn is_writable(directory: &Path) -> bool {
    fs::access(directory, fs::Access::WRITE_OK | fs::Access::EXEC_OK).is_ok()
}

/// Whether `a` and `b` are two names of one file.
pub fn same_file(a: &Path, b: &Path) -> bool {
    lstat(a).is_ok_and(|a| lstat(b).is_ok_and(|b| a.inode == b.inode))
}

pub fn pass_signal(child: &Child, signal: i32) {
    if let Some(signal) = Signal::from_named_raw(signal) {
        let _ = kill_process(Pid::from_child(child), signal);
    }
}

/// The exit code as a shell reports it.
pub fn exit_code(status: ExitStatus) -> i32 {
    if let Some(signal) = status.signal() {
        return SIGNAL_EXIT_BASE + signal;
    }
    status.code().unwrap_or(1)
}

/// Keeps `command` running when the process group that started it is stopped.
pub fn detach(command: &mut Command) {
    command.process_group(0);
}

/// As `detach`, and with no terminal, so that nothing that it starts can prompt there.
#[allow(unsafe_code)]
pub fn detach_from_terminal(command: &mut Command) {
    let new_session = || {
        setsid()?;
        Ok(())
    };
    // SAFETY: the closure makes one system call, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(new_session) };
}

/// The signals that a terminal sends to every process in its foreground.
pub const KEYBOARD_SIGNALS: &[i32] = &[SIGINT, SIGQUIT];

/// Whether this process is in the foreground of a terminal.
pub fn is_in_foreground() -> bool {
    let Ok(terminal) = File::open("/dev/tty") else {
        return false;
    };
    tcgetpgrp(terminal) == Ok(getpgrp())
}

/// The bytes of a file of ours that is only ever appended to or replaced by a rename, without copying them.
#[allow(unsafe_code)]
pub fn read_in_place(path: &Path) -> io::Result<Contents> {
    let file = File::open(path)?;
    // SAFETY: neither appending nor renaming changes the bytes that have been mapped.
    let mapped = unsafe { memmap2::Mmap::map(&file) }?;
    Ok(Box::new(mapped))
}
