//! The file that records a restore before it changes the working tree, so that a later command can finish it.
//!
//! A restore that goes into nested repositories first leaves a *waiting* journal in each, with a note of where the
//! outermost repository is. The journal of that one is the commit point: only then does a waiting journal count.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::originals::Original;
use super::work::Work;
use crate::git::Repo;
use crate::model::checkpoint::now;
use crate::model::{Error, ErrorKind, RepoPath};
use crate::platform;
use crate::platform::disk::{self, Durability};

#[derive(Serialize, Deserialize)]
pub struct Journal<T> {
    pub work: Work,
    #[serde(default)]
    pub originals: Vec<Original>,
    /// What the caller must record once the work is done.
    #[serde(rename = "sequel")]
    pub post_apply: T,
}

impl<T: Serialize + DeserializeOwned> Journal<T> {
    pub fn write(&self, repo: &Repo) -> Result<()> {
        write_flushed(&repo.paths().journal(), &serde_json::to_vec(self)?)
    }

    /// Writes it as a waiting journal. `place` is where `repo` is in the outermost repository.
    pub fn write_waiting(&self, repo: &Repo, place: &RepoPath) -> Result<()> {
        write_flushed(&place_file(repo), place.as_bytes())?;
        write_flushed(&waiting_file(repo), &serde_json::to_vec(self)?)
    }

    pub fn read(repo: &Repo) -> Result<Self> {
        let json = fs::read(repo.paths().journal())?;
        let journal = serde_json::from_slice(&json)
            .map_err(|error| Error::new(ErrorKind::Damaged, error.to_string()))?;
        Ok(journal)
    }
}

fn write_flushed(path: &Path, content: &[u8]) -> Result<()> {
    let temporary = path.with_extension("new");
    disk::replace_via(
        &temporary,
        path,
        disk::PRIVATE,
        content,
        Durability::Flushed,
    )
}

/// When a journal was written, in nanoseconds by the filesystem's clock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct WrittenAt(i64);

impl WrittenAt {
    pub fn of(repo: &Repo) -> Result<Self> {
        Ok(Self(platform::lstat(&repo.paths().journal())?.modified))
    }

    /// Whether the file at `path` has been written since. A date in the future says nothing of that.
    pub fn is_before_last_write(self, path: &Path) -> bool {
        let Ok(stat) = platform::lstat(path) else {
            return false;
        };
        stat.modified > self.0 && i128::from(stat.modified) <= now().unix_timestamp_nanos()
    }
}

/// Whether a restore is unfinished.
pub fn is_open(repo: &Repo) -> bool {
    repo.paths().journal().exists()
}

/// Removes the journal, if there is one, and the prepared files with any waiting journal.
pub fn close(repo: &Repo) -> Result<()> {
    let paths = repo.paths();
    if is_open(repo) {
        disk::remove(&paths.journal())?;
        disk::flush(&paths.directory())?;
    }
    disk::remove_ours(&paths.prepared_files())
}

/// Makes the waiting journal the open one. False if there is none.
pub fn open_waiting(repo: &Repo) -> Result<bool> {
    let waiting = waiting_file(repo);
    if !waiting.exists() {
        return Ok(false);
    }
    let journal = repo.paths().journal();
    disk::rename(&waiting, &journal)?;
    disk::flush_parents([waiting, journal])?;
    Ok(true)
}

/// The restore of an outer repository that has come into this one.
pub struct OuterRestore {
    /// The root of the outermost repository's working tree.
    pub root: PathBuf,
    /// Where this repository is in that one.
    pub place: RepoPath,
}

impl OuterRestore {
    pub fn of(repo: &Repo) -> Option<Self> {
        let place = RepoPath::new(fs::read(place_file(repo)).ok()?);
        let depth = place.lineage().count();
        let root = repo.root().ancestors().nth(depth)?.to_owned();
        Some(Self { root, place })
    }

    pub fn forget(repo: &Repo) -> Result<()> {
        disk::remove(&place_file(repo))
    }
}

fn place_file(repo: &Repo) -> PathBuf {
    repo.paths().directory().join("outer-restore")
}

fn waiting_file(repo: &Repo) -> PathBuf {
    repo.paths().prepared_files().join("journal.json")
}
