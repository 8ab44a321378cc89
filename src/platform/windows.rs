//! Windows. It has no permission bits and no ctime, so files count as mode 644 and are judged by mtime and size.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::os::windows::fs::{FileTypeExt, MetadataExt, OpenOptionsExt, symlink_dir, symlink_file};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::SystemTime;

use signal_hook::consts::{SIGINT, SIGTERM};

use super::stat::{Contents, FileKind, LinkKind, Stat};

pub const HAS_PERMISSIONS: bool = false;
pub const HAS_LINK_KINDS: bool = true;

/// The signals that ask a program to stop.
pub const STOP_SIGNALS: &[i32] = &[SIGINT, SIGTERM];

fn convert(raw: Metadata) -> Stat {
    const TICKS_BEFORE_1970: i64 = 116_444_736_000_000_000;
    const NANOSECONDS_PER_TICK: i64 = 100;
    let ticks = raw.last_write_time() as i64 - TICKS_BEFORE_1970;
    let modified = ticks.saturating_mul(NANOSECONDS_PER_TICK);
    let (kind, permissions) = match raw.file_type() {
        kind if kind.is_symlink() => (FileKind::Symlink, 0o777),
        kind if kind.is_dir() => (FileKind::Directory, 0o755),
        kind if kind.is_file() => (FileKind::File, 0o644),
        _ => (FileKind::Other, 0),
    };
    // The creation time stands in for an inode number: it changes when the file is replaced.
    let inode = raw.creation_time();
    Stat {
        kind,
        permissions,
        size: raw.file_size(),
        inode,
        modified,
        changed: modified,
        hard_linked: false,
    }
}

pub fn lstat(path: &Path) -> io::Result<Stat> {
    path.symlink_metadata().map(convert)
}

pub fn fstat(file: &File) -> io::Result<Stat> {
    file.metadata().map(convert)
}

pub struct Directory(PathBuf);

impl Directory {
    pub fn open(path: &Path) -> io::Result<Self> {
        if path.metadata()?.is_dir() {
            Ok(Self(path.to_owned()))
        } else {
            Err(io::ErrorKind::NotADirectory.into())
        }
    }

    pub fn open_below(&self, relative: &[u8]) -> io::Result<Self> {
        Self::open(&self.0.join(to_path(relative)))
    }

    pub fn stat(&self) -> io::Result<Stat> {
        self.0.metadata().map(convert)
    }

    pub fn lstat(&self, name: &[u8]) -> io::Result<Stat> {
        lstat(&self.0.join(to_path(name)))
    }

    pub fn names(&self) -> io::Result<Vec<Vec<u8>>> {
        self.0
            .read_dir()?
            .map(|entry| Ok(to_bytes(entry?.file_name())))
            .collect()
    }
}

pub fn open_plain(path: &Path) -> io::Result<File> {
    File::open(path)
}

pub fn to_path(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).replace('/', "\\").into()
}

pub fn to_bytes(path: impl AsRef<OsStr>) -> Vec<u8> {
    path.as_ref()
        .to_string_lossy()
        .replace('\\', "/")
        .into_bytes()
}

/// Not canonical, because git does not take the `\\?\` form.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    // As on other systems, it is an error if nothing is there.
    path.metadata()?;
    std::path::absolute(path)
}

pub(super) fn create_new(path: &Path, _permissions: u16) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).open(path)
}

pub(super) fn set_permissions(_path: &Path, _permissions: u16) -> io::Result<()> {
    Ok(())
}

pub(super) fn symlink(target: &[u8], link: &Path, kind: LinkKind) -> io::Result<()> {
    match kind {
        LinkKind::File => symlink_file(to_path(target), link),
        LinkKind::Directory => symlink_dir(to_path(target), link),
    }
}

pub(super) fn link_kind(link: &Path) -> LinkKind {
    match link.symlink_metadata() {
        Ok(metadata) if metadata.file_type().is_symlink_dir() => LinkKind::Directory,
        _ => LinkKind::File,
    }
}

pub(super) fn create_private_directory(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

pub(super) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let Err(error) = even_if_read_only(to, || fs::rename(from, to)) else {
        return Ok(());
    };
    // A link to a directory counts as a directory, which neither replaces a file nor is replaced by one.
    let has_directory_link = [from, to].map(link_kind).contains(&LinkKind::Directory);
    let are_both_files = [from, to]
        .map(lstat)
        .into_iter()
        .all(|stat| stat.is_ok_and(|stat| stat.kind != FileKind::Directory));
    if !has_directory_link || !are_both_files {
        return Err(error);
    }
    remove_file(to)?;
    fs::rename(from, to)
}

pub(super) fn remove_file(path: &Path) -> io::Result<()> {
    if link_kind(path) == LinkKind::Directory {
        return fs::remove_dir(path);
    }
    even_if_read_only(path, || fs::remove_file(path))
}

/// A read-only file can be neither replaced nor removed. As git does, this clears the attribute and tries again.
// The lint is about Unix, where the call would let everyone write.
#[allow(clippy::permissions_set_readonly_false)]
fn even_if_read_only(path: &Path, change: impl Fn() -> io::Result<()>) -> io::Result<()> {
    let error = match change() {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => error,
        result => return result,
    };
    let original = match path.symlink_metadata() {
        Ok(metadata) if metadata.is_file() && metadata.permissions().readonly() => {
            metadata.permissions()
        }
        _ => return Err(error),
    };
    let mut writable = original.clone();
    writable.set_readonly(false);
    fs::set_permissions(path, writable)?;
    let result = change();
    if result.is_err() {
        let _ = fs::set_permissions(path, original);
    }
    result
}

pub(super) fn touch(path: &Path) -> io::Result<()> {
    set_modified(path, SystemTime::now())
}

pub(super) fn set_modified(path: &Path, time: SystemTime) -> io::Result<()> {
    // This right is enough to set a time, and even a read-only file grants it.
    const FILE_WRITE_ATTRIBUTES: u32 = 0x100;
    let file = OpenOptions::new()
        .access_mode(FILE_WRITE_ATTRIBUTES)
        .open(path)?;
    file.set_modified(time)
}

/// NTFS journals directories itself, and flushes a file only through a handle that can write.
pub(super) fn flush(path: &Path) -> io::Result<()> {
    match OpenOptions::new().write(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(()),
        file => file?.sync_all(),
    }
}

pub(super) fn start_flush(_file: &File) {}

pub(super) fn flush_drive(_path: &Path) -> io::Result<()> {
    Ok(())
}

pub(super) fn flush_filesystem(_path: &Path) -> io::Result<bool> {
    Ok(false)
}

pub fn is_writable(directory: &Path) -> bool {
    directory.is_dir()
}

pub fn same_file(a: &Path, b: &Path) -> bool {
    lstat(a).is_ok_and(|a| lstat(b).is_ok_and(|b| a == b))
}

/// The console sends Ctrl-C to the child too.
pub fn pass_signal(_child: &Child, _signal: i32) {}

pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(1)
}

pub fn detach(command: &mut Command) {
    const DETACHED_PROCESS: u32 = 0x8;
    command.creation_flags(DETACHED_PROCESS);
}

/// A detached process has no console anyway.
pub fn detach_from_terminal(command: &mut Command) {
    detach(command);
}

/// The console sends these to every process that is attached to it.
pub const KEYBOARD_SIGNALS: &[i32] = &[SIGINT];

pub fn is_in_foreground() -> bool {
    true
}

/// A file that is mapped cannot be replaced here, so it is read.
pub fn read_in_place(path: &Path) -> io::Result<Contents> {
    Ok(Box::new(fs::read(path)?))
}
