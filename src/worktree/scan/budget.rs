//! Limits on untracked content, applied before anything is hashed.

use std::collections::BTreeMap;

use anyhow::Result;

use super::listing::Lister;
use super::record::EntryState;
use crate::git::Repo;
use crate::model::{RepoPath, text};

#[derive(Debug)]
pub struct Limits {
    pub file_size: u64,
    new_size: u64,
    new_files: u64,
}

impl Limits {
    pub fn configured(repo: &Repo) -> Result<Self> {
        Ok(Self {
            file_size: repo
                .config_number("checkpoint.maxFileSize")?
                .unwrap_or(10 << 20),
            new_size: repo
                .config_number("checkpoint.maxNewSize")?
                .unwrap_or(500 << 20),
            new_files: repo
                .config_number("checkpoint.maxNewFiles")?
                .unwrap_or(50_000),
        })
    }
}

impl Lister<'_> {
    /// Omits untracked directories, largest first, until what is new fits.
    pub fn keep_to_budget(&mut self) -> Result<()> {
        let limits = self.limits;
        let total = self
            .pending
            .iter()
            .fold(0u64, |sum, file| sum.saturating_add(file.stat.size));
        if total <= limits.new_size && self.pending.len() as u64 <= limits.new_files {
            return Ok(());
        }
        let mut groups = Vec::from_iter(self.new_content()?);
        let (mut size, mut files) = groups
            .iter()
            .fold((0, 0), |sum, (_, group)| (sum.0 + group.0, sum.1 + group.1));
        let mut dropped = BTreeMap::new();
        groups.sort_by_key(|(_, (size, _))| *size);
        while let Some((path, group)) = groups.pop_if(|_| size > limits.new_size) {
            (size, files) = (size - group.0, files - group.1);
            dropped.insert(
                path,
                format!(
                    "new content exceeds checkpoint.maxNewSize ({})",
                    text::size(limits.new_size)
                ),
            );
        }
        groups.sort_by_key(|(_, (_, files))| *files);
        while let Some((path, group)) = groups.pop_if(|_| files > limits.new_files) {
            files -= group.1;
            dropped.insert(
                path,
                format!(
                    "new files exceed checkpoint.maxNewFiles ({})",
                    limits.new_files
                ),
            );
        }
        let is_dropped = |path: &RepoPath| path.lineage().any(|part| dropped.contains_key(part));
        self.pending.retain(|file| !is_dropped(&file.path));
        self.listed.retain(|path, _| !is_dropped(path));
        for (path, reason) in dropped {
            let signature = self.signature_of(&path);
            if let Some(item) = self.item_mut(&path) {
                (item.signature, item.what) = (signature, EntryState::Omitted(reason.into()));
            }
        }
        Ok(())
    }

    /// Bytes and files, by the outermost path that neither git nor the previous checkpoint has anything in.
    fn new_content(&self) -> Result<BTreeMap<RepoPath, (u64, u64)>> {
        let tree = self.request.previous.unwrap_or(self.repo.empty_tree());
        let was_saved = |path: &RepoPath| {
            self.repo
                .entry_at(tree, path)
                .is_ok_and(|entry| entry.is_some())
        };
        let mut groups: BTreeMap<RepoPath, (u64, u64)> = BTreeMap::new();
        for file in &self.pending {
            if self.tracked.entry(&file.path)?.is_some() {
                continue;
            }
            for part in file.path.lineage().map(RepoPath::new) {
                let named = self
                    .request
                    .include
                    .iter()
                    .any(|named| part.is_within(named) || named.is_within(&part));
                if groups.contains_key(&part)
                    || !(named || was_saved(&part) || self.tracked.has_below(&part)?)
                {
                    let group = groups.entry(part).or_default();
                    *group = (
                        group.0.saturating_add(file.stat.size.min(1 << 44)),
                        group.1 + 1,
                    );
                    break;
                }
            }
        }
        Ok(groups)
    }
}
