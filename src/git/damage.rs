//! Telling a damaged object from one that is only out of reach, and setting it aside.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::object::Kind;

use super::loose;
use super::objects::Objects;
use super::repo::Repo;
use crate::model::checkpoint::{now, rfc3339};
use crate::model::id::parse_object_id;
use crate::platform::{self, disk};

/// Whether the object is here, and is what its id says.
///
/// A file that cannot be opened is an error, since a repair must not drop what may be readable tomorrow.
pub fn is_intact(repo: &Repo, id: ObjectId) -> Result<bool> {
    if id == repo.empty_tree() || reads_back(repo, id) {
        return Ok(true);
    }
    check_can_open(&loose::path(&repo.objects_dir, id))?;
    let packs = repo.objects_dir.join("pack");
    check_can_open(&packs)?;
    for pack in packs.read_dir().into_iter().flatten().flatten() {
        check_can_open(&pack.path())?;
    }
    // A repack may have been moving it.
    Ok(reads_back(repo, id))
}

/// Whether a tree or blob is damaged, or missing where no remote has promised it.
pub fn is_lost(repo: &Repo, id: ObjectId) -> Result<bool> {
    if repo.is_partial() && !is_loose(repo, id) && !repo.contains(id) {
        return Ok(false);
    }
    Ok(!is_intact(repo, id)?)
}

/// Whether the object has a file of its own that does not hold it.
pub fn has_corrupt_file(repo: &Repo, id: ObjectId) -> Result<bool> {
    Ok(is_loose(repo, id) && !is_intact(repo, id)?)
}

fn is_loose(repo: &Repo, id: ObjectId) -> bool {
    loose::path(&repo.objects_dir, id).exists()
}

fn reads_back(repo: &Repo, id: ObjectId) -> bool {
    let Ok(header) = repo.header(id) else {
        return false;
    };
    if header.kind == Kind::Blob {
        return repo.copy_blob(id, &mut io::sink()).is_ok();
    }
    let Ok(data) = repo.read(id, header.kind) else {
        return false;
    };
    repo.hash_of(header.kind, &data)
        .is_ok_and(|actual| actual == id)
}

fn check_can_open(path: &Path) -> Result<()> {
    let opened = if path.is_dir() {
        path.read_dir().map(drop)
    } else {
        File::open(path).map(drop)
    };
    match opened {
        Err(error) if platform::is_missing(&error) => Ok(()),
        opened => opened.with_context(|| format!("cannot read '{}'", path.display())),
    }
}

/// Moves the file of a corrupt object away. While it is in place, git neither writes nor fetches the object again.
pub fn set_aside(repo: &Repo, id: ObjectId) -> Result<()> {
    if !has_corrupt_file(repo, id)? {
        return Ok(());
    }
    let directory = repo.paths().damaged();
    disk::make_directories(&directory)?;
    let file = loose::path(&repo.objects_dir, id);
    disk::relocate(&file, &directory.join(id.to_string()))
}

/// Adds a line to the log that `doctor` points to.
pub fn log(repo: &Repo, text: &str) -> Result<()> {
    disk::make_directories(&repo.paths().damaged())?;
    let line = format!("{} {text}\n", rfc3339(now()));
    disk::append(&repo.paths().damage_log(), line.as_bytes())
}

/// The objects that have files of their own, newest first.
pub fn loose_objects(repo: &Repo) -> Result<Vec<ObjectId>> {
    let mut found = Vec::new();
    for directory in fs::read_dir(&repo.objects_dir)?.flatten() {
        for file in directory.path().read_dir().into_iter().flatten().flatten() {
            let mut hex = directory.file_name();
            hex.push(file.file_name());
            if let Some(id) = parse_object_id(hex.as_encoded_bytes())
                && let Ok(metadata) = file.metadata()
            {
                found.push((metadata.modified()?, id));
            }
        }
    }
    found.sort();
    Ok(found.into_iter().rev().map(|(_, id)| id).collect())
}
