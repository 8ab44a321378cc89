//! Running the steps of a scan.

use std::collections::HashSet;

use anyhow::{Context, Result};

use super::cache::Cache;
use super::content::{self, BlobSource};
use super::context::ScanContext;
use super::header::{Header, Invalidation};
use super::limits::Limits;
use super::request::ScanRequest;
use super::snapshot::{self, Snapshot};
use super::trees::{self, NewRecords};
use super::watcher_query::{self, Question};
use super::{budget, lister, sweep};
use crate::git::{ObjectBuffer, Objects, Repo};
use crate::model::{BlobId, RepoPath};
use crate::platform::{Directory, disk};
use crate::worktree::names;
use crate::worktree::rules::Rules;
use crate::worktree::tracked::Tracked;

/// When the index and more than this many files have changed, git has probably checked them out, and knows their blobs.
const MANY_CHANGED_FILES: usize = 500;

/// Scans one working tree, and keeps its stat cache.
pub struct Scanner {
    cache: Cache,
}

impl Scanner {
    pub fn load(repo: &Repo) -> Self {
        let file = repo.paths().stat_cache();
        let mut cache = Cache::load(file.clone());
        if !has_its_objects(repo, &cache) {
            cache = Cache::empty(file);
        }
        Self { cache }
    }

    /// Call this only once the scan's objects have been flushed. A failure costs time, not data, so it is ignored.
    pub fn save(&mut self) {
        let _ = self.cache.save();
    }

    /// Makes the next scan look at every file again.
    pub fn discard(repo: &Repo) -> Result<()> {
        disk::remove(&repo.paths().stat_cache())
    }

    /// Adds the working tree's new blobs and trees to `objects`.
    pub fn scan(&mut self, objects: &ObjectBuffer, request: ScanRequest) -> Result<Snapshot> {
        let update = find_changes(objects, &self.cache, &request)?;
        for (path, record) in update.records {
            self.cache.set(path, record);
        }
        self.cache.header = update.header;
        snapshot::summarise(objects, &self.cache, &request.held)
    }

    /// The outermost paths that the last scan found ignored.
    pub(in crate::worktree) fn ignored_paths(&self) -> Vec<RepoPath> {
        self.cache.ignored_paths()
    }

    /// The rules that the last scan went by.
    pub(in crate::worktree) fn rules<'a>(&self, repo: &'a Repo) -> Rules<'a> {
        Rules::on_disk(repo, &self.cache.header.rule_files)
    }
}

/// `git gc` may have removed what the cache names. While a tree is there, so is everything in it.
fn has_its_objects(repo: &Repo, cache: &Cache) -> bool {
    let Some(root) = cache.root_tree() else {
        return false;
    };
    let has_sparse_tree = match cache.header.sparse {
        Some(BlobId(sparse)) => sparse == repo.empty_tree() || repo.contains(sparse),
        None => true,
    };
    has_sparse_tree && repo.contains(root)
}

/// What brings the cache up to date.
struct CacheUpdate {
    header: Header,
    records: NewRecords,
}

fn find_changes(
    objects: &ObjectBuffer,
    cache: &Cache,
    request: &ScanRequest,
) -> Result<CacheUpdate> {
    let repo = objects.repo();
    let trusts_executable_bit = repo.config().flag("core.fileMode", true)?;
    let has_symlinks = repo.config().flag("core.symlinks", true)?;
    let limits = Limits::configured(repo)?;
    let mut tracked = Tracked::new(objects);
    let mut header = cache
        .header
        .refreshed(objects, request, &limits, &tracked)?;
    tracked.sparse = header.sparse.map(|BlobId(tree)| tree);
    let workdir = repo.workdir()?;
    let root =
        Directory::open(workdir).with_context(|| format!("cannot read '{}'", workdir.display()))?;
    let mut context = ScanContext {
        objects,
        cache,
        request,
        limits,
        tracked,
        rules: Rules::on_disk(repo, &header.rule_files),
        root,
        git_dir: names::git_directory_inside(repo)?,
        index_changed: header.index_signature != cache.header.index_signature,
        trusts_executable_bit,
        has_symlinks,
    };

    let reported = match &request.only {
        Some(paths) => Some(with_ancestors(paths)),
        None => ask_watcher(repo, cache, &mut header),
    };
    let dirty = dirty_directories(&context, reported);
    let invalidation = header.invalidation_since(&cache.header);
    let mut listing = lister::list(&mut context, &dirty, invalidation)?;
    budget::enforce(&context, &mut listing)?;
    let source = blob_source(&context, invalidation, listing.pending.len());
    content::store_pending(&mut context, &mut listing, source)?;
    let records = trees::build(objects, cache, listing)?;
    Ok(CacheUpdate { header, records })
}

fn with_ancestors(paths: &[RepoPath]) -> Vec<RepoPath> {
    let mut all = paths.to_vec();
    for path in paths {
        all.extend(path.ancestors_and_root().map(RepoPath::new));
    }
    all
}

/// The directories that have changed since the last scan, if a watcher knows. Its new token goes into `header`.
fn ask_watcher(repo: &Repo, cache: &Cache, header: &mut Header) -> Option<Vec<RepoPath>> {
    let since = header.token.take();
    let answer = watcher_query::ask(repo, || Question {
        since,
        directories: cache.directories_digest(),
    })?;
    header.token = Some(answer.token);
    answer.changed
}

/// The directories to list again. Without a `reported` list of them, every record is compared with the disk.
fn dirty_directories(context: &ScanContext, reported: Option<Vec<RepoPath>>) -> HashSet<RepoPath> {
    let mut dirty = HashSet::new();
    if context.index_changed {
        for (path, record) in context.cache.records() {
            if record.summary().follows_index {
                dirty.insert(RepoPath::new(path));
            }
        }
    }
    let to_compare: Vec<_> = context
        .cache
        .records()
        .filter(|(_, record)| reported.is_none() || record.summary().always_rescan)
        .collect();
    dirty.extend(reported.unwrap_or_default());
    dirty.extend(sweep::changed(&context.root, &to_compare));
    dirty
}

/// Reading the index pays only when there are many files, and its blobs were made under the old attributes.
fn blob_source(context: &ScanContext, invalidation: Invalidation, files: usize) -> BlobSource {
    let follows_a_checkout = context.index_changed && files > MANY_CHANGED_FILES;
    if context.cache.is_empty() || (follows_a_checkout && !invalidation.attributes) {
        BlobSource::IndexThenDisk
    } else {
        BlobSource::Disk
    }
}
