//! Keeping one watch of the operating system on each directory in the stat cache.

use std::collections::BTreeSet;
use std::mem;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use notify::event::EventKindMask;
use notify::{Config, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::events::Events;
use crate::git::Repo;
use crate::model::RepoPath;
use crate::platform;
use crate::worktree::rules::is_rule_file;
use crate::worktree::scan::cache::Cache;

/// The thread that makes checkpoints shares it with the one that answers questions.
pub struct Watches {
    pub events: Arc<Events>,
    cache_file: PathBuf,
    /// Lock this before `Events::changes`.
    state: Mutex<State>,
}

struct State {
    system: RecommendedWatcher,
    /// The digest of the cache's directories, if every one of them is watched.
    covered: Option<u64>,
}

impl Watches {
    /// Nothing is watched until `follow_cache` is called.
    pub fn new(repo: &Repo) -> Result<Self> {
        let events = Arc::new(Events::new(repo)?);
        let receiver = events.clone();
        // Closing a file that was open for writing is the only sign of a write through a memory map.
        let config = Config::default()
            .with_follow_symlinks(false)
            .with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let system = RecommendedWatcher::new(move |event| receiver.handle(event), config)
            .context("cannot watch for changes")?;
        Ok(Self {
            events,
            cache_file: repo.paths().stat_cache(),
            state: Mutex::new(State {
                system,
                covered: None,
            }),
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn watch_cookies(&self) -> notify::Result<()> {
        let cookies = &self.events.cookies;
        self.state()
            .system
            .watch(cookies, RecursiveMode::NonRecursive)
    }

    /// Watches exactly the directories in the cache. False if the system will not watch them all.
    pub fn follow_cache(&self) -> bool {
        let mut state = self.state();
        self.update(&mut state);
        state.covered.is_some()
    }

    /// Whether exactly the directories with this digest are watched, after following the cache if they were not.
    pub fn covers(&self, directories: u64) -> bool {
        let mut state = self.state();
        let has_lost_watches = !self.events.changes().lost.is_empty();
        if has_lost_watches || state.covered != Some(directories) {
            self.update(&mut state);
        }
        state.covered == Some(directories)
    }

    fn update(&self, state: &mut State) {
        let cache = Cache::load(self.cache_file.clone());
        let Difference { stale, missing } = self.compare_with(&cache);
        // The thread that handles events also adds and removes watches, so `changes` must be unlocked meanwhile.
        for path in &stale {
            // The system may have dropped the watch together with its directory.
            let _ = state.system.unwatch(&self.on_disk(path));
        }
        state.covered = Some(cache.directories_digest());
        for path in &missing {
            if self.add_watch(&mut state.system, path).is_err() {
                state.covered = None;
            }
        }
    }

    /// Forgets the directories that have left the cache, and takes over its ignored paths.
    fn compare_with(&self, cache: &Cache) -> Difference {
        let cached: BTreeSet<&[u8]> = cache.records().map(|(path, _)| path).collect();
        let mut ignored = cache.ignored_paths();
        ignored.retain(|path| !is_rule_file(path.name()));

        let mut changes = self.events.changes();
        changes.ignored = ignored.into_iter().collect();
        let mut stale = mem::take(&mut changes.lost);
        let uncached = changes
            .directories
            .extract_if(.., |path, _| !cached.contains(path.as_bytes()));
        stale.extend(uncached.map(|(path, _)| path));
        let missing = cached
            .into_iter()
            .filter(|path| !changes.directories.contains_key(*path))
            .map(RepoPath::new)
            .collect();
        Difference { stale, missing }
    }

    fn add_watch(&self, system: &mut RecommendedWatcher, path: &RepoPath) -> notify::Result<()> {
        // It is listed first, so that an event that arrives at once finds it.
        self.events.changes().directories.insert(path.clone(), 0);
        let result = system.watch(&self.on_disk(path), RecursiveMode::NonRecursive);

        // It may have changed between the scan and the watch.
        let mut changes = self.events.changes();
        changes.now.sequence += 1;
        changes.mark_changed(path);
        changes.extend_burst();
        if result.is_err() {
            changes.directories.remove(path);
        }
        result
    }

    fn on_disk(&self, path: &RepoPath) -> PathBuf {
        self.events.root.join(platform::to_path(path.as_bytes()))
    }
}

/// How the watches differ from the cache's directories.
struct Difference {
    stale: Vec<RepoPath>,
    missing: Vec<RepoPath>,
}
