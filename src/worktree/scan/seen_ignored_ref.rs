//! The ref that keeps the lists of `seen_ignored`, so that they outlive the state directory. `push` never sends it.
//!
//! It names a commit with no parent, whose tree has a blob for each directory, under the hash of the directory's path.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Result, ensure};
use gix::ObjectId;
use gix::object::Kind;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::git::refs::{self, Claim, RefValue};
use crate::git::tree::{self, Entries, Entry};
use crate::git::{ObjectBuffer, Objects, Repo, commit};

const PREFIX: &str = "refs/checkpoint-ignored/";
const MAIN_WORKTREE: &str = "refs/checkpoint-ignored/main";
/// The commit is the same whenever it is made, and comes last in `git log --all`.
const SIGNATURE: &str = "git-checkpoint <git-checkpoint@localhost> 0 +0000";
const MESSAGE: &str = "Paths that git-checkpoint has seen ignored";
const MAX_LIST_SIZE: u64 = 256 << 20;

pub struct StoredLists {
    commit: Option<ObjectId>,
    root: Entries,
    /// The subtrees of the root that have been read, by name.
    subtrees: HashMap<Vec<u8>, Entries>,
    /// Something could not be read, and the next write leaves it out. Until then `git gc` would fail.
    is_damaged: bool,
}

/// Where a directory's list is in the tree.
struct Slot {
    subtree: Vec<u8>,
    name: Vec<u8>,
}

impl Slot {
    fn of(directory: &[u8]) -> Self {
        let mut subtree = format!("{:032x}", xxh3_128(directory)).into_bytes();
        let name = subtree.split_off(2);
        Self { subtree, name }
    }
}

impl StoredLists {
    pub fn open(repo: &Repo) -> Self {
        let mut stored = Self {
            commit: None,
            root: Entries::new(),
            subtrees: HashMap::new(),
            is_damaged: false,
        };
        if let Err(error) = stored.read_root(repo) {
            stored.report_damage(repo, &error);
        }
        stored
    }

    fn read_root(&mut self, repo: &Repo) -> Result<()> {
        if let Some(id) = refs::read(repo, &ref_name(repo))? {
            self.root = tree::read(repo, commit::tree(repo, id)?)?;
            self.commit = Some(id);
        }
        Ok(())
    }

    pub fn version(&self) -> String {
        self.commit.map(|id| id.to_string()).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.root.is_empty()
    }

    /// It is empty if the directory has no list.
    pub fn read(&mut self, repo: &Repo, directory: &[u8]) -> Vec<u8> {
        let slot = Slot::of(directory);
        let Some(entry) = self.subtree(repo, &slot.subtree).get(&slot.name).copied() else {
            return Vec::new();
        };
        repo.read_at_most(entry.id, Kind::Blob, MAX_LIST_SIZE)
            .unwrap_or_else(|error| {
                self.subtree(repo, &slot.subtree).remove(&slot.name);
                self.report_damage(repo, &error);
                Vec::new()
            })
    }

    fn subtree(&mut self, repo: &Repo, name: &[u8]) -> &mut Entries {
        if !self.subtrees.contains_key(name)
            && let Some(entry) = self.root.get(name)
        {
            match tree::read(repo, entry.id) {
                Ok(entries) => {
                    self.subtrees.insert(name.to_vec(), entries);
                }
                Err(error) => self.report_damage(repo, &error),
            }
        }
        self.subtrees.entry(name.to_vec()).or_default()
    }

    fn report_damage(&mut self, repo: &Repo, error: &anyhow::Error) {
        self.is_damaged = true;
        repo.observer.damage(&format!(
            "the record of ignored paths is damaged, so one whose rule has gone may be saved: {error:#}"
        ));
    }

    /// Replaces the lists of these directories, and moves the ref.
    pub fn write(&mut self, objects: &ObjectBuffer, lists: BTreeMap<&[u8], Vec<u8>>) -> Result<()> {
        if lists.is_empty() && !self.is_damaged {
            return Ok(());
        }
        let repo = objects.repo();
        let mut changed = BTreeSet::new();
        if self.is_damaged {
            changed.extend(self.subtrees.keys().cloned());
        }
        for (directory, list) in lists {
            let slot = Slot::of(directory);
            let subtree = self.subtree(repo, &slot.subtree);
            if list.is_empty() {
                subtree.remove(&slot.name);
            } else {
                subtree.insert(slot.name, Entry::blob(objects.add(Kind::Blob, list)?));
            }
            changed.insert(slot.subtree);
        }
        for name in changed {
            let entries = self.subtree(repo, &name);
            if entries.is_empty() {
                self.root.remove(&name);
            } else {
                let id = add_tree(objects, entries)?;
                self.root.insert(name, Entry::tree(id));
            }
        }

        let root = add_tree(objects, &self.root)?;
        let text = format!("tree {root}\nauthor {SIGNATURE}\ncommitter {SIGNATURE}\n\n{MESSAGE}\n");
        let id = objects.add(Kind::Commit, text.into_bytes())?;
        objects.flush()?;
        move_ref(repo, id)?;
        self.commit = Some(id);
        self.is_damaged = false;
        Ok(())
    }
}

fn add_tree(objects: &ObjectBuffer, entries: &Entries) -> Result<ObjectId> {
    let entries = entries.iter().map(|(name, entry)| (name, *entry));
    tree::write(objects, &Vec::from_iter(entries))
}

fn move_ref(repo: &Repo, new: ObjectId) -> Result<()> {
    let claim = Claim {
        ref_name: ref_name(repo),
        path: repo.paths().seen_ignored_claim(),
    };
    claim.clear_stale_lock(repo)?;
    let old = refs::value(repo, &claim.ref_name)?;
    ensure!(
        claim.swap(repo, old, new)?,
        "another program has moved {}",
        claim.ref_name
    );
    if old == RefValue::Absent {
        // One that stays costs only a little disk.
        let _ = delete_refs_of_removed_worktrees(repo);
    }
    Ok(())
}

/// It goes by git's name for the worktree, which a copy of the repository keeps.
///
/// Git's own `refs/worktree/` would not do: a `git gc` in another worktree deletes what only those refs reach.
fn ref_name(repo: &Repo) -> String {
    match repo.git_dir.file_name() {
        Some(name) if repo.git_dir != repo.common_dir => linked_ref_name(name.as_encoded_bytes()),
        _ => MAIN_WORKTREE.to_owned(),
    }
}

fn linked_ref_name(worktree: &[u8]) -> String {
    format!("{PREFIX}{:016x}", xxh3_64(worktree))
}

fn delete_refs_of_removed_worktrees(repo: &Repo) -> Result<()> {
    // The refs are listed first, so that none is of a worktree that is added meanwhile.
    let mut stale = BTreeSet::from_iter(refs::names_below(repo, PREFIX)?);
    stale.remove(MAIN_WORKTREE);
    for entry in repo.common_dir.join("worktrees").read_dir()? {
        stale.remove(&linked_ref_name(entry?.file_name().as_encoded_bytes()));
    }
    for name in stale {
        refs::delete(repo, &name)?;
    }
    Ok(())
}
