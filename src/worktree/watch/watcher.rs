//! Watching the directories that the stat cache knows, and telling other commands which of them have changed.

#[cfg_attr(target_os = "linux", path = "socket.rs")]
#[cfg_attr(not(target_os = "linux"), path = "no_socket.rs")]
mod service;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::{Context, Result};
use notify::event::{EventKindMask, ModifyKind};
use notify::{Config, Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};
use serde::{Deserialize, Serialize};

use crate::git::Repo;
use crate::model::{RepoPath, Uid};
use crate::platform;
use crate::worktree::scan::cache::Cache;
use crate::worktree::scan::record::{EntryState, is_rule_file};
pub(in crate::worktree) use service::ask;

/// A moment in the life of one watcher.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Token {
    instance: Uid,
    sequence: u64,
}

#[derive(Serialize, Deserialize)]
pub(in crate::worktree) struct Answer {
    pub token: Token,
    /// `None` if the watcher cannot vouch for the time since the token that it was given.
    pub changed: Option<Vec<RepoPath>>,
}

/// What the events have shown.
struct Seen {
    now: Token,
    /// When each watched directory last changed.
    directories: BTreeMap<RepoPath, u64>,
    /// Directories that were moved, removed or replaced, so that their watches follow the wrong thing.
    lost: Vec<RepoPath>,
    /// Edits to these call for no checkpoint.
    ignored: HashSet<RepoPath>,
    /// The first and the last edit that no checkpoint has been made for.
    burst: Option<(Instant, Instant)>,
    cookie: Option<PathBuf>,
}

struct Events {
    root: PathBuf,
    cookies: PathBuf,
    seen: Mutex<Seen>,
    arrived: Condvar,
}

impl Events {
    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note(&self, event: notify::Result<Event>) {
        let mut seen = self.seen();
        seen.now.sequence += 1;
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            // Events were dropped, so no earlier token counts, and no watch can be trusted.
            seen.now.instance = Uid::random();
            seen.lose(&RepoPath::default());
            return seen.mark(&RepoPath::default());
        };
        let moves = matches!(
            event.kind,
            EventKind::Create(_) | EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_))
        );
        for path in event.paths {
            if path.starts_with(&self.cookies) {
                seen.cookie = Some(path);
                self.arrived.notify_all();
            } else if let Ok(inside) = path.strip_prefix(&self.root) {
                let path = RepoPath::new(platform::to_bytes(inside));
                let burst = seen.burst;
                seen.mark(&path);
                seen.mark(&path.parent());
                if seen.ignored.contains(&path) || path.name() == b".git" {
                    seen.burst = burst;
                }
                if moves {
                    seen.lose(&path);
                }
            }
        }
    }
}

impl Seen {
    fn mark(&mut self, directory: &RepoPath) {
        if let Some(changed) = self.directories.get_mut(directory) {
            *changed = self.now.sequence;
        }
        self.burst = Some((
            self.burst.map_or_else(Instant::now, |(first, _)| first),
            Instant::now(),
        ));
    }

    fn lose(&mut self, directory: &RepoPath) {
        if self.directories.contains_key(directory) {
            let from = self
                .directories
                .range(directory.clone()..)
                .map(|(path, _)| path);
            let near = from.take_while(|path| path.as_bytes().starts_with(directory.as_bytes()));
            let gone: Vec<RepoPath> = near
                .filter(|path| path.is_within(directory))
                .cloned()
                .collect();
            for path in &gone {
                self.directories.remove(path);
            }
            self.lost.extend(gone);
        }
    }
}

struct Watches {
    system: RecommendedWatcher,
    cache: Cache,
    /// The set of directories that is watched in full, if one is.
    layout: Option<u64>,
}

struct Shared {
    events: Arc<Events>,
    watches: Mutex<Watches>,
}

