//! What `enable --global` remembers, in the user's configuration directory.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::original::Original;
use crate::platform::{self, disk};

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UserRecord {
    /// The files and directories that `enable` has made, and that `disable` may therefore delete.
    pub created: BTreeSet<PathBuf>,
    /// How to get back each file that was there before.
    pub originals: BTreeMap<PathBuf, Original>,
    /// When each agent was last enabled, in microseconds since 1970.
    pub enabled: BTreeMap<String, i64>,
    /// When `enable` last ran with no agent named, which asks for every agent, even one that is installed later.
    pub all_enabled: Option<i64>,
    /// The agents that have been disabled by name since then.
    pub declined: BTreeSet<String>,
}

impl UserRecord {
    /// A record that is lost or damaged only leaves some empty files behind.
    pub fn load() -> Self {
        let json = path().and_then(|path| fs::read(path).ok());
        serde_json::from_slice(&json.unwrap_or_default()).unwrap_or_default()
    }

    /// Loads the record, changes it and saves it. It is deleted once nothing is enabled.
    pub fn change(edit: impl FnOnce(&mut Self)) -> Result<()> {
        let path = path().context("there is no home directory")?;
        let mut record = Self::load();
        edit(&mut record);
        if record.is_finished() {
            disk::remove(&path)?;
            record.remove_empty_directories();
            return Ok(());
        }
        let directory = path.parent().unwrap_or(&path);
        record.created.extend(missing_among_ancestors(directory));
        disk::make_directories(directory)?;
        let json = serde_json::to_vec(&record)?;
        disk::replace(&path, disk::PRIVATE, &json, disk::Durability::Flushed)
    }

    fn is_finished(&self) -> bool {
        let has_file = self.created.iter().any(|path| !path.is_dir());
        self.enabled.is_empty()
            && self.all_enabled.is_none()
            && self.originals.is_empty()
            && !has_file
    }

    pub fn remove_empty_directories(&self) {
        // A directory sorts before all that is in it.
        for directory in self.created.iter().rev().filter(|path| path.is_dir()) {
            // This fails for a directory that holds anything else, which is then to stay.
            let _ = disk::remove_directory(directory);
        }
    }
}

/// `path` and the directories above it, as far as they do not exist.
pub fn missing_among_ancestors(path: &Path) -> Vec<PathBuf> {
    let missing = path.ancestors().take_while(|path| !path.exists());
    missing.map(Path::to_owned).collect()
}

fn path() -> Option<PathBuf> {
    Some(platform::config_home()?.join("git-checkpoint/enabled.json"))
}
