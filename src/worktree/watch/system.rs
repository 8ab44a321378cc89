//! The operating system's watches.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use notify::event::EventKindMask;
use notify::{Config, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::events::Events;
use crate::model::RepoPath;
use crate::platform;

/// On macOS only a few paths can be watched, and on Windows a watch keeps the directories above it from being renamed.
/// Both can watch a whole tree at once. Linux cannot, and there ignored directories would use up the watches.
const WATCHES_WHOLE_TREE: bool = cfg!(any(target_os = "macos", windows));

pub struct System {
    /// `None` if the system has refused to watch anything.
    watcher: Option<RecommendedWatcher>,
    events: Arc<Events>,
}

impl System {
    pub fn new(events: Arc<Events>) -> Self {
        let receiver = events.clone();
        // Closing a file that was open for writing is the only sign of a write through a memory map.
        let config = Config::default()
            .with_follow_symlinks(false)
            .with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let watcher = RecommendedWatcher::new(move |event| receiver.handle(event), config).ok();
        Self { watcher, events }
    }

    /// False if the system refuses.
    pub fn watch_cookies(&mut self) -> bool {
        let cookies = self.events.cookies.clone();
        self.add(&cookies, RecursiveMode::NonRecursive)
    }

    /// False if the system refuses.
    pub fn watch(&mut self, directory: &RepoPath) -> bool {
        match mode_for(directory, WATCHES_WHOLE_TREE) {
            Some(mode) => self.add(&self.on_disk(directory), mode),
            None => self.watcher.is_some(),
        }
    }

    pub fn unwatch(&mut self, directory: &RepoPath) {
        let path = self.on_disk(directory);
        if let Some(watcher) = &mut self.watcher
            && mode_for(directory, WATCHES_WHOLE_TREE).is_some()
        {
            // The system may have dropped the watch together with its directory.
            let _ = watcher.unwatch(&path);
        }
    }

    fn add(&mut self, path: &Path, mode: RecursiveMode) -> bool {
        let Some(watcher) = &mut self.watcher else {
            return false;
        };
        watcher.watch(path, mode).is_ok()
    }

    fn on_disk(&self, path: &RepoPath) -> PathBuf {
        self.events.root.join(platform::to_path(path.as_bytes()))
    }
}

/// How `directory` is watched. `None` if the watch of the root serves for it.
fn mode_for(directory: &RepoPath, watches_whole_tree: bool) -> Option<RecursiveMode> {
    if !watches_whole_tree {
        Some(RecursiveMode::NonRecursive)
    } else if directory.is_root() {
        Some(RecursiveMode::Recursive)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_tree_takes_one_watch() {
        let root = RepoPath::default();
        let below = RepoPath::new("src");
        assert_eq!(mode_for(&root, true), Some(RecursiveMode::Recursive));
        assert_eq!(mode_for(&below, true), None);
        assert_eq!(mode_for(&below, false), Some(RecursiveMode::NonRecursive));
    }
}
