//! Building the tree and the new record of each listed directory.

use std::collections::BTreeMap;

use anyhow::Result;
use gix::ObjectId;

use super::cache::Cache;
use super::item::{self, EntryState, Item, UNKNOWN};
use super::listing::{ListedDirectory, Listing};
use super::record::Record;
use crate::git::ObjectBuffer;
use crate::git::tree::{self, Entry, EntryKind};
use crate::model::RepoPath;

/// New records by directory. An empty one is a directory that has gone.
pub type NewRecords = BTreeMap<RepoPath, Vec<u8>>;

pub fn build(objects: &ObjectBuffer, cache: &Cache, listing: Listing) -> Result<NewRecords> {
    let mut builder = TreeBuilder {
        objects,
        cache,
        records: NewRecords::new(),
    };
    // In reverse order of paths, so that each directory's tree is known before its parent's is built.
    for (path, directory) in listing.directories.into_iter().rev() {
        builder.add_directory(path, directory)?;
    }
    builder.records.extend(listing.evidence);
    Ok(builder.records)
}

struct TreeBuilder<'a> {
    objects: &'a ObjectBuffer,
    cache: &'a Cache,
    records: NewRecords,
}

impl<'a> TreeBuilder<'a> {
    fn add_directory(&mut self, path: RepoPath, directory: ListedDirectory) -> Result<()> {
        let ListedDirectory { mut summary, items } = directory;
        let mut entries = Vec::with_capacity(items.len());
        for item in &items {
            let entry = self.entry_of(&path, item);
            let is_gitlink = entry.is_some_and(|entry| entry.kind == EntryKind::Commit);
            let has_failed =
                matches!(item.state, EntryState::Omitted(_)) && item.signature == UNKNOWN;
            summary.follows_index |= item.forced || entry.is_none() || is_gitlink;
            // No event in this directory says that a nested HEAD has moved, or that a failure has cleared up.
            summary.always_rescan |= is_gitlink || has_failed;
            if let Some(entry) = entry {
                entries.push((item.name.as_ref(), entry));
            }
        }
        // An empty directory becomes a submodule as soon as the index says so.
        summary.follows_index |= items.is_empty();

        summary.tree = None;
        if !entries.is_empty() {
            let cached = self.cached_tree(&path);
            summary.tree = Some(tree::write_unless_same(self.objects, &entries, cached)?);
        }
        self.drop_vanished_subdirectories(&path, &items);
        self.records.insert(path, Record::encode(&summary, &items));
        Ok(())
    }

    /// What the tree of `directory` gets for one of its items.
    fn entry_of(&self, directory: &RepoPath, item: &Item) -> Option<Entry> {
        match item.state {
            EntryState::Stored(entry, _) => Some(entry),
            EntryState::Nested(head) => Some(Entry {
                kind: EntryKind::Commit,
                id: head,
            }),
            EntryState::Directory => self.tree_of(&directory.join(&item.name)).map(Entry::tree),
            EntryState::Ignored { .. } | EntryState::Omitted(_) => None,
        }
    }

    fn tree_of(&self, path: &RepoPath) -> Option<ObjectId> {
        match self.records.get(path) {
            Some(bytes) => Record(bytes).summary().tree,
            None => self.cached_tree(path),
        }
    }

    fn cached_tree(&self, path: &RepoPath) -> Option<ObjectId> {
        self.cache.get(path.as_bytes())?.summary().tree
    }

    /// Drops the records of the subdirectories that are no longer among `items`, and of all below them.
    fn drop_vanished_subdirectories(&mut self, path: &RepoPath, items: &[Item]) {
        let mut vanished = Vec::new();
        for cached in self.items_with_records(path) {
            let keeps_its_record = item::find(items, &cached.name)
                .is_some_and(|item| item.state == EntryState::Directory || *item == cached);
            if !keeps_its_record {
                vanished.push(path.join(&cached.name));
            }
        }
        while let Some(directory) = vanished.pop() {
            for cached in self.items_with_records(&directory) {
                vanished.push(directory.join(&cached.name));
            }
            self.records.insert(directory, Vec::new());
        }
    }

    /// The cached items of `path` that have records of their own.
    fn items_with_records(&self, path: &RepoPath) -> Vec<Item<'a>> {
        let cache = self.cache;
        let Some(record) = cache.get(path.as_bytes()) else {
            return Vec::new();
        };
        let has_record = |item: &Item| match item.state {
            EntryState::Directory => true,
            EntryState::Omitted(_) => cache.get(path.join(&item.name).as_bytes()).is_some(),
            _ => false,
        };
        record.items().filter(has_record).collect()
    }
}
