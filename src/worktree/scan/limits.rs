//! The limits on untracked content.

use anyhow::Result;

use crate::git::Repo;
use crate::settings;

/// Its `Debug` text goes into the stat cache's ignore key, so renaming a field invalidates every cache.
#[derive(Debug)]
pub struct Limits {
    pub file_size: u64,
    pub new_size: u64,
    pub new_files: u64,
}

impl Limits {
    pub fn configured(repo: &Repo) -> Result<Self> {
        Ok(Self {
            file_size: settings::MAX_FILE_SIZE.get(repo)?,
            new_size: settings::MAX_NEW_SIZE.get(repo)?,
            new_files: settings::MAX_NEW_FILES.get(repo)?,
        })
    }
}
