//! Listing the directories that have changed, and finding the files in them that must be read.

use std::collections::{BTreeMap, HashSet};
use std::io;

use anyhow::{Context, Result};

use super::admission::{self, Admission};
use super::context::ScanContext;
use super::header::Invalidation;
use super::item::{self, EntryState, Item, Summary, UNKNOWN};
use super::listing::{ListedDirectory, Listing, PendingFile};
use super::record::Record;
use crate::git::tree::{self, EntryKind};
use crate::git::{Objects, Repo, head};
use crate::model::RepoPath;
use crate::platform::{self, FileKind, Stat};
use crate::worktree::details::{Detail, Form, OWNER_ACCESS};
use crate::worktree::rules::{ATTRIBUTES_FILE, IGNORE_FILE, is_rule_file};

const DOT_GIT: &[u8] = b".git";

/// Lists the `dirty` directories, the new ones below them, and all that `invalidation` affects.
///
/// The directories above those are copied from the cache, since their trees must be built again too.
pub fn list<'a>(
    context: &mut ScanContext<'a>,
    dirty: &HashSet<RepoPath>,
    invalidation: Invalidation,
) -> Result<Listing<'a>> {
    let mut lister = Lister {
        context,
        dirty,
        above_dirty: dirty
            .iter()
            .flat_map(RepoPath::ancestors_and_root)
            .collect(),
        listing: Listing::default(),
    };
    lister.visit(&RepoPath::default(), invalidation)?;
    Ok(lister.listing)
}

struct Lister<'s, 'a> {
    context: &'s mut ScanContext<'a>,
    dirty: &'s HashSet<RepoPath>,
    above_dirty: HashSet<&'s [u8]>,
    listing: Listing<'a>,
}

