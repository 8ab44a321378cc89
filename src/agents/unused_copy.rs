//! The last copy that was written for an agent in this worktree. Until it is used, it is given out again or replaced,
//! so that copies do not pile up in the agent's directory.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::agent::Agent;
use super::binding::Binding;
use super::transcript_copy::WrittenCopy;
use crate::git::Repo;
use crate::platform::disk;

#[derive(Serialize, Deserialize)]
pub struct UnusedCopy {
    /// Equal for two copies that would have the same content.
    pub content: String,
    pub written: WrittenCopy,
    stamp: Stamp,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Stamp {
    size: u64,
    modified: SystemTime,
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = path.symlink_metadata().ok()?;
        Some(Self {
            size: metadata.len(),
            modified: metadata.modified().ok()?,
        })
    }
}

impl UnusedCopy {
    /// `None` if the agent has opened the last copy, or anything has changed it.
    pub fn find(repo: &Repo, agent: &dyn Agent) -> Option<Self> {
        let last: Self = serde_json::from_slice(&fs::read(record_path(repo, agent)).ok()?).ok()?;
        let written = &last.written;
        // The state directory may have come from elsewhere, and must not get any other file removed.
        let is_ours = written
            .path
            .to_string_lossy()
            .contains(written.native_id.get(..8)?);
        let binding = Binding::stored(repo, agent, &written.native_id)?;
        let is_unopened = binding.briefing_due && binding.source.is_some();
        let is_unchanged = Stamp::of(&written.path)? == last.stamp;
        let home = agent.home()?;
        let is_at_home = written
            .beside
            .iter()
            .chain([&written.path])
            .all(|path| path.starts_with(&home));
        (is_ours && is_at_home && is_unopened && is_unchanged).then_some(last)
    }

    pub fn record(
        repo: &Repo,
        agent: &dyn Agent,
        content: String,
        written: WrittenCopy,
    ) -> Result<()> {
        let Some(stamp) = Stamp::of(&written.path) else {
            return Ok(());
        };
        // A path that is not UTF-8 cannot be recorded, and its copy just stays.
        let Ok(json) = serde_json::to_vec(&Self {
            content,
            written,
            stamp,
        }) else {
            return Ok(());
        };
        disk::replace(
            &record_path(repo, agent),
            disk::ORDINARY,
            &json,
            disk::Durability::Unflushed,
        )
    }

    /// Removes its files, and the directories that were made for them alone.
    pub fn remove(self) -> Result<()> {
        let id = &self.written.native_id;
        for path in self.written.beside.iter().chain([&self.written.path]) {
            disk::remove(path)?;
            let is_its_own = |directory: &&Path| directory.to_string_lossy().contains(id);
            for directory in path.ancestors().skip(1).take_while(is_its_own) {
                // One that is not empty stays.
                disk::remove_directory(directory).ok();
            }
        }
        Ok(())
    }
}

fn record_path(repo: &Repo, agent: &dyn Agent) -> PathBuf {
    repo.paths().last_copy(agent.name())
}
