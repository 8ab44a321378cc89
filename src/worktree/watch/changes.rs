//! What the filesystem's events have shown.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::time::Instant;

use crate::model::{RepoPath, Uid};
use crate::worktree::scan::watcher_query::Token;

/// A run of edits that no checkpoint has been made for.
#[derive(Clone, Copy)]
pub struct Burst {
    pub first: Instant,
    pub last: Instant,
}

pub struct Changes {
    pub now: Token,
    /// The sequence number at which each watched directory last changed.
    pub directories: BTreeMap<RepoPath, u64>,
    /// Directories that were moved, removed or replaced, so that their watches follow the wrong thing.
    pub lost: Vec<RepoPath>,
    /// Edits to these call for no checkpoint.
    pub ignored: HashSet<RepoPath>,
    pub burst: Option<Burst>,
    /// The latest cookie whose event has arrived.
    pub last_cookie: Option<PathBuf>,
}

impl Changes {
    pub fn new() -> Self {
        Self {
            now: Token {
                instance: Uid::random(),
                sequence: 0,
            },
            directories: BTreeMap::new(),
            lost: Vec::new(),
            ignored: HashSet::new(),
            burst: None,
            last_cookie: None,
        }
    }

    /// Records an event at `path`, which may be a file or a directory.
    pub fn record_edit(&mut self, path: &RepoPath) {
        self.mark_changed(path);
        self.mark_changed(&path.parent());
        if self.calls_for_checkpoint(path) {
            self.extend_burst();
        }
    }

    /// The watch of a whole tree reports from inside ignored directories and git directories too.
    fn calls_for_checkpoint(&self, path: &RepoPath) -> bool {
        let (parent, _) = path.split();
        let is_left_out = |part: &[u8]| {
            part == b".git" || part.ends_with(b"/.git") || self.ignored.contains(part)
        };
        if self.directories.contains_key(parent) {
            return !is_left_out(path.as_bytes());
        }
        !path.lineage().any(is_left_out)
    }

    /// After events were dropped, no earlier token counts, and no watch can be trusted.
    pub fn record_dropped_events(&mut self) {
        self.now.instance = Uid::random();
        self.mark_lost(&RepoPath::default());
        self.extend_burst();
    }

    /// Does nothing unless `directory` is watched.
    pub fn mark_changed(&mut self, directory: &RepoPath) {
        if let Some(sequence) = self.directories.get_mut(directory) {
            *sequence = self.now.sequence;
        }
    }

    /// Stops trusting the watches of `directory` and of all below it. Does nothing unless it is watched.
    pub fn mark_lost(&mut self, directory: &RepoPath) {
        if !self.directories.contains_key(directory) {
            return;
        }
        let lost: Vec<RepoPath> = self
            .directories
            .range(directory.clone()..)
            .map(|(path, _)| path)
            .take_while(|path| path.as_bytes().starts_with(directory.as_bytes()))
            .filter(|path| path.is_within(directory))
            .cloned()
            .collect();
        for path in &lost {
            self.directories.remove(path);
        }
        self.lost.extend(lost);
    }

    pub fn extend_burst(&mut self) {
        let now = Instant::now();
        let first = self.burst.map_or(now, |burst| burst.first);
        self.burst = Some(Burst { first, last: now });
    }

    /// The directories that have changed since `token`. `None` if some change may have been missed.
    pub fn since(&self, token: Token) -> Option<Vec<RepoPath>> {
        if token.instance != self.now.instance || !self.lost.is_empty() {
            return None;
        }
        let changed = self
            .directories
            .iter()
            .filter(|(_, sequence)| **sequence > token.sequence)
            .map(|(path, _)| path.clone());
        Some(changed.collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_the_events_of_a_whole_tree_only_those_of_captured_paths_start_a_burst() {
        for (path, counts) in [
            ("src/main.rs", true),
            ("new/deep/file", true),
            ("unborn/.git/index", true),
            (".git", false),
            (".git/checkpoint/lock", false),
            ("src/lib/.git/objects/ab", false),
            ("build", false),
            ("build/deep/file", false),
        ] {
            let mut changes = Changes::new();
            for directory in ["", "src", "unborn", "unborn/.git"] {
                changes.directories.insert(RepoPath::new(directory), 0);
            }
            changes.ignored.insert(RepoPath::new("build"));
            changes.record_edit(&RepoPath::new(path));
            assert_eq!(changes.burst.is_some(), counts, "{path}");
        }
    }
}
