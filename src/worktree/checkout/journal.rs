//! The file that records a restore before it changes the working tree, so that a later command can finish it.

use std::fs;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::work::Work;
use crate::git::Repo;
use crate::model::{Error, ErrorKind};
use crate::platform::disk::{self, Durability};

#[derive(Serialize, Deserialize)]
pub struct Journal<T> {
    pub work: Work,
    /// What the caller must record once the work is done.
    #[serde(rename = "sequel")]
    pub post_apply: T,
}

impl<T: Serialize + DeserializeOwned> Journal<T> {
    pub fn write(&self, repo: &Repo) -> Result<()> {
        let path = repo.paths().journal();
        let temporary = path.with_extension("new");
        let json = serde_json::to_vec(self)?;
        disk::replace_via(&temporary, &path, disk::PRIVATE, &json, Durability::Flushed)
    }

    pub fn read(repo: &Repo) -> Result<Self> {
        let json = fs::read(repo.paths().journal())?;
        let journal = serde_json::from_slice(&json)
            .map_err(|error| Error::new(ErrorKind::Damaged, error.to_string()))?;
        Ok(journal)
    }
}

/// Whether a restore is unfinished.
pub fn is_open(repo: &Repo) -> bool {
    repo.paths().journal().exists()
}

/// Removes the journal, if there is one, and the prepared files.
pub fn close(repo: &Repo) -> Result<()> {
    let paths = repo.paths();
    if is_open(repo) {
        disk::remove(&paths.journal())?;
        disk::flush(&paths.directory())?;
    }
    disk::remove_ours(&paths.prepared_files())
}
