//! Telling that some refs have not changed, without reading them.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::git::open::RefStorage;
use crate::git::repo::Repo;
use crate::platform::{self, FileKind};

/// Git changes a loose ref by a rename, and so changes its directory. A reftable numbers its updates.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    /// From the common git directory. The signature of a missing one is 0.
    files: Vec<StampedFile>,
    /// The number of the reftable's last update, less those that this process has made since.
    last_update: Option<u64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct StampedFile {
    path: String,
    signature: u64,
}

impl Stamp {
    /// Take it before the refs are read. `paths` are their files and directories, and any others that matter.
    ///
    /// `None` if one has changed at `now` or later, by the filesystem's clock, and so could change again unseen.
    pub fn take(repo: &Repo, paths: &[&str], now: i64) -> Option<Self> {
        let mut stamp = Self {
            files: Vec::new(),
            last_update: None,
        };
        if repo.ref_storage == RefStorage::Reftable {
            stamp.last_update = Some(last_update_by_others(repo)?);
        }
        let mut waiting: Vec<String> = paths.iter().map(ToString::to_string).collect();
        while let Some(path) = waiting.pop() {
            let on_disk = repo.common_dir.join(&path);
            let signature = platform::signature_of(&on_disk);
            if let Ok(stat) = platform::lstat(&on_disk) {
                if stat.changed >= now {
                    return None;
                }
                if stat.kind != FileKind::File {
                    waiting.extend(subdirectories(&on_disk, &path));
                }
            }
            stamp.files.push(StampedFile { path, signature });
        }
        Some(stamp)
    }

    pub fn is_current(&self, repo: &Repo) -> bool {
        if repo.ref_storage == RefStorage::Reftable
            && self.last_update != last_update_by_others(repo)
        {
            return false;
        }
        let is_unchanged = |file: &StampedFile| {
            platform::signature_of(&repo.common_dir.join(&file.path)) == file.signature
        };
        self.files.iter().all(is_unchanged)
    }

    /// Makes it hold for the next process, given how many updates of our own refs this one has made.
    pub fn pass_over(&mut self, own_updates: u64) {
        if let Some(last_update) = &mut self.last_update {
            *last_update += own_updates;
        }
    }
}

fn subdirectories(on_disk: &Path, path: &str) -> Vec<String> {
    let mut found = Vec::new();
    for entry in on_disk.read_dir().into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            found.push(format!("{path}/{}", entry.file_name().to_string_lossy()));
        }
    }
    found
}

/// A table is named `0x<first update>-0x<last update>-<random>.ref`.
fn last_update_by_others(repo: &Repo) -> Option<u64> {
    if repo.environment.moves_refs() {
        return None;
    }
    let tables = std::fs::read_to_string(repo.common_dir.join("reftable/tables.list")).ok()?;
    let digits = tables.lines().last()?.split('-').nth(1)?;
    let last_update = u64::from_str_radix(digits.trim_start_matches("0x"), 16).ok()?;
    last_update.checked_sub(repo.own_ref_updates.get())
}
