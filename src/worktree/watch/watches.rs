//! Keeping a watch on each directory in the stat cache, and in those of the nested repositories.

use std::mem;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use super::events::Events;
use super::system::System;
use crate::git::Repo;
use crate::model::RepoPath;
use crate::worktree::scan::cache::Cache;
use crate::worktree::scan::layout::Layout;

/// Whether every edit raises an event.
#[derive(Clone, Copy, PartialEq)]
pub enum Coverage {
    Complete,
    /// There is no stat cache to say which directories there are.
    Unknown,
    /// The system will not watch them all.
    Refused,
}

/// The thread that makes checkpoints shares it with the one that answers questions.
pub struct Watches {
    pub events: Arc<Events>,
    cache_file: PathBuf,
    /// Lock this before `Events::changes`.
    state: Mutex<State>,
}

struct State {
    system: System,
    nested: Layout,
    /// The digest of the cache's directories, if every one of them is watched.
    covered: Option<u64>,
}

impl Watches {
    /// Nothing is watched until `follow_cache` is called.
    pub fn new(repo: &Repo) -> Result<Self> {
        let events = Arc::new(Events::new(repo)?);
        let state = State {
            system: System::new(events.clone()),
            nested: Layout::default(),
            covered: None,
        };
        Ok(Self {
            events,
            cache_file: repo.paths().stat_cache(),
            state: Mutex::new(state),
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// False if the system refuses.
    pub fn watch_cookies(&self) -> bool {
        self.state().system.watch_cookies()
    }

    /// Watches exactly the directories in the cache and in `nested`.
    pub fn follow_cache(&self, nested: Layout) -> Coverage {
        let mut state = self.state();
        state.nested = nested;
        self.update(&mut state)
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

    fn update(&self, state: &mut State) -> Coverage {
        let cache = Cache::load(self.cache_file.clone());
        let mut layout = state.nested.clone();
        layout.add(&cache, &RepoPath::default());
        let Difference { stale, missing } = self.compare_with(layout);
        // The thread that handles events also adds and removes watches, so `changes` must be unlocked meanwhile.
        for path in &stale {
            state.system.unwatch(path);
        }
        let mut coverage = if cache.is_empty() {
            Coverage::Unknown
        } else {
            Coverage::Complete
        };
        state.covered = Some(cache.directories_digest());
        for path in &missing {
            if self.add_watch(&mut state.system, path) {
                continue;
            }
            // A nested repository is scanned whatever we answer, so only our own directories count for that.
            if cache.get(path.as_bytes()).is_some() {
                state.covered = None;
            }
            coverage = Coverage::Refused;
        }
        coverage
    }

    /// Forgets the directories that are not in `layout`, and takes over its ignored paths.
    fn compare_with(&self, layout: Layout) -> Difference {
        let mut changes = self.events.changes();
        changes.ignored = layout.ignored;
        let mut stale = mem::take(&mut changes.lost);
        let unwanted = changes
            .directories
            .extract_if(.., |path, _| !layout.directories.contains(path));
        stale.extend(unwanted.map(|(path, _)| path));
        let missing = layout
            .directories
            .into_iter()
            .filter(|path| !changes.directories.contains_key(path))
            .collect();
        Difference { stale, missing }
    }

    /// False if the system refuses.
    fn add_watch(&self, system: &mut System, path: &RepoPath) -> bool {
        // It is listed first, so that an event that arrives at once finds it.
        self.events.changes().directories.insert(path.clone(), 0);
        let is_watched = system.watch(path);

        let mut changes = self.events.changes();
        if !is_watched {
            changes.directories.remove(path);
            return false;
        }
        // It may have changed between the scan and the watch.
        changes.now.sequence += 1;
        changes.mark_changed(path);
        changes.extend_burst();
        true
    }
}

/// How the watches differ from the directories that are to be watched.
struct Difference {
    stale: Vec<RepoPath>,
    missing: Vec<RepoPath>,
}
