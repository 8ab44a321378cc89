//! What a transaction and a preview both hold of a worktree.

use anyhow::Result;
use xxhash_rust::xxh3::xxh3_64;

use super::workspace::Workspace;
use crate::git::ObjectBuffer;
use crate::git_state::{Cache, Snapshot, Surroundings};
use crate::model::{Head, RepoPath};
use crate::store::State;
use crate::worktree::Scanner;

pub struct Worktree {
    pub workspace: Workspace,
    /// The objects that have been made and not yet written.
    pub objects: ObjectBuffer,
    pub state: State,
    /// The stat cache is large, so it is loaded only when it is needed.
    scanner: Option<Scanner>,
    /// What the last scan found ignored or held in nested repositories.
    pub(super) private_in_nested: Vec<RepoPath>,
    git_cache: Option<Cache>,
    /// Git's state, if it has been read since the last scan.
    git_state: Option<Snapshot>,
}

/// A worktree's scanner, with the buffer that takes what it finds.
pub struct Scanning<'a> {
    pub scanner: &'a mut Scanner,
    pub objects: &'a ObjectBuffer,
}

impl Worktree {
    pub(super) fn new(workspace: &Workspace, objects: ObjectBuffer) -> Result<Self> {
        Ok(Self {
            workspace: workspace.clone(),
            objects,
            state: State::load(&workspace.repo)?,
            scanner: None,
            private_in_nested: Vec::new(),
            git_cache: None,
            git_state: None,
        })
    }

    pub(super) fn scanning(&mut self) -> Scanning<'_> {
        let repo = self.workspace.repo();
        Scanning {
            scanner: self.scanner.get_or_insert_with(|| Scanner::load(repo)),
            objects: &self.objects,
        }
    }

    /// Git's state, as of the last scan. `None` if this workspace does not save it.
    pub(super) fn git_state(&mut self, head: &Head, started: i64) -> Result<Option<Snapshot>> {
        let Some(settings_paths) = &self.workspace.settings_paths else {
            return Ok(None);
        };
        if self.git_state.is_none() {
            let mut cache = match self.git_cache.take() {
                Some(cache) => cache,
                None => Cache::load(self.workspace.repo()),
            };
            let around = Surroundings {
                head,
                started,
                ignored_digest: self.private_digest(),
                ignored_paths: &|| self.private_paths(),
                settings_paths,
            };
            self.git_state = Some(Snapshot::take(&self.objects, &mut cache, &around)?);
            self.git_cache = Some(cache);
        }
        Ok(self.git_state.clone())
    }

    /// The outermost paths that the last scan found ignored or held, in nested repositories too.
    pub(super) fn private_paths(&self) -> Vec<RepoPath> {
        let mut paths = self.private_in_nested.clone();
        paths.extend(self.scanner.iter().flat_map(Scanner::private_paths));
        paths
    }

    /// Changes when `private_paths` does.
    fn private_digest(&self) -> u64 {
        let mut digest = self.scanner.as_ref().map_or(0, Scanner::private_digest);
        for path in &self.private_in_nested {
            digest ^= xxh3_64(path.as_bytes());
        }
        digest
    }

    /// Makes `git_state` look again.
    pub(super) fn expire_git_state(&mut self) {
        self.git_state = None;
    }

    /// Makes `git_state` read everything, and so write its objects again.
    pub(super) fn discard_git_cache(&mut self) {
        self.git_state = None;
        if let Some(cache) = &mut self.git_cache {
            cache.clear();
        }
    }

    /// Makes the next scan look at every file, and so write again the objects that are damaged.
    pub(super) fn discard_cache(&mut self) -> Result<()> {
        self.scanner = None;
        Scanner::discard(self.workspace.repo())
    }

    /// Only the holder of the worktree's lock may call it.
    pub(super) fn save_seen_ignored(&mut self) {
        if let Some(scanner) = &mut self.scanner {
            scanner.save_seen_ignored(&self.objects);
        }
    }

    /// Saves the stat cache and the state. Only the holder of the worktree's lock may call it.
    pub(super) fn save(&mut self) -> Result<()> {
        match &mut self.scanner {
            Some(scanner) => scanner.save(&self.objects)?,
            None => self.objects.flush()?,
        }
        if let Some(cache) = &mut self.git_cache {
            cache.save(&self.workspace.repo);
        }
        self.state.save(&self.workspace.repo)
    }
}