impl<'a> Lister<'_, 'a> {
    /// Brings a directory up to date, and says what it has turned out to be.
    fn visit(&mut self, path: &RepoPath, invalidation: Invalidation) -> Result<EntryState<'a>> {
        let cached = self.context.cache.get(path.as_bytes());
        let Some(cached) = cached.filter(|record| !record.summary().is_omitted) else {
            return self.read(path, &[], invalidation);
        };
        if invalidation.ignore || invalidation.attributes || self.dirty.contains(path) {
            let cached_items: Vec<Item> = cached.items().collect();
            return self.read(path, &cached_items, invalidation);
        }
        if self.above_dirty.contains(path.as_bytes()) {
            self.visit_subdirectories(path, cached)?;
        }
        Ok(EntryState::Directory)
    }

    /// Takes an unchanged directory from the cache, on the way to a changed one below it.
    fn visit_subdirectories(&mut self, path: &RepoPath, cached: Record<'a>) -> Result<()> {
        let mut items: Vec<Item> = cached.items().collect();
        for item in &mut items {
            if item.state == EntryState::Directory {
                item.state = self.visit(&path.join(&item.name), Invalidation::default())?;
            }
        }
        let summary = cached.summary();
        let directory = ListedDirectory { summary, items };
        self.listing.directories.insert(path.clone(), directory);
        Ok(())
    }

    /// Lists a directory from the disk. `cached` is what the previous scan found in it.
    fn read(
        &mut self,
        path: &RepoPath,
        cached: &[Item<'a>],
        mut invalidation: Invalidation,
    ) -> Result<EntryState<'a>> {
        let on_disk = match DirectoryOnDisk::read(self.context, path) {
            Ok(on_disk) => on_disk,
            Err(error) if path.is_root() => {
                return Err(error).context("cannot read the working tree");
            }
            Err(error) if platform::is_missing(&error) => {
                return Ok(EntryState::omitted("it vanished while it was being read"));
            }
            Err(error) => return Ok(EntryState::unreadable(&error)),
        };
        if !path.is_root()
            && let Some(repository) = self.as_repository(path, &on_disk)?
        {
            return Ok(repository);
        }
        if !invalidation.ignore && self.has_unannounced_name(path, &on_disk, cached) {
            self.listing.has_unannounced_name = true;
        }
        invalidation.ignore |= on_disk.has_changed(IGNORE_FILE, cached);
        invalidation.attributes |= on_disk.has_changed(ATTRIBUTES_FILE, cached);

        let mut directory = self.examine_all(path, on_disk, cached, invalidation)?;
        self.add_sparse_items(path, &mut directory.items)?;
        self.listing.directories.insert(path.clone(), directory);
        Ok(EntryState::Directory)
    }

    /// Whether the directory has gained a name and kept its signature.
    fn has_unannounced_name(
        &self,
        path: &RepoPath,
        on_disk: &DirectoryOnDisk,
        cached: &[Item],
    ) -> bool {
        let Some(record) = self.context.cache.get(path.as_bytes()) else {
            return false;
        };
        let summary = record.summary();
        if summary.is_omitted || summary.signature != on_disk.stat.signature() {
            return false;
        }
        let is_new = |name: &Vec<u8>| name != DOT_GIT && item::find(cached, name).is_none();
        if !on_disk.entries.keys().any(is_new) {
            return false;
        }
        // The name may have come in the moment between taking the stat data and listing.
        let directory = self.context.root.open_below(path.as_bytes());
        let stat = directory.and_then(|directory| directory.stat());
        stat.is_ok_and(|stat| stat == on_disk.stat)
    }

    fn examine_all(
        &mut self,
        path: &RepoPath,
        on_disk: DirectoryOnDisk,
        cached: &[Item<'a>],
        invalidation: Invalidation,
    ) -> Result<ListedDirectory<'a>> {
        let mut summary = Summary {
            signature: self.context.signature_to_cache(&on_disk.stat),
            permissions: on_disk.stat.permissions | OWNER_ACCESS,
            ..Summary::default()
        };
        let mut items = Vec::with_capacity(on_disk.entries.len());
        for (name, stat) in on_disk.entries {
            if name == DOT_GIT {
                // It becomes a nested repository once git no longer tracks anything in it.
                summary.follows_index |= !path.is_root();
                continue;
            }
            let stat = match stat {
                Ok(stat) => stat,
                Err(error) => {
                    items.push(Item {
                        name: name.into(),
                        signature: UNKNOWN,
                        forced: false,
                        state: EntryState::unreadable(&error),
                    });
                    continue;
                }
            };
            let cached_item = item::find(cached, &name);
            let item = self.examine(path, name, &stat, cached_item, invalidation)?;
            // A write through another link to the file raises no event in this directory.
            summary.always_rescan |= stat.hard_linked && !item.state.is_ignored();
            items.push(item);
        }
        Ok(ListedDirectory { summary, items })
    }

    /// Finds out what becomes of one name in `directory`.
    fn examine(
        &mut self,
        directory: &RepoPath,
        name: Vec<u8>,
        stat: &Stat,
        cached: Option<&Item<'a>>,
        invalidation: Invalidation,
    ) -> Result<Item<'a>> {
        let path = directory.join(&name);
        let mut reused = None;
        if let Some(cached) = cached {
            // An omitted directory is dirty when the evidence of its size no longer holds.
            let may_fit_now =
                matches!(cached.state, EntryState::Omitted(_)) && self.dirty.contains(&path);
            if !may_fit_now {
                reused = admission::reuse(self.context, cached, stat, invalidation);
            }
        }
        let admission = match reused {
            Some(admission) => admission,
            None => admission::decide(self.context, &path, stat)?,
        };
        let forced = matches!(admission, Admission::Admitted { forced: true });
        let mut signature = self.context.signature_to_cache(stat);
        let state = match admission {
            Admission::Excluded(state) => {
                // A rule file applies even if it is ignored. Changes to other ignored files do not matter.
                if state.is_ignored() && !is_rule_file(&name) {
                    signature = UNKNOWN;
                }
                state
            }
            Admission::Admitted { .. } if stat.kind == FileKind::Directory => {
                let state = self.visit(&path, invalidation)?;
                // An empty submodule changes when something is put in it. Other directories have a record of their
                // own, or are looked at every time.
                if !matches!(state, EntryState::Stored(..)) {
                    signature = UNKNOWN;
                }
                state
            }
            Admission::Admitted { .. } => self.reuse_or_queue(path, stat, cached, invalidation)?,
        };
        Ok(Item {
            name: name.into(),
            signature,
            forced,
            state,
        })
    }

    /// Takes a file's blob from the cache if that is still right, and otherwise queues the file to be read.
    fn reuse_or_queue(
        &mut self,
        path: RepoPath,
        stat: &Stat,
        cached: Option<&Item<'a>>,
        invalidation: Invalidation,
    ) -> Result<EntryState<'a>> {
        let mut cached_kind = None;
        if let Some(cached) = cached
            && let EntryState::Stored(entry, detail) = cached.state
        {
            let is_reusable = cached.signature == stat.signature()
                && (!invalidation.attributes || self.stays_raw(&path, stat, detail)?);
            if is_reusable {
                return Ok(EntryState::Stored(entry, detail));
            }
            cached_kind = Some(entry.kind);
        }
        self.listing.pending.push(PendingFile {
            path,
            stat: *stat,
            cached_kind,
        });
        Ok(EntryState::PENDING)
    }

    /// Whether a file was stored as its own bytes, and the new attributes give it no filter.
    fn stays_raw(&mut self, path: &RepoPath, stat: &Stat, cached: Detail) -> Result<bool> {
        if cached.form != Form::Raw {
            return Ok(false);
        }
        let rules = &mut self.context.rules;
        let is_filtered = stat.kind == FileKind::File
            && rules.may_filter()
            && rules.conversion(path)?.is_filter();
        Ok(!is_filtered)
    }

    /// What a directory is, if it is a repository of its own or an empty submodule.
    fn as_repository(
        &self,
        path: &RepoPath,
        on_disk: &DirectoryOnDisk,
    ) -> Result<Option<EntryState<'a>>> {
        let context = &*self.context;
        if on_disk.entries.is_empty() {
            let tracked = context.tracked.entry(path)?;
            let gitlink = tracked.filter(|entry| entry.kind == EntryKind::Commit);
            return Ok(gitlink.map(|entry| EntryState::Stored(entry, Detail::NONE)));
        }
        if !on_disk.entries.contains_key(DOT_GIT) {
            return Ok(None);
        }
        // Git treats it as an ordinary directory while it tracks files in it. The cache saves reading the index.
        let is_known_untracked = !context.index_changed && self.was_nested(path);
        if !is_known_untracked && context.tracked.has_below(path)? {
            return Ok(None);
        }
        Ok(Some(match nested_state(context.objects.repo(), path) {
            Ok(state) => state,
            Err(_) => EntryState::omitted("a nested repository that cannot be opened"),
        }))
    }

    fn was_nested(&self, path: &RepoPath) -> bool {
        let (directory, name) = path.split();
        let Some(parent) = self.context.cache.get(directory) else {
            return false;
        };
        parent
            .items()
            .any(|item| item.name == name && matches!(item.state, EntryState::Nested(_)))
    }

    /// Adds what lies outside the sparse checkout and is not on disk.
    fn add_sparse_items(&self, path: &RepoPath, items: &mut Vec<Item<'a>>) -> Result<()> {
        let sparse = self.context.tracked.sparse_entry(path)?;
        let Some(directory) = sparse.filter(|entry| entry.is_tree()) else {
            return Ok(());
        };
        let on_disk = items.len();
        for (name, entry) in tree::read(self.context.objects, directory.id)? {
            if item::find(&items[..on_disk], &name).is_none() {
                items.push(Item {
                    name: name.into(),
                    signature: UNKNOWN,
                    forced: false,
                    state: EntryState::Stored(entry, Detail::SPARSE),
                });
            }
        }
        items.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(())
    }
}

