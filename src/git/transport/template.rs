//! The template directory, whose files git copies into each new repository.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::git::command::Git;
use crate::git::config_file::outside_any_repository;
use crate::platform;
use crate::platform::disk::{self, Durability};

pub const KEY: &str = "init.templateDir";

/// What `git init` makes itself.
const NOT_FROM_TEMPLATE: [&str; 5] = ["HEAD", "config", "objects", "refs", "reftable"];

/// The template directory that the user has chosen, if any.
pub fn configured() -> Result<Option<PathBuf>> {
    if let Some(directory) = std::env::var_os("GIT_TEMPLATE_DIR") {
        return Ok(Some(directory.into()));
    }
    path_setting(KEY)
}

/// The directory of hooks that all repositories use in place of their own, if there is one.
pub fn shared_hooks() -> Result<Option<PathBuf>> {
    path_setting("core.hooksPath")
}

fn path_setting(key: &str) -> Result<Option<PathBuf>> {
    let git = outside_any_repository().args(["config", "--type=path", "--get", key]);
    let output = git.output()?;
    if !output.status.success() {
        return Ok(None);
    }
    let value = String::from_utf8_lossy(&output.stdout);
    Ok(Some(value.trim_end_matches('\n').into()))
}

/// Fills `directory` with git's own template. Git does not say where that is, but will copy it.
pub fn copy_default(directory: &Path) -> Result<()> {
    let scratch = tempfile::tempdir().context("cannot make a temporary directory")?;
    // An include of the user's could stop git in the new repository.
    Git::anywhere()
        .env("GIT_CONFIG_GLOBAL", scratch.path().join("absent"))
        .current_dir(scratch.path())
        .args(["init", "--quiet", "--bare"])
        .run()?;
    disk::make_directories(directory)?;
    for entry in fs::read_dir(scratch.path())? {
        let name = entry?.file_name();
        if !NOT_FROM_TEMPLATE.iter().any(|made| name == *made) {
            copy(&scratch.path().join(&name), &directory.join(&name))?;
        }
    }
    Ok(())
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    if !from.is_dir() {
        let permissions = platform::lstat(from)?.permissions;
        return disk::replace(to, permissions, &fs::read(from)?, Durability::Unflushed);
    }
    disk::make_directories(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        copy(&from.join(&name), &to.join(&name))?;
    }
    Ok(())
}
