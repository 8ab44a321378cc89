//! Ignored files that cannot be made again, such as `.env`. Their copies are files, and never git's objects.

use std::collections::HashSet;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::glob::wildmatch::Mode;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::git::Repo;
use crate::model::{Name, RepoPath, Uid};
use crate::platform::disk::{self, Durability};
use crate::{platform, settings};

/// What a precious file held at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version {
    /// It is also the name of the copy.
    pub digest: Uid,
    pub permissions: u16,
}

impl Version {
    pub fn copy_in(self, directory: &Path) -> PathBuf {
        directory.join(self.digest.to_string())
    }
}

/// A secret of this repository. Without it, a digest says nothing of a file, nor a state's id of the state.
#[derive(Clone, Default)]
pub struct Key(Vec<u8>);

impl Key {
    pub fn read(repo: &Repo) -> Option<Self> {
        fs::read(repo.paths().precious_key()).ok().map(Self)
    }

    pub fn create(repo: &Repo) -> Result<Self> {
        let key = Uid::random().to_string().into_bytes();
        make_top_directory(repo)?;
        let path = repo.paths().precious_key();
        disk::replace_via(
            &temporary_file(repo),
            &path,
            disk::ORDINARY,
            &key,
            Durability::Flushed,
        )?;
        Ok(Self(key))
    }

    pub fn digest(&self, bytes: &[u8]) -> Uid {
        let digest = Sha256::new()
            .chain_update(&self.0)
            .chain_update(bytes)
            .finalize();
        let mut first_half = [0; 16];
        first_half.copy_from_slice(&digest[..16]);
        Uid(u128::from_be_bytes(first_half))
    }
}

/// As in `.gitignore`, a pattern with no slash matches a name in any directory.
pub fn matches(patterns: &[String], path: &RepoPath) -> bool {
    patterns.iter().any(|pattern| {
        let subject = if pattern.contains('/') {
            path.as_bytes()
        } else {
            path.name()
        };
        let pattern = pattern.trim_start_matches('/');
        gix::glob::wildmatch(pattern.into(), subject.into(), Mode::NO_MATCH_SLASH_LITERAL)
    })
}

/// `None` if it is not a regular file that can be read, or is larger than `max_size`.
pub fn read(repo: &Repo, path: &RepoPath, max_size: u64) -> Option<Vec<u8>> {
    let file = platform::open_plain(&repo.on_disk(path).ok()?).ok()?;
    let metadata = file.metadata().ok()?;
    if !metadata.is_file() || metadata.len() > max_size {
        return None;
    }
    let mut content = Vec::new();
    file.take(max_size).read_to_end(&mut content).ok()?;
    Some(content)
}

/// Where the session's copy is, if it has one.
pub fn copy_of(repo: &Repo, session: &Name, version: Version) -> PathBuf {
    version.copy_in(&repo.paths().precious_of(session))
}

/// Copies the file at `path`, unless the session has that version or the file has changed again.
pub fn keep(
    repo: &Repo,
    key: &Key,
    session: &Name,
    path: &RepoPath,
    version: Version,
) -> Result<()> {
    let copy = copy_of(repo, session, version);
    if copy.exists() {
        return Ok(());
    }
    let max_size = settings::MAX_FILE_SIZE.get(repo)?;
    let Some(content) = read(repo, path, max_size) else {
        return Ok(());
    };
    if key.digest(&content) != version.digest {
        return Ok(());
    }
    make_top_directory(repo)?;
    disk::flush_parents(disk::make_directories(&repo.paths().precious_of(session))?)?;
    let temporary = copy.with_extension("new");
    disk::remove(&temporary)?;
    disk::replace_via(
        &temporary,
        &copy,
        disk::PRIVATE,
        &content,
        Durability::Flushed,
    )
}

/// Deletes the session's copies, except those with these digests.
pub fn release(repo: &Repo, session: &Name, needed: &HashSet<Uid>) -> Result<()> {
    let directory = repo.paths().precious_of(session);
    if needed.is_empty() {
        return disk::remove_ours(&directory);
    }
    for entry in directory.read_dir().into_iter().flatten().flatten() {
        let digest = Uid::parse(&entry.file_name().to_string_lossy());
        if digest.is_none_or(|digest| !needed.contains(&digest)) {
            disk::remove(&entry.path())?;
        }
    }
    Ok(())
}

/// In a shared repository the others must get in too. Each copy is still its owner's alone.
fn make_top_directory(repo: &Repo) -> Result<()> {
    let directory: &Path = &repo.paths().precious();
    if directory.is_dir() {
        return Ok(());
    }
    if repo.is_shared() {
        disk::make_directories(directory)?;
    } else {
        disk::make_private_directory(directory)?;
    }
    disk::flush_parents([directory])
}

/// Each worktree has its own, since only the worktree is locked.
fn temporary_file(repo: &Repo) -> PathBuf {
    repo.paths().directory().join("key.new")
}