impl Shared {
    /// Watches exactly the directories in the cache. False if the system will not watch them all.
    fn follow_cache(&self, wanted: Option<u64>) -> bool {
        let mut watches = self.watches.lock().unwrap_or_else(PoisonError::into_inner);
        let mut stale = std::mem::take(&mut self.events.seen().lost);
        if stale.is_empty() && wanted.is_some() && watches.layout == wanted {
            return true;
        }
        let cache = watches.cache.reloaded();
        let records: Vec<_> = cache.records().collect();
        let mut seen = self.events.seen();
        seen.ignored.clear();
        for (directory, record) in &records {
            let ignored = record.items().filter(|item| {
                matches!(item.what, EntryState::Ignored { .. }) && !is_rule_file(&item.name)
            });
            seen.ignored
                .extend(ignored.map(|item| RepoPath::new(*directory).join(&item.name)));
        }
        let is_cached = |path: &RepoPath| {
            records
                .binary_search_by(|(known, _)| known.cmp(&path.as_bytes()))
                .is_ok()
        };
        stale.extend(
            seen.directories
                .extract_if(.., |path, _| !is_cached(path))
                .map(|(path, _)| path),
        );
        let new: Vec<RepoPath> = records
            .iter()
            .filter(|(path, _)| !seen.directories.contains_key(*path))
            .map(|(path, _)| RepoPath::new(*path))
            .collect();
        // Events are handled on the thread that adds the watches, so the lock must be free meanwhile.
        drop(seen);
        let on_disk = |path: &RepoPath| self.events.root.join(platform::to_path(path.as_bytes()));
        stale
            .iter()
            .for_each(|path| drop(watches.system.unwatch(&on_disk(path))));
        let mut complete = true;
        for path in new {
            self.events.seen().directories.insert(path.clone(), 0);
            let watched = watches
                .system
                .watch(&on_disk(&path), RecursiveMode::NonRecursive);
            let mut seen = self.events.seen();
            // It may have changed between the scan and the watch.
            seen.now.sequence += 1;
            seen.mark(&path);
            if watched.is_err() {
                seen.directories.remove(&path);
                complete = false;
            }
        }
        watches.layout = complete.then(|| cache.layout());
        complete && (wanted.is_none() || watches.layout == wanted)
    }
}

pub struct Watcher {
    shared: Arc<Shared>,
    service: Option<service::Service>,
}

impl Watcher {
    pub fn start(repo: &Repo) -> Result<Self> {
        let seen = Seen {
            now: Token {
                instance: Uid::random(),
                sequence: 0,
            },
            directories: BTreeMap::new(),
            lost: Vec::new(),
            ignored: HashSet::new(),
            burst: None,
            cookie: None,
        };
        let (root, cookies) = (repo.workdir()?.to_owned(), repo.state_dir().join("cookies"));
        let events = Arc::new(Events {
            root,
            cookies,
            seen: Mutex::new(seen),
            arrived: Condvar::new(),
        });
        let handler = events.clone();
        // Closing a file that was open for writing is the only sign of a write through a memory map.
        let config = Config::default()
            .with_follow_symlinks(false)
            .with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let system = RecommendedWatcher::new(move |event| handler.note(event), config)
            .context("cannot watch for changes")?;
        let watches = Mutex::new(Watches {
            system,
            cache: Cache::empty(repo),
            layout: None,
        });
        let shared = Arc::new(Shared { events, watches });
        Ok(Self {
            service: service::Service::start(repo, shared.clone())?,
            shared,
        })
    }

    /// Whether other commands can ask this watcher. Only one in a worktree can be asked, and only on Linux.
    pub fn answers(&self) -> bool {
        self.service.is_some()
    }

    /// Call after each scan. False if some directory is not watched.
    pub fn follow_cache(&self) -> bool {
        self.shared.follow_cache(None)
    }

    /// Takes the edits seen so far, if `is_over` says so of the times of the first and the last.
    pub fn take_burst(&self, is_over: impl Fn(Instant, Instant) -> bool) -> bool {
        self.shared
            .events
            .seen()
            .burst
            .take_if(|(first, last)| is_over(*first, *last))
            .is_some()
    }
}
