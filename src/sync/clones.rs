//! The global setting that makes plain `git clone` bring sessions.
//!
//! It is a conditional include, for a pattern of URLs, of one file that adds our refspecs to `origin`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::refspecs;
use super::remote::ORIGIN;
use crate::git::ConfigFile;
use crate::model::{Error, ErrorKind};
use crate::platform::{self, disk};

const INCLUDED_FILE_NAME: &str = "checkpoint-clones.config";

/// The conditional include for one pattern.
pub struct Include {
    /// Its key in the global configuration.
    pub key: String,
    pub file: PathBuf,
    /// It is false if the global configuration had it already.
    pub is_new: bool,
}

/// The refspecs that a clone needs.
pub fn refspecs() -> [String; 2] {
    refspecs::of_remote(ORIGIN)
}

/// Makes clones of the URLs that match `pattern` bring sessions.
pub fn enable(pattern: &str) -> Result<Include> {
    if pattern.is_empty() || pattern.contains(char::is_control) {
        let message = "the URL pattern is empty or has a control character";
        bail!(
            Error::new(ErrorKind::Usage, message)
                .hint("write it like 'https://example.com/team/**'")
        );
    }
    let file = write_included_file()?;
    let key = format!("includeIf.hasconfig:remote.*.url:{pattern}.path");
    let is_new = ConfigFile::Global.add(&key, &file.to_string_lossy())?;
    Ok(Include { key, file, is_new })
}

/// Reverses `enable` for one pattern, or for all, and returns the keys removed.
pub fn disable(pattern: Option<&str>) -> Result<Vec<String>> {
    let mut includes = ConfigFile::Global.matching(r"^includeif\.hasconfig:remote\..*\.path$")?;
    includes.retain(|include| include.value.ends_with(INCLUDED_FILE_NAME));
    let include_count = includes.len();
    if let Some(pattern) = pattern {
        includes.retain(|include| pattern_in_key(&include.key) == Some(pattern));
    }
    // All patterns share the file, so it goes only with the last of them.
    let removes_all = includes.len() == include_count;

    let mut removed_keys = Vec::new();
    for include in includes {
        ConfigFile::Global.remove(&include.key, &include.value)?;
        if removes_all {
            disk::remove(Path::new(&include.value))?;
        }
        removed_keys.push(include.key);
    }
    Ok(removed_keys)
}

fn write_included_file() -> Result<PathBuf> {
    let Some(config_home) = platform::config_home() else {
        let message = "cannot find the home directory";
        bail!(Error::new(ErrorKind::NotFound, message));
    };
    let directory = config_home.join("git");
    disk::make_directories(&directory)?;
    let path = directory.join(INCLUDED_FILE_NAME);
    let file = ConfigFile::At(path.clone());
    for refspec in refspecs() {
        file.add(&refspecs::fetch_key(ORIGIN), &refspec)?;
    }
    Ok(path)
}

/// `key` is as git lists it, with the name of the section in lower case.
fn pattern_in_key(key: &str) -> Option<&str> {
    key.strip_prefix("includeif.hasconfig:remote.*.url:")?
        .strip_suffix(".path")
}
