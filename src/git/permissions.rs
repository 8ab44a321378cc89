//! Putting files into the git directory with the permissions that `core.sharedRepository` asks for.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::ObjectId;

use super::Repo;
use crate::platform;
use crate::platform::disk;

/// The permission bits to add, if any.
#[derive(Clone, Copy)]
pub(super) struct Sharing(Option<u16>);

impl Repo {
    pub(super) fn sharing(&self) -> Sharing {
        Sharing(match self.config_text("core.sharedRepository").as_deref() {
            None | Some("umask" | "false" | "0") => None,
            Some("all" | "world" | "everybody" | "2") => Some(0o664),
            Some(mode) => Some(
                u16::from_str_radix(mode, 8)
                    .ok()
                    .filter(|mode| *mode > 0o7)
                    .unwrap_or(0o660),
            ),
        })
    }
}

impl Sharing {
    fn apply(self, path: &Path) -> Result<()> {
        let Some(wanted) = self.0 else { return Ok(()) };
        let stat = platform::lstat(path)?;
        let added = match stat.kind {
            platform::FileKind::Directory => wanted | (wanted & 0o444) >> 2 | 0o2000,
            _ if stat.permissions & 0o200 == 0 => wanted & 0o444,
            _ => wanted,
        };
        disk::set_permissions(path, stat.permissions | added)
    }

    /// Renames a file into the git directory, and returns the directories that had to be made.
    pub fn move_into_place(self, temporary: &Path, path: &Path) -> Result<Vec<PathBuf>> {
        self.apply(temporary)?;
        self.in_directory_of(path, || disk::relocate(temporary, path))
    }

    /// Does `work`, making the directory of `path` if that is missing. `git gc` removes empty ones at any moment.
    pub fn in_directory_of(
        self,
        path: &Path,
        work: impl Fn() -> Result<()>,
    ) -> Result<Vec<PathBuf>> {
        let mut made = Vec::new();
        for _ in 0..5 {
            match work() {
                Err(error) if error.downcast_ref().is_some_and(platform::is_missing) => {}
                other => return other.map(|()| made),
            }
            let missing = disk::make_directories(path.parent().unwrap_or(path))?;
            missing
                .iter()
                .try_for_each(|directory| self.apply(directory))?;
            made.extend(missing);
        }
        work().map(|()| made)
    }

    /// Writes the file that is to become a ref. The caller must flush it.
    pub fn write_claim(self, claim: &Path, id: ObjectId) -> Result<File> {
        if claim.exists() {
            disk::remove(claim)?;
        }
        let file = disk::create(claim, disk::ORDINARY, format!("{id}\n").as_bytes())?;
        self.apply(claim).map(|()| file)
    }
}
