//! Reading and changing git's configuration.

use std::path::Path;

use anyhow::Result;

use super::Repo;
use super::command::{Git, complaint};
use crate::model::refuse;

impl Repo {
    pub fn config_flag(&self, key: &str, default: bool) -> Result<bool> {
        let value = self.gix.config_snapshot().try_boolean(key);
        Ok(value
            .map_err(|_| self.bad_value(key, "true or false"))?
            .unwrap_or(default))
    }

    /// A whole number, which may end in `k`, `m` or `g`.
    pub fn config_number(&self, key: &str) -> Result<Option<u64>> {
        let bad = || self.bad_value(key, "a whole number, which may end in k, m or g");
        let value = self
            .gix
            .config_snapshot()
            .try_integer(key)
            .map_err(|_| bad())?;
        value
            .map(|number| u64::try_from(number).map_err(|_| bad()))
            .transpose()
    }

    pub fn config_text(&self, key: &str) -> Option<String> {
        self.gix
            .config_snapshot()
            .string(key)
            .map(|value| value.to_string())
    }

    /// A path, with `~` expanded.
    pub fn config_path(&self, key: &str) -> Option<std::path::PathBuf> {
        self.gix.config_snapshot().trusted_path(key).ok()?
    }

    pub fn config_list(&self, key: &str) -> Vec<String> {
        let values = self
            .gix
            .config_snapshot()
            .plumbing()
            .strings(key)
            .unwrap_or_default();
        values.iter().map(ToString::to_string).collect()
    }

    pub fn bad_value(&self, key: &str, expected: &str) -> anyhow::Error {
        refuse(format!(
            "bad value '{}' for {key}",
            self.config_text(key).unwrap_or_default()
        ))
        .hint(format!(
            "it must be {expected}; 'git config --show-origin {key}' shows where it is set"
        ))
        .into()
    }

    pub fn pager(&self) -> Option<String> {
        self.git()
            .args(["var", "GIT_PAGER"])
            .text()
            .ok()
            .filter(|pager| !pager.is_empty() && pager != "cat")
    }
}

/// A configuration file, changed through git so that the rest of it stays as it is.
#[derive(Clone, Copy)]
pub enum ConfigFile<'a> {
    Global,
    At(&'a Path),
}

impl ConfigFile<'_> {
    /// `absent` is the exit code by which git says that there is nothing to read or remove.
    fn run(self, args: &[&str], absent: i32) -> Result<Option<String>> {
        let git = match self {
            Self::Global => Git::anywhere().args(["config", "--global"]),
            Self::At(path) => Git::anywhere().args(["config", "--file"]).args([path]),
        };
        let output = git.args(args).finish(&[])?;
        match output.status.code() {
            Some(0) => Ok(Some(String::from_utf8_lossy(&output.stdout).into_owned())),
            Some(code) if code == absent => Ok(None),
            _ => Err(refuse(complaint(&output)).into()),
        }
    }

    /// The keys that match the regular expression, with their values.
    pub fn matching(self, keys: &str) -> Result<Vec<(String, String)>> {
        let text = self
            .run(&["-z", "--get-regexp", keys], 1)?
            .unwrap_or_default();
        let pairs = text.split('\0').filter_map(|entry| entry.split_once('\n'));
        Ok(pairs
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .collect())
    }

    /// Returns whether the value was new.
    pub fn add(self, key: &str, value: &str) -> Result<bool> {
        let present = self
            .run(&["--fixed-value", "--get-all", key, value], 1)?
            .is_some();
        Ok(!present && self.run(&["--add", key, value], 0)?.is_some())
    }

    /// Returns whether the value was there.
    pub fn remove(self, key: &str, value: &str) -> Result<bool> {
        Ok(self
            .run(&["--fixed-value", "--unset-all", key, value], 5)?
            .is_some())
    }
}
