//! Listing the directories that have changed, and deciding what becomes of each name in them.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Context, Result};

use super::budget::Limits;
use super::cache::Cache;
use super::record::{EntryState, Item, Record, Summary, UNKNOWN, is_rule_file};
use super::scanner::Request;
use crate::git::ObjectBuffer;
use crate::git::tree::{EntryKind, MAX_DEPTH};
use crate::model::{RepoPath, text};
use crate::platform::{self, Directory, FileKind, Stat};
use crate::worktree::details::{Detail, Form};
use crate::worktree::names;
use crate::worktree::rules::{Conversion, Rules};
use crate::worktree::tracked::Tracked;

pub const HELD: &str =
    "held: it was ignored before a restore, or forgotten; 'create --include' captures it";

/// Which cached decisions no longer stand.
#[derive(Clone, Copy, Default)]
pub struct Invalidation {
    pub ignore: bool,
    pub attributes: bool,
}

pub struct Listed<'a> {
    pub summary: Summary,
    /// Sorted by name.
    pub items: Vec<Item<'a>>,
}

/// A file whose content is not known yet. Until it is, its item says that it was omitted.
pub struct Pending {
    pub path: RepoPath,
    pub stat: Stat,
    /// The kind that the cache had for it.
    pub known_kind: Option<EntryKind>,
}

pub struct Lister<'a> {
    pub repo: &'a ObjectBuffer,
    pub cache: &'a Cache,
    pub request: &'a Request,
    pub limits: &'a Limits,
    pub tracked: Tracked<'a>,
    pub rules: Rules<'a>,
    pub root: Directory,
    pub index_changed: bool,
    pub dirty: HashSet<RepoPath>,
    /// The directories above the dirty ones.
    pub above_dirty: HashSet<RepoPath>,
    /// The git directory, if it is inside the working tree under another name.
    pub git_dir: Option<RepoPath>,
    pub listed: BTreeMap<RepoPath, Listed<'a>>,
    pub pending: Vec<Pending>,
}

fn omitted<'a>(reason: impl Into<Cow<'a, str>>) -> EntryState<'a> {
    EntryState::Omitted(reason.into())
}

pub fn unreadable<'a>(error: &std::io::Error) -> EntryState<'a> {
    omitted(format!(
        "unreadable: {}",
        error
            .to_string()
            .split(" (os error")
            .next()
            .unwrap_or_default()
            .to_lowercase()
    ))
}

impl<'a> Lister<'a> {
    /// The signature, unless the file could change again within the same tick of its filesystem's clock.
    fn settled(&self, stat: &Stat) -> u64 {
        const SECOND: i64 = 1_000_000_000;
        let tick = if stat.changed % SECOND == 0 {
            2 * SECOND
        } else {
            0
        };
        if stat.changed.saturating_add(tick) < self.request.started {
            stat.signature()
        } else {
            UNKNOWN
        }
    }

