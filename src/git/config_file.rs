//! Changing one configuration file. Git does it, so that the rest of the file stays as it is.

use std::path::{MAIN_SEPARATOR_STR, PathBuf};

use anyhow::Result;

use super::command::{Git, error_text};
use crate::model::{Error, ErrorKind};

/// The exit code of `git config --get` for a key that is not set.
const NOTHING_TO_READ: i32 = 1;
/// The exit code of `git config --unset` for a key that is not set.
const NOTHING_TO_REMOVE: i32 = 5;

pub enum ConfigFile {
    Global,
    At(PathBuf),
}

pub struct ConfigEntry {
    pub key: String,
    pub value: String,
}

impl ConfigFile {
    /// The entries whose keys match a regular expression.
    pub fn matching(&self, key_pattern: &str) -> Result<Vec<ConfigEntry>> {
        let output = self.run(&["-z", "--get-regexp", key_pattern], Some(NOTHING_TO_READ))?;
        let mut entries = Vec::new();
        for entry in output.unwrap_or_default().split('\0') {
            if let Some((key, value)) = entry.split_once('\n') {
                entries.push(ConfigEntry {
                    key: key.to_owned(),
                    value: value.to_owned(),
                });
            }
        }
        Ok(entries)
    }

    /// Adds a value unless the key has it. Returns whether it was added.
    pub fn add(&self, key: &str, value: &str) -> Result<bool> {
        let get = ["--fixed-value", "--get-all", key, value];
        if self.run(&get, Some(NOTHING_TO_READ))?.is_some() {
            return Ok(false);
        }
        self.run(&["--add", key, value], None)?;
        Ok(true)
    }

    /// Makes this the key's only value.
    pub fn set(&self, key: &str, value: &str) -> Result<()> {
        self.run(&["--replace-all", "--", key, value], None)?;
        Ok(())
    }

    /// Returns whether the key had the value.
    pub fn remove(&self, key: &str, value: &str) -> Result<bool> {
        let unset = ["--fixed-value", "--unset-all", key, value];
        Ok(self.run(&unset, Some(NOTHING_TO_REMOVE))?.is_some())
    }

    /// What git printed, or `None` if it ended with `code_for_absent`.
    fn run(&self, args: &[&str], code_for_absent: Option<i32>) -> Result<Option<String>> {
        let git = match self {
            Self::Global => outside_any_repository().args(["config", "--global"]),
            Self::At(path) => Git::anywhere().args(["config", "--file"]).arg(path),
        };
        let output = git.args(args).output()?;
        if output.status.success() {
            return Ok(Some(String::from_utf8_lossy(&output.stdout).into_owned()));
        }
        if code_for_absent.is_some() && output.status.code() == code_for_absent {
            return Ok(None);
        }
        Err(Error::new(ErrorKind::Config, error_text(&output)).into())
    }
}

/// Git with no repository, so that no include for one can stop it from starting.
pub(super) fn outside_any_repository() -> Git {
    Git::anywhere().current_dir(MAIN_SEPARATOR_STR)
}
