//! The directories that one scan has listed, and the files in them that it has yet to read.

use std::collections::BTreeMap;

use super::item::{self, EntryState, Item, Summary, UNKNOWN};
use crate::git::tree::EntryKind;
use crate::model::RepoPath;
use crate::platform::Stat;

pub struct ListedDirectory<'a> {
    pub summary: Summary,
    /// Sorted by name.
    pub items: Vec<Item<'a>>,
}

/// A file whose content is not known yet. Until it is, its item says that it was omitted.
pub struct PendingFile {
    pub path: RepoPath,
    pub stat: Stat,
    /// The kind that the cache had for it.
    pub cached_kind: Option<EntryKind>,
}

#[derive(Default)]
pub struct Listing<'a> {
    pub directories: BTreeMap<RepoPath, ListedDirectory<'a>>,
    pub pending: Vec<PendingFile>,
    /// For each directory that is omitted for its size, the record that shows when it may have shrunk.
    pub evidence: BTreeMap<RepoPath, Vec<u8>>,
    /// Some directory has gained a name and kept its times.
    pub has_unannounced_name: bool,
}

impl<'a> Listing<'a> {
    /// The item for `path`, if its directory has been listed.
    pub fn item_mut(&mut self, path: &RepoPath) -> Option<&mut Item<'a>> {
        let (directory, name) = path.split();
        let items = &mut self.directories.get_mut(directory)?.items;
        let position = item::position(items, name)?;
        items.get_mut(position)
    }

    /// Leaves out a file that could not be stored. The next scan tries it again.
    pub fn mark_failed(&mut self, path: &RepoPath, state: EntryState<'a>) {
        if let Some(item) = self.item_mut(path) {
            item.signature = UNKNOWN;
            item.state = state;
        }
    }

    /// Drops a file that has gone since it was listed. The next scan lists its directory again.
    pub fn remove_vanished(&mut self, path: &RepoPath) {
        let (directory, name) = path.split();
        if let Some(directory) = self.directories.get_mut(directory) {
            directory.items.retain(|item| item.name != name);
            directory.summary.signature = UNKNOWN;
        }
    }
}
