//! Whose settings are being changed, and which of their files are there only for us.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::exclusion::Exclusion;
use super::user_record::{UserRecord, missing_among_ancestors};
use crate::agents::settings::{Level, mentions_us};
use crate::git::{Repo, index, pathspec, worktrees};
use crate::platform::{self, disk};

#[derive(Clone, Copy)]
pub enum Owner<'a> {
    /// It must have a working tree.
    Project(&'a Repo),
    User,
}

impl<'a> Owner<'a> {
    pub fn level(self) -> Level<'a> {
        match self {
            Self::Project(repo) => Level::Project(repo.root()),
            Self::User => Level::User,
        }
    }

    /// A project's file is named from the root of the working tree.
    pub fn show(self, path: &Path) -> String {
        if let Self::Project(repo) = self
            && let Ok(relative) = path.strip_prefix(repo.root())
        {
            return String::from_utf8_lossy(&platform::to_bytes(relative)).into_owned();
        }
        path.to_string_lossy().into_owned()
    }

    /// The user's settings may come to hold credentials.
    pub(super) fn new_file_permissions(self) -> u16 {
        match self {
            Self::Project(_) => disk::ORDINARY,
            Self::User => disk::PRIVATE,
        }
    }

    /// Whether a change at `path` would show in `git status` as a change to a tracked file.
    pub(super) fn is_tracked(self, path: &Path) -> Result<bool> {
        let Self::Project(repo) = self else {
            return Ok(false);
        };
        let index = index::read(repo)?;
        let names = [path.to_owned(), platform::without_links(path)];
        let mut inside = names.iter().filter_map(|name| pathspec::locate(repo, name));
        Ok(inside.any(|name| index.entry_range(name.as_bstr()).is_some()))
    }

    pub(super) fn has_created(self, path: &Path) -> bool {
        match self {
            Self::Project(repo) => Exclusion::read(repo, &self.show(path)).is_listed(),
            Self::User => UserRecord::load().created.contains(path),
        }
    }

    /// Call it before the file is made.
    pub(super) fn mark_created(self, path: &Path) -> Result<()> {
        match self {
            // The directory may be a link, and git sees the file where that leads.
            Self::Project(repo) => {
                let real = platform::without_links(path);
                if real != path && real.starts_with(repo.root()) {
                    Exclusion::read(repo, &self.show(&real)).add()?;
                }
                Exclusion::read(repo, &self.show(path)).add()
            }
            Self::User => {
                let missing = missing_among_ancestors(path);
                UserRecord::change(|record| record.created.extend(missing))
            }
        }
    }

    /// Call it once the file has none of our entries. It may be gone, or be the user's by now.
    pub(super) fn release(self, path: &Path) -> Result<()> {
        let Self::Project(repo) = self else {
            return UserRecord::change(|record| {
                record.created.remove(path);
                record.remove_empty_directories();
                record.created.retain(|path| path.exists());
            });
        };
        let relative = self.show(path);
        // All worktrees share the list of exclusions.
        let is_ours_there = |root: &Path| {
            let other = root.join(&relative);
            other.is_file() && fs::read(other).is_ok_and(|content| mentions_us(&content))
        };
        let others = worktrees::other_roots(repo);
        if !others.iter().any(|root| is_ours_there(root)) {
            Exclusion::read(repo, &self.show(&platform::without_links(path))).remove()?;
            Exclusion::read(repo, &relative).remove()?;
        }
        for directory in Path::new(&relative).ancestors().skip(1) {
            if !directory.as_os_str().is_empty() {
                // This fails for a directory that holds anything else, which is then to stay.
                let _ = disk::remove_directory(&repo.root().join(directory));
            }
        }
        Ok(())
    }
}
