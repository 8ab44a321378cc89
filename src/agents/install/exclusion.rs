//! The entry in `info/exclude` for a settings file that we have created.
//!
//! It keeps the file out of the user's commits, and tells a later removal that it may delete the file.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::text::replace_file;
use crate::git::Repo;
use crate::platform::disk;

/// The line before each entry.
const MARK: &str = "# made by git checkpoint enable";

pub struct Exclusion {
    path: PathBuf,
    /// The content of `info/exclude`.
    rules: Vec<u8>,
    entry: String,
}

impl Exclusion {
    /// `settings_path` is from the root of the working tree.
    pub fn read(repo: &Repo, settings_path: &str) -> Self {
        let path = repo.common_dir.join("info/exclude");
        Self {
            rules: fs::read(&path).unwrap_or_default(),
            path,
            entry: format!("{MARK}\n/{settings_path}\n"),
        }
    }

    pub fn is_listed(&self) -> bool {
        self.rules.contains_str(&self.entry)
    }

    pub fn add(&self) -> Result<()> {
        if self.is_listed() {
            return Ok(());
        }
        let mut addition = String::new();
        if !self.rules.is_empty() && !self.rules.ends_with(b"\n") {
            addition.push('\n');
        }
        addition.push_str(&self.entry);
        disk::make_directories(self.path.parent().unwrap_or(&self.path))?;
        disk::append(&self.path, addition.as_bytes())
    }

    pub fn remove(&self) -> Result<()> {
        if !self.is_listed() {
            return Ok(());
        }
        let rules = self.rules.replace(&self.entry, "");
        replace_file(&self.path, &rules, disk::ORDINARY)
    }
}