    /// Brings the record of a directory up to date, and says what it has turned out to be.
    pub fn visit(&mut self, path: &RepoPath, invalidation: Invalidation) -> Result<EntryState<'a>> {
        let old = self.cache.get(path.as_bytes());
        let Some(old) = old.filter(|_| {
            !invalidation.ignore && !invalidation.attributes && !self.dirty.contains(path)
        }) else {
            return self.list(path, old, invalidation);
        };
        if self.above_dirty.contains(path) {
            let mut listed = Listed {
                summary: old.summary(),
                items: old.items().collect(),
            };
            for item in listed
                .items
                .iter_mut()
                .filter(|item| item.what == EntryState::Directory)
            {
                item.what = self.visit(&path.join(&item.name), invalidation)?;
            }
            self.listed.insert(path.clone(), listed);
        }
        Ok(EntryState::Directory)
    }

    fn list(
        &mut self,
        path: &RepoPath,
        old: Option<Record<'a>>,
        mut invalidation: Invalidation,
    ) -> Result<EntryState<'a>> {
        let (own, found) = match read_directory(&self.root, path) {
            Ok(read) => read,
            Err(error) if path.is_root() => {
                return Err(error).context("cannot read the working tree");
            }
            Err(error) if platform::is_missing(&error) => {
                return Ok(omitted("it vanished while it was being read"));
            }
            Err(error) => return Ok(unreadable(&error)),
        };
        if !path.is_root()
            && let Some(repository) = self.as_repository(path, &found)?
        {
            return Ok(repository);
        }
        let known: Vec<Item<'a>> = old.into_iter().flat_map(Record::items).collect();
        let known_as = |name: &[u8]| {
            known
                .binary_search_by(|item| item.name.as_ref().cmp(name))
                .ok()
                .map(|at| &known[at])
        };
        let differs = |name: &[u8]| {
            let now = found
                .get(name)
                .map(|stat| stat.as_ref().map_or(1, Stat::signature));
            now != known_as(name).map(|item| item.signature)
        };
        invalidation.ignore |= differs(b".gitignore");
        invalidation.attributes |= differs(b".gitattributes");

        let permissions = own.permissions | 0o700;
        let mut summary = Summary {
            signature: self.settled(&own),
            permissions,
            ..Summary::default()
        };
        let mut items = Vec::with_capacity(found.len());
        for (name, stat) in &found {
            if name == b".git" {
                summary.follows_index |= !path.is_root();
                continue;
            }
            let (signature, forced, what) = match stat {
                Ok(stat) => self.decide(&path.join(name), stat, known_as(name), invalidation)?,
                Err(error) => (UNKNOWN, false, unreadable(error)),
            };
            summary.always_rescan |= stat
                .as_ref()
                .is_ok_and(|stat| stat.hard_linked && !matches!(what, EntryState::Ignored { .. }));
            items.push(Item {
                name: name.clone().into(),
                signature,
                forced,
                what,
            });
        }
        self.add_sparse(path, &mut items)?;
        self.listed.insert(path.clone(), Listed { summary, items });
        Ok(EntryState::Directory)
    }

    /// What a directory is, if it is a repository of its own or the place for one.
    fn as_repository(&self, path: &RepoPath, found: &Found) -> Result<Option<EntryState<'a>>> {
        if found.is_empty() {
            let gitlink = self
                .tracked
                .entry(path)?
                .filter(|entry| entry.kind == EntryKind::Commit);
            return Ok(gitlink.map(|entry| EntryState::Stored(entry, Detail::raw(0))));
        }
        if !found.contains_key(b".git".as_slice()) {
            return Ok(None);
        }
        let was_nested = self.cache.get(path.split().0).is_some_and(|parent| {
            parent
                .items()
                .any(|item| item.name == path.name() && matches!(item.what, EntryState::Nested(_)))
        });
        if (!was_nested || self.index_changed) && self.tracked.has_below(path)? {
            return Ok(None);
        }
        let opened = self
            .repo
            .open_nested(path)
            .and_then(|nested| Ok((nested.head()?.commit, nested.common_dir)));
        Ok(Some(match opened {
            Ok((_, common_dir)) if common_dir == self.repo.common_dir => {
                omitted("another worktree of this repository")
            }
            Ok((Some(head), _)) if head.kind() == self.repo.hash() => EntryState::Nested(head),
            Ok((Some(_), _)) => omitted("a nested repository with another hash function"),
            Ok((None, _)) => omitted("a nested repository with no commit"),
            Err(_) => omitted("a nested repository that cannot be opened"),
        }))
    }

    /// The signature to remember, whether only git's tracking keeps the path in, and what it is.
    fn decide(
        &mut self,
        path: &RepoPath,
        stat: &Stat,
        old: Option<&Item<'a>>,
        invalidation: Invalidation,
    ) -> Result<(u64, bool, EntryState<'a>)> {
        let (signature, directory) = (self.settled(stat), stat.kind == FileKind::Directory);
        let unchanged = old.filter(|old| old.signature == stat.signature());
        let standing = old.filter(|old| {
            let index_matters = old.forced
                || matches!(
                    old.what,
                    EntryState::Ignored { .. } | EntryState::Omitted(_)
                );
            !(invalidation.ignore || (self.index_changed && index_matters))
        });
        let forced = match standing.map(|old| (&old.what, old.forced)) {
            Some((what @ EntryState::Ignored { directory: was }, _)) if *was == directory => {
                return Ok((
                    if is_rule_file(path.name()) {
                        signature
                    } else {
                        UNKNOWN
                    },
                    false,
                    what.clone(),
                ));
            }
            // A directory that was too large is not walked again until something suggests that it has changed.
            Some((what @ EntryState::Omitted(_), _))
                if unchanged.is_some() && !invalidation.attributes =>
            {
                return Ok((signature, false, what.clone()));
            }
            Some((EntryState::Directory, forced)) if directory => forced,
            Some((EntryState::Stored(..), forced)) if !directory && unchanged.is_some() => forced,
            _ => match self.objection(path, stat)? {
                None => false,
                Some(_) if self.is_wanted(path, stat)? => true,
                Some(what @ EntryState::Ignored { .. }) if !is_rule_file(path.name()) => {
                    return Ok((UNKNOWN, false, what));
                }
                Some(what) => return Ok((signature, false, what)),
            },
        };
        if directory {
            let what = self.visit(path, invalidation)?;
            // An empty submodule changes when something is put in it; the others are looked at every time.
            return Ok((
                if matches!(what, EntryState::Stored(..)) {
                    signature
                } else {
                    UNKNOWN
                },
                forced,
                what,
            ));
        }
        let stored = old.and_then(|old| {
            if let EntryState::Stored(entry, detail) = old.what {
                Some((entry, detail))
            } else {
                None
            }
        });
        if let Some((entry, detail)) = stored.filter(|_| unchanged.is_some())
            && (!invalidation.attributes
                || (detail.form == Form::Raw && !self.is_filtered(path, stat)?))
        {
            return Ok((signature, forced, EntryState::Stored(entry, detail)));
        }
        self.pending.push(Pending {
            path: path.clone(),
            stat: *stat,
            known_kind: stored.map(|(entry, _)| entry.kind),
        });
        Ok((signature, forced, omitted("")))
    }

    fn is_filtered(&mut self, path: &RepoPath, stat: &Stat) -> Result<bool> {
        Ok(stat.kind == FileKind::File
            && self.rules.may_filter()
            && matches!(self.rules.conversion(path)?, Conversion::Filter(_)))
    }

    /// Why a path would be left out if it were not tracked.
    fn objection(&mut self, path: &RepoPath, stat: &Stat) -> Result<Option<EntryState<'a>>> {
        let directory = stat.kind == FileKind::Directory;
        if let Some(flaw) = names::flaw(path.name(), stat.kind == FileKind::Symlink) {
            return Ok(Some(omitted(format!("git rejects the name: {flaw}"))));
        }
        let ours = self.git_dir.as_ref() == Some(path) || platform::disk::is_sibling(path.name());
        Ok(if ours || self.rules.is_ignored(path, directory)? {
            Some(EntryState::Ignored { directory })
        } else if stat.kind == FileKind::Other {
            Some(omitted("not a regular file"))
        } else if directory && path.ancestors().count() >= MAX_DEPTH - 2 {
            Some(omitted("nested too deeply"))
        } else if path.lineage().any(|part| self.request.held.contains(part)) {
            Some(omitted(HELD))
        } else if !directory && stat.size > self.limits.file_size {
            Some(omitted(format!(
                "larger than checkpoint.maxFileSize ({})",
                text::size(self.limits.file_size)
            )))
        } else {
            None
        })
    }

    fn is_wanted(&self, path: &RepoPath, stat: &Stat) -> Result<bool> {
        let impossible = stat.kind == FileKind::Other || path.ancestors().count() >= MAX_DEPTH - 2;
        if impossible || names::flaw(path.name(), stat.kind == FileKind::Symlink).is_some() {
            return Ok(false);
        }
        let named = self
            .request
            .include
            .iter()
            .any(|named| path.is_within(named) || named.is_within(path));
        let has_tracked = || {
            Ok::<_, anyhow::Error>(
                stat.kind == FileKind::Directory && self.tracked.has_below(path)?,
            )
        };
        Ok(named || self.tracked.entry(path)?.is_some() || has_tracked()?)
    }

    /// Adds what lies outside the sparse checkout and is not on disk.
    fn add_sparse(&self, path: &RepoPath, items: &mut Vec<Item<'a>>) -> Result<()> {
        let Some(sparse) = self.tracked.sparse else {
            return Ok(());
        };
        let Some(directory) = self
            .repo
            .entry_at(sparse, path)?
            .filter(|entry| entry.is_tree())
        else {
            return Ok(());
        };
        let present: BTreeSet<Vec<u8>> = items.iter().map(|item| item.name.to_vec()).collect();
        for (name, entry) in self
            .repo
            .read_tree(directory.id)?
            .into_iter()
            .filter(|(name, _)| !present.contains(name))
        {
            items.push(Item {
                name: name.into(),
                signature: UNKNOWN,
                forced: false,
                what: EntryState::Stored(entry, Detail::SPARSE),
            });
        }
        items.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(())
    }

    /// The item for `path`, whose directory has been listed.
    pub fn item_mut(&mut self, path: &RepoPath) -> Option<&mut Item<'a>> {
        let (directory, name) = path.split();
        let items = &mut self.listed.get_mut(directory)?.items;
        let at = items
            .binary_search_by(|item| item.name.as_ref().cmp(name))
            .ok()?;
        items.get_mut(at)
    }

    pub fn signature_of(&self, path: &RepoPath) -> u64 {
        self.root
            .lstat(path.as_bytes())
            .map_or(UNKNOWN, |stat| self.settled(&stat))
    }
}

type Found = BTreeMap<Vec<u8>, std::io::Result<Stat>>;

/// The directory's own stat data is taken first, so that a name added meanwhile is seen next time.
fn read_directory(root: &Directory, path: &RepoPath) -> std::io::Result<(Stat, Found)> {
    let directory = root.open_below(path.as_bytes())?;
    let own = directory.stat()?;
    let stats = directory
        .names()?
        .into_iter()
        .map(|name| (directory.lstat(&name), name));
    let present = stats.filter(|(stat, _)| !stat.as_ref().is_err_and(platform::is_missing));
    Ok((own, present.map(|(stat, name)| (name, stat)).collect()))
}
