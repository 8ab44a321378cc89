//! What the filesystem says of a file, in the same form on every system.

use std::ops::Deref;

use xxhash_rust::xxh3::xxh3_64;

/// One second, in the unit of a `Stat`'s times.
pub const SECOND: i64 = 1_000_000_000;

/// The bytes of a file, which may be mapped into memory.
pub type Contents = Box<dyn Deref<Target = [u8]> + Send + Sync>;

/// The numbers go into signatures, which the stat cache stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File = 0,
    Symlink = 1,
    Directory = 2,
    /// A socket, pipe or device, which git does not track either.
    Other = 3,
}

/// What a symbolic link leads to. Windows must be told when the link is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkKind {
    File,
    Directory,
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
    /// Whether it is a file with more than one name.
    pub hard_linked: bool,
}

impl Stat {
    /// Differs whenever the file may have changed. Never 0, which the stat cache keeps for "unknown".
    pub fn signature(&self) -> u64 {
        let mode = ((self.kind as u64) << u16::BITS) | u64::from(self.permissions);
        let fields = [
            self.modified as u64,
            self.changed as u64,
            self.size,
            self.inode,
            mode,
        ];
        let bytes = fields.map(u64::to_le_bytes);
        xxh3_64(bytes.as_flattened()) | 1
    }
}
