//! `install-extras`: writing the man pages and shell completions where they are looked for.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Error, ErrorKind};
use crate::platform::{self, disk};

pub struct InstallExtrasRequest {
    /// Put everything below this directory's `share`.
    pub prefix: Option<PathBuf>,
    /// The man pages of section 1. Their paths are file names.
    pub pages: Vec<ExtraFile>,
    /// The completion scripts. Their paths are relative to a `share` directory.
    pub completions: Vec<ExtraFile>,
}

pub struct ExtraFile {
    pub path: PathBuf,
    pub content: Vec<u8>,
}

#[derive(Serialize, JsonSchema)]
pub struct InstallExtrasReport {
    /// The paths of the files that were written.
    pub written: Vec<String>,
    /// The directory that belongs on `MANPATH`.
    #[serde(skip)]
    pub man_root: PathBuf,
    /// The directory that holds the pages.
    #[serde(skip)]
    pub pages_directory: PathBuf,
    /// The `share` directory that the completions are below.
    #[serde(skip)]
    pub completions_root: PathBuf,
}

pub fn install_extras(request: InstallExtrasRequest) -> Result<InstallExtrasReport> {
    let completions_root = match &request.prefix {
        Some(prefix) => prefix.join("share"),
        None => user_data_directory()?,
    };
    let mut man_root = completions_root.join("man");
    // man looks beside each directory on PATH.
    if request.prefix.is_none()
        && let Some(prefix) = writable_prefix(&env::current_exe()?)
    {
        man_root = prefix.join("share").join("man");
    }
    let pages_directory = man_root.join("man1");
    let mut written = Vec::new();
    for page in &request.pages {
        written.push(write(&pages_directory, page)?);
    }
    for script in &request.completions {
        written.push(write(&completions_root, script)?);
    }
    Ok(InstallExtrasReport {
        written,
        man_root,
        pages_directory,
        completions_root,
    })
}

fn user_data_directory() -> Result<PathBuf> {
    if let Some(directory) = platform::directory_in("XDG_DATA_HOME") {
        return Ok(directory);
    }
    let Some(home) = platform::home() else {
        bail!(Error::new(
            ErrorKind::NotFound,
            "there is no home directory"
        ));
    };
    Ok(home.join(".local/share"))
}

/// `PREFIX`, if the program is in `PREFIX/bin` and the user may write there.
fn writable_prefix(program: &Path) -> Option<&Path> {
    let bin = program.parent()?;
    let prefix = bin.parent()?;
    if !bin.ends_with("bin") || !platform::is_writable(prefix) {
        return None;
    }
    Some(prefix)
}

/// Returns the path that was written.
fn write(directory: &Path, file: &ExtraFile) -> Result<String> {
    let path = directory.join(&file.path);
    disk::make_directories(path.parent().unwrap_or(directory))?;
    disk::replace(
        &path,
        disk::ORDINARY,
        &file.content,
        disk::Durability::Unflushed,
    )?;
    Ok(path.to_string_lossy().into_owned())
}