fn nested_state(repo: &Repo, path: &RepoPath) -> Result<EntryState<'static>> {
    let nested = repo.open_nested(path)?;
    let head = head::read(&nested)?;
    if nested.common_dir == repo.common_dir {
        return Ok(EntryState::omitted("another worktree of this repository"));
    }
    Ok(match head.commit {
        Some(commit) if commit.kind() == repo.hash() => EntryState::Nested(commit),
        Some(_) => EntryState::omitted("a nested repository with another hash function"),
        None => EntryState::omitted("a nested repository with no commit"),
    })
}

struct DirectoryOnDisk {
    stat: Stat,
    entries: BTreeMap<Vec<u8>, io::Result<Stat>>,
}

impl DirectoryOnDisk {
    fn read(context: &ScanContext, path: &RepoPath) -> io::Result<Self> {
        let directory = context.root.open_below(path.as_bytes())?;
        // The directory's own stat data is taken first, so that a name added meanwhile is seen next time.
        let stat = directory.stat()?;
        let mut entries = Vec::new();
        for name in directory.names()? {
            match directory.lstat(&name) {
                Err(error) if platform::is_missing(&error) => {}
                result => entries.push((context.spelling.apply(name), result)),
            }
        }
        let entries = BTreeMap::from_iter(entries);
        Ok(Self { stat, entries })
    }

    /// Whether the file `name` has come, gone or changed since the `cached` items were listed.
    fn has_changed(&self, name: &[u8], cached: &[Item]) -> bool {
        match (self.entries.get(name), item::find(cached, name)) {
            (None, None) => false,
            (Some(Ok(stat)), Some(item)) => stat.signature() != item.signature,
            _ => true,
        }
    }
}
