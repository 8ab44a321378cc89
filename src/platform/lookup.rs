//! Looking at a path that may not exist.

use super::os::lstat;
use super::stat::{FileKind, Stat};

pub fn is_missing(error: &std::io::Error) -> bool {
    matches!(
        error.kind(),
        std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory
    )
}

/// `None` if nothing is there.
pub fn try_lstat(path: &std::path::Path) -> std::io::Result<Option<Stat>> {
    match lstat(path) {
        Err(error) if is_missing(&error) => Ok(None),
        other => other.map(Some),
    }
}

/// Changes when the file at `path`, or the one that it links to, does.
pub fn signature_of(path: &std::path::Path) -> u64 {
    let followed = |stat: Stat| match stat.kind {
        FileKind::Symlink => std::fs::canonicalize(path)
            .and_then(|target| lstat(&target))
            .ok(),
        _ => Some(stat),
    };
    lstat(path)
        .ok()
        .and_then(followed)
        .map_or(0, |stat| stat.signature())
}
