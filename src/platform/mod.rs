//! The operating system: all platform code, and the one seam through which files are changed.

pub mod disk;
#[cfg(feature = "fault-injection")]
mod faults;
mod helpers;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
pub mod parallel;

pub use os::*;

pub type Contents = Box<dyn std::ops::Deref<Target = [u8]> + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Symlink,
    Directory,
    /// A socket, pipe or device, which git does not track either.
    Other,
}

/// What `lstat` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stat {
    pub kind: FileKind,
    pub permissions: u16,
    pub size: u64,
    pub inode: u64,
    /// Nanoseconds since 1970.
    pub modified: i64,
    /// The time that no program can set back: ctime, where there is one.
    pub changed: i64,
    pub hard_linked: bool,
}

impl Stat {
    /// Differs whenever the file may have changed. Never 0, which the stat cache keeps for "unknown".
    pub fn signature(&self) -> u64 {
        let kind = (self.kind as u64) << 16 | u64::from(self.permissions);
        let fields = [
            self.modified as u64,
            self.changed as u64,
            self.size,
            self.inode,
            kind,
        ]
        .map(u64::to_le_bytes);
        xxhash_rust::xxh3::xxh3_64(fields.as_flattened()) | 1
    }
}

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

/// A directory that an environment variable names.
pub fn directory_in(variable: &str) -> Option<std::path::PathBuf> {
    std::env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map(Into::into)
}

pub fn home() -> Option<std::path::PathBuf> {
    directory_in("HOME").or_else(std::env::home_dir)
}

pub fn config_home() -> Option<std::path::PathBuf> {
    directory_in("XDG_CONFIG_HOME").or_else(|| Some(home()?.join(".config")))
}
