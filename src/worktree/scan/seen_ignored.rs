//! The paths that scans of this worktree have found ignored or held. One that loses its rule is held.
//!
//! There is a list for each directory, which is read only when that directory is listed, and written only when it
//! gains or loses a name. An ignored directory is one name. The lists have hashes, so they name no file to whoever
//! gets a mirror of the repository.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use gix::bstr::ByteSlice;
use xxhash_rust::xxh3::xxh3_64;

use super::item::{EntryState, Item};
use super::seen_ignored_ref::StoredLists;
use crate::git::{ObjectBuffer, Repo};
use crate::model::RepoPath;
use crate::platform::{FileKind, disk};

/// A stored entry is the hash of a name, with flags in its lowest byte.
const FLAG_BITS: u64 = 0xff;
/// A rule such as `build/` says nothing of a file that is called `build`, so the two are told apart.
const AS_FILE: u8 = 1 << 0;
const AS_DIRECTORY: u8 = 1 << 1;
/// The user has been told that it is held.
const ANNOUNCED: u8 = 1 << 2;
/// `create --include` has named it. This flag outlasts a hold, and is no hold itself.
const INCLUDED: u8 = 1 << 3;

pub struct SeenIgnored {
    stored: RefCell<StoredLists>,
    /// The lists that have been read, by directory.
    lists: RefCell<HashMap<Vec<u8>, List>>,
}

impl SeenIgnored {
    pub fn load(repo: &Repo) -> Self {
        Self {
            stored: RefCell::new(StoredLists::open(repo)),
            lists: RefCell::default(),
        }
    }

    /// Changes with each save that changes anything.
    pub fn version(&self) -> String {
        self.stored.borrow().version()
    }

    /// Whether `path`, which is of that `kind` now, has been seen ignored, or a directory above it has.
    pub fn covers(&self, repo: &Repo, path: &RepoPath, kind: FileKind) -> bool {
        let flag = flag_of(kind);
        let was_ignored = |directory| self.flags(repo, directory) & AS_DIRECTORY != 0;
        self.flags(repo, path.as_bytes()) & flag != 0 || path.ancestors().any(was_ignored)
    }

    pub fn contains(&self, repo: &Repo, path: &RepoPath) -> bool {
        self.flags(repo, path.as_bytes()) & !INCLUDED != 0
    }

    pub fn is_included(&self, repo: &Repo, path: &RepoPath) -> bool {
        self.flags(repo, path.as_bytes()) & INCLUDED != 0
    }

    pub fn set_included(&self, repo: &Repo, path: &RepoPath) {
        let (directory, name) = path.split();
        self.with_list(repo, directory, |list| list.add(name, INCLUDED));
    }

    /// Gives `path` an entry of its own, so that it stays held when a directory above it is released.
    pub fn hold(&self, repo: &Repo, path: &RepoPath, kind: FileKind) {
        let (directory, name) = path.split();
        self.with_list(repo, directory, |list| list.add(name, flag_of(kind)));
    }

    pub fn is_announced(&self, repo: &Repo, path: &RepoPath) -> bool {
        self.flags(repo, path.as_bytes()) & ANNOUNCED != 0
    }

    pub fn set_announced(&self, repo: &Repo, path: &RepoPath) {
        let (directory, name) = path.split();
        self.with_list(repo, directory, |list| list.add(name, ANNOUNCED));
    }

    pub fn remove(&self, repo: &Repo, path: &RepoPath) {
        let (directory, name) = path.split();
        self.with_list(repo, directory, |list| list.remove(name));
    }

    /// Takes in what a scan has found in one directory. A name that has gone from it stays, since it may come back.
    pub fn update(&self, repo: &Repo, directory: &[u8], items: &[Item]) {
        let matters = |item: &Item| item.state.is_ignored() || item.state.is_held();
        if !items.iter().any(matters) {
            return;
        }
        self.with_list(repo, directory, |list| {
            // Our own temporary files count as ignored, and each has a new name.
            for item in items.iter().filter(|item| !disk::is_sibling(&item.name)) {
                match &item.state {
                    EntryState::Ignored { directory: true } => list.add(&item.name, AS_DIRECTORY),
                    EntryState::Ignored { directory: false } => list.add(&item.name, AS_FILE),
                    state if state.is_held() => list.add(&item.name, AS_FILE | AS_DIRECTORY),
                    _ => {}
                }
            }
        });
    }

    /// Stores the lists that have changed. The caller must hold the worktree's lock.
    pub fn save(&mut self, objects: &ObjectBuffer) -> Result<()> {
        let lists = self.lists.get_mut();
        let mut changed = BTreeMap::new();
        for (directory, list) in lists.iter().filter(|(_, list)| list.has_changed) {
            changed.insert(directory.as_slice(), list.encode());
        }
        self.stored.get_mut().write(objects, changed)?;
        for list in lists.values_mut() {
            list.has_changed = false;
        }
        Ok(())
    }

    fn flags(&self, repo: &Repo, path: &[u8]) -> u8 {
        // This saves the first scan of a large tree a look-up for each file.
        if self.stored.borrow().is_empty() && self.lists.borrow().is_empty() {
            return 0;
        }
        let (directory, name) = path.rsplit_once_str("/").unwrap_or((b"", path));
        self.with_list(repo, directory, |list| list.flags(name))
    }

    fn with_list<T>(&self, repo: &Repo, directory: &[u8], act: impl FnOnce(&mut List) -> T) -> T {
        let mut lists = self.lists.borrow_mut();
        if let Some(list) = lists.get_mut(directory) {
            return act(list);
        }
        let list = List::decode(&self.stored.borrow_mut().read(repo, directory));
        act(lists.entry(directory.to_vec()).or_insert(list))
    }
}

/// The names of one directory.
struct List {
    flags_by_hash: BTreeMap<u64, u8>,
    has_changed: bool,
}

impl List {
    fn decode(bytes: &[u8]) -> Self {
        let entries = bytes.as_chunks().0.iter().copied().map(u64::from_be_bytes);
        Self {
            flags_by_hash: entries
                .map(|entry| (entry & !FLAG_BITS, entry as u8))
                .collect(),
            has_changed: false,
        }
    }

    fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (hash, flags) in &self.flags_by_hash {
            bytes.extend((hash | u64::from(*flags)).to_be_bytes());
        }
        bytes
    }

    fn flags(&self, name: &[u8]) -> u8 {
        self.flags_by_hash.get(&hash_of(name)).copied().unwrap_or(0)
    }

    fn add(&mut self, name: &[u8], added: u8) {
        let flags = self.flags_by_hash.entry(hash_of(name)).or_default();
        self.has_changed |= *flags & added != added;
        *flags |= added;
    }

    fn remove(&mut self, name: &[u8]) {
        let Some(flags) = self.flags_by_hash.remove(&hash_of(name)) else {
            return;
        };
        self.has_changed |= flags != INCLUDED;
        if flags & INCLUDED != 0 {
            self.flags_by_hash.insert(hash_of(name), INCLUDED);
        }
    }
}

fn flag_of(kind: FileKind) -> u8 {
    match kind {
        FileKind::Directory => AS_DIRECTORY,
        _ => AS_FILE,
    }
}

fn hash_of(name: &[u8]) -> u64 {
    xxh3_64(name) & !FLAG_BITS
}
