//! The result of a scan, gathered from the up-to-date stat cache.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::cache::Cache;
use super::held;
use super::item::EntryState;
use super::mode_counts::ModeCounts;
use super::record::Record;
use crate::git::tree::{self, EntryKind};
use crate::git::{ObjectBuffer, Objects};
use crate::model::RepoPath;
use crate::model::note::Omission;
use crate::worktree::details::{Detail, Details};
use crate::worktree::files::Files;

/// What a scan finds.
#[derive(Clone)]
pub struct Snapshot {
    pub files: Files,
    /// Submodules and other repositories that have a commit. The tree has a gitlink for each.
    pub nested: Vec<RepoPath>,
    /// The paths that must still be held.
    pub held: Vec<RepoPath>,
}

pub fn summarise(
    objects: &ObjectBuffer,
    cache: &Cache,
    held: &BTreeSet<RepoPath>,
) -> Result<Snapshot> {
    let mut tally = Tally::default();
    for (directory, record) in cache.records() {
        tally.add(directory, record);
    }
    tally.omitted.sort();

    let mut details = Details {
        usual: tally.counts.usual(),
        exceptions: BTreeMap::new(),
    };
    if !tally.counts.is_uniform() {
        for (directory, record) in cache.records() {
            add_exceptions(&mut details, directory, record);
        }
    }

    let tree = match cache.root_tree() {
        Some(tree) => tree,
        None => tree::write::<&[u8]>(objects, &[])?,
    };
    Ok(Snapshot {
        held: held::still_needed(objects.repo(), held, &tally.omitted),
        nested: tally.nested,
        files: Files {
            tree,
            details,
            omitted: tally.omitted,
        },
    })
}

/// What one pass over the records collects.
#[derive(Default)]
struct Tally {
    counts: ModeCounts,
    omitted: Vec<Omission>,
    nested: Vec<RepoPath>,
}

impl Tally {
    fn add(&mut self, directory: &[u8], record: Record) {
        if record.summary().is_omitted {
            return;
        }
        if let Some(detail) = directory_detail(directory, record) {
            self.counts.add(1, EntryKind::Tree, detail);
        }
        if let Some(files) = record.uniform_files() {
            self.counts.add(files.count, EntryKind::Blob, files.detail);
            return;
        }
        for item in record.items() {
            match item.state {
                EntryState::Stored(entry, detail) => self.counts.add(1, entry.kind, detail),
                EntryState::Omitted(reason) => {
                    let path = path_in(directory, &item.name);
                    self.omitted.push(Omission::new(path, reason));
                }
                EntryState::Nested(_) => self.nested.push(path_in(directory, &item.name)),
                EntryState::Directory | EntryState::Ignored { .. } => {}
            }
        }
    }
}

/// Lists the directory, and each of its files, if its detail is not the usual one.
fn add_exceptions(details: &mut Details, directory: &[u8], record: Record) {
    if let Some(detail) = directory_detail(directory, record)
        && detail != details.usual_for(EntryKind::Tree)
    {
        details.exceptions.insert(RepoPath::new(directory), detail);
    }
    if let Some(files) = record.uniform_files()
        && files.detail == details.usual_for(EntryKind::Blob)
    {
        return;
    }
    for item in record.items() {
        if let EntryState::Stored(entry, detail) = item.state
            && detail != details.usual_for(entry.kind)
        {
            details
                .exceptions
                .insert(path_in(directory, &item.name), detail);
        }
    }
}

/// `None` for the root, and for a directory that is not in the tree.
fn directory_detail(path: &[u8], record: Record) -> Option<Detail> {
    let summary = record.summary();
    if path.is_empty() || summary.tree.is_none() {
        return None;
    }
    Some(Detail::raw(summary.permissions))
}

fn path_in(directory: &[u8], name: &[u8]) -> RepoPath {
    RepoPath::new(directory).join(name)
}
