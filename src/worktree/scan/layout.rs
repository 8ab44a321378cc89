//! What a watcher needs to know of the last scan: where it looked, here and in nested repositories.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use super::cache::Cache;
use super::item::{EntryState, UNKNOWN};
use crate::git::Repo;
use crate::git::tree::EntryKind;
use crate::model::RepoPath;
use crate::platform;
use crate::worktree::rules::is_rule_file;

/// So many paths inside an omitted directory are watched, to notice when it is cleared out.
const MAX_WATCHED_EVIDENCE: usize = 64;

/// Paths from the root of the outermost working tree.
#[derive(Clone, Default)]
pub struct Layout {
    /// The directories in which a change may call for a checkpoint.
    pub directories: BTreeSet<RepoPath>,
    /// The outermost paths at which it does not.
    pub ignored: HashSet<RepoPath>,
}

impl Layout {
    /// The layout of the repositories inside `repo`, at any depth, and of the places where one may appear.
    pub fn of_nested(repo: &Repo) -> Self {
        let mut layout = Self::default();
        let cache = Cache::load(repo.paths().stat_cache());
        layout.add_nested(repo, &cache, &RepoPath::default());
        layout
    }

    /// Adds the repository at `root`, whose stat cache is `cache`.
    pub fn add(&mut self, cache: &Cache, root: &RepoPath) {
        self.directories.insert(root.clone());
        for (path, record) in cache.records().filter(|(path, _)| !path.is_empty()) {
            let directory = root.join(path);
            if record.summary().is_omitted {
                for item in record.items().take(MAX_WATCHED_EVIDENCE) {
                    self.directories.insert(directory.join(&item.name));
                }
            }
            self.directories.insert(directory);
        }
        // A rule file applies even if it is ignored.
        for path in cache.ignored_paths() {
            if !is_rule_file(path.name()) {
                self.ignored.insert(root.join(path.as_bytes()));
            }
        }
    }

    fn add_nested(&mut self, repo: &Repo, cache: &Cache, root: &RepoPath) {
        for (directory, record) in cache.records() {
            let summary = record.summary();
            if !summary.always_rescan || summary.is_omitted {
                continue;
            }
            for item in record.items() {
                let path = RepoPath::new(directory).join(&item.name);
                match item.state {
                    EntryState::Nested(_) => self.add_repository(repo, &path, root),
                    // A submodule that is not checked out.
                    EntryState::Stored(entry, _) if entry.kind == EntryKind::Commit => {
                        self.add_if_directory(repo, &path, root);
                    }
                    // It may be a repository that waits for its first commit, which shows only in its git directory.
                    EntryState::Omitted(_) if item.signature == UNKNOWN => {
                        let git_dir = path.join(b".git");
                        if on_disk(repo, &git_dir).exists() {
                            self.add_if_directory(repo, &path, root);
                            self.add_if_directory(repo, &git_dir, root);
                        }
                    }
                    _ => {}
                }
            }
        }
    }

    /// `path` is in `outer`, which is at `root`.
    fn add_repository(&mut self, outer: &Repo, path: &RepoPath, root: &RepoPath) {
        // One that cannot be opened is omitted by the next scan.
        let Ok(inner) = outer.open_nested(path) else {
            return;
        };
        let cache = Cache::load(inner.paths().stat_cache());
        let inner_root = root.join(path.as_bytes());
        self.add(&cache, &inner_root);
        self.add_nested(&inner, &cache, &inner_root);
    }

    fn add_if_directory(&mut self, repo: &Repo, path: &RepoPath, root: &RepoPath) {
        if platform::is_directory(&on_disk(repo, path)) {
            self.directories.insert(root.join(path.as_bytes()));
        }
    }
}

fn on_disk(repo: &Repo, path: &RepoPath) -> PathBuf {
    repo.root().join(platform::to_path(path.as_bytes()))
}
