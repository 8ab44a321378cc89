//! A temporary object directory, for objects that must be readable and must not reach the repository.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::bstr::ByteSlice;
use tempfile::TempDir;

use super::loose;
use super::repo::Repo;
use crate::platform::{self, disk};

/// The directory is made when it is first needed, and removed when this is dropped.
#[derive(Default)]
pub struct Scratch {
    directory: OnceCell<TempDir>,
    view: OnceCell<gix::Repository>,
}

impl Scratch {
    pub fn directory(&self) -> Result<&Path> {
        if let Some(directory) = self.directory.get() {
            return Ok(directory.path());
        }
        let made = tempfile::tempdir().context("cannot make a temporary directory")?;
        Ok(self.directory.get_or_init(|| made).path())
    }

    /// The file of an object, if it is here.
    pub fn file_of(&self, id: ObjectId) -> Option<PathBuf> {
        let path = loose::path(self.directory.get()?.path(), id);
        path.exists().then_some(path)
    }

    /// Where the file of a new object goes.
    pub fn place_for(&self, id: ObjectId) -> Result<PathBuf> {
        let path = loose::path(self.directory()?, id);
        disk::make_directories(path.parent().unwrap_or(&path))?;
        Ok(path)
    }

    /// The repository as gix sees it with these objects added.
    pub fn view(&self, repo: &Repo) -> Result<&gix::Repository> {
        if let Some(view) = self.view.get() {
            return Ok(view);
        }
        let directory = self.directory()?;
        let alternate = platform::to_bytes(repo.readable_objects_dir());
        let alternate = gix::quote::ansi_c::quote(alternate.as_bstr());
        disk::make_directories(&directory.join("info"))?;
        disk::overwrite(&directory.join("info/alternates"), alternate.as_bytes())?;

        let mut view = repo.gix.clone();
        *view.objects = gix::odb::at(directory, repo.hash())?;
        Ok(self.view.get_or_init(|| view))
    }
}
