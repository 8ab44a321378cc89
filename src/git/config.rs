//! Reading git's configuration.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use crate::model::{Error, ErrorKind};
use crate::platform;

/// The configuration as it was when the repository was opened.
pub struct Config<'a>(pub(super) gix::config::Snapshot<'a>);

impl Config<'_> {
    pub fn flag(&self, key: &str, default: bool) -> Result<bool> {
        match self.0.try_boolean(key) {
            Ok(value) => Ok(value.unwrap_or(default)),
            Err(_) => Err(self.bad_value(key, "true or false").into()),
        }
    }

    /// A whole number, which may end in `k`, `m` or `g`.
    pub fn number(&self, key: &str) -> Result<Option<u64>> {
        match self.0.try_integer(key) {
            Ok(None) => Ok(None),
            Ok(Some(number)) if number >= 0 => Ok(Some(number.unsigned_abs())),
            _ => {
                let expected = "a whole number, which may end in k, m or g";
                Err(self.bad_value(key, expected).into())
            }
        }
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.0.string(key).map(|value| value.to_string())
    }

    /// A path, with `~` expanded.
    pub fn path(&self, key: &str) -> Option<PathBuf> {
        self.0.trusted_path(key).ok()?
    }

    /// Every value of a key that may be repeated.
    pub fn list(&self, key: &str) -> Vec<String> {
        let values = self.0.plumbing().strings(key).unwrap_or_default();
        values.iter().map(ToString::to_string).collect()
    }

    /// As `list`, with `~/` expanded in each.
    pub fn paths(&self, key: &str) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for value in self.list(key) {
            match (value.strip_prefix("~/"), platform::home()) {
                (Some(inside), Some(home)) => paths.push(home.join(inside)),
                _ => paths.push(PathBuf::from(value)),
            }
        }
        paths
    }

    /// The error for a value that is not what is `expected`.
    pub fn bad_value(&self, key: &str, expected: &str) -> Error {
        let value = self.text(key).unwrap_or_default();
        Error::new(ErrorKind::Config, format!("bad value '{value}' for {key}")).hint(format!(
            "it must be {expected}; 'git config --show-origin {key}' shows where it is set"
        ))
    }

    /// The names of the content filters that are configured.
    pub fn filter_drivers(&self) -> Vec<String> {
        self.subsections("filter")
    }

    /// The names of the hooks that are defined in the configuration.
    pub fn hooks(&self) -> Vec<String> {
        self.subsections("hook")
    }

    /// The names of the branches that have settings.
    pub fn branches(&self) -> Vec<String> {
        self.subsections("branch")
    }

    pub(super) fn subsections(&self, section: &str) -> Vec<String> {
        let Some(sections) = self.0.plumbing().sections_by_name(section) else {
            return Vec::new();
        };
        let mut names = Vec::new();
        let mut seen = HashSet::new();
        for name in sections.filter_map(|section| section.header().subsection_name()) {
            if seen.insert(name) {
                names.push(name.to_string());
            }
        }
        names
    }
}
