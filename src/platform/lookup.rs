//! Looking at a path that may not exist.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::os::{lstat, real_path};
use super::stat::{FileKind, Stat};

/// Whether the error says that nothing is at the path.
pub fn is_missing(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
    )
}

/// `None` if nothing is there.
pub fn try_lstat(path: &Path) -> io::Result<Option<Stat>> {
    match lstat(path) {
        Ok(stat) => Ok(Some(stat)),
        Err(error) if is_missing(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Whether `path` is a directory, and not a link to one.
pub fn is_directory(path: &Path) -> bool {
    lstat(path).is_ok_and(|stat| stat.kind == FileKind::Directory)
}

/// Changes when the file at `path`, or the one that it links to, does. It is 0 if there is none.
pub fn signature_of(path: &Path) -> u64 {
    stat_following_links(path).map_or(0, |stat| stat.signature())
}

fn stat_following_links(path: &Path) -> io::Result<Stat> {
    let stat = lstat(path)?;
    if stat.kind == FileKind::Symlink {
        return lstat(&fs::canonicalize(path)?);
    }
    Ok(stat)
}

/// `path` with its symbolic links followed. It, and some directories above it, may not exist.
pub fn without_links(path: &Path) -> PathBuf {
    for existing in path.ancestors() {
        if let Ok(real) = real_path(existing)
            && let Ok(rest) = path.strip_prefix(existing)
        {
            // To join an empty path would add a separator at the end.
            return real.components().chain(rest.components()).collect();
        }
    }
    path.to_owned()
}
