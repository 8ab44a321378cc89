//! What the filesystem says of a file, in the same form on every system.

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
