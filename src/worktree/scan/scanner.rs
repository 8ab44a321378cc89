//! Running the steps of a scan.

use anyhow::{Context, Result};
use gix::ObjectId;
use xxhash_rust::xxh3::xxh3_64;

use super::cache::Cache;
use super::content::{self, BlobSource};
use super::context::ScanContext;
use super::header::{Header, Invalidation};
use super::limits::Limits;
use super::listing::Listing;
use super::record::Record;
use super::request::{Detection, ScanRequest};
use super::seen_ignored::SeenIgnored;
use super::snapshot::{self, Snapshot};
use super::trees::{self, NewRecords};
use super::watcher_query::{self, Question};
use super::{budget, dirty, freshen, lister, release};
use crate::git::precompose::Spelling;
use crate::git::{ObjectBuffer, Objects, Repo, commit};
use crate::model::error::kind_of;
use crate::model::note::Omission;
use crate::model::text::listing;
use crate::model::{BlobId, ErrorKind, RepoPath};
use crate::platform::{Directory, disk};
use crate::worktree::files::is_hold;
use crate::worktree::names;
use crate::worktree::rules::Rules;
use crate::worktree::tracked::Tracked;

/// When the index and more than this many files have changed, git has probably checked them out, and knows their blobs.
const MANY_CHANGED_FILES: usize = 500;
const MAX_HOLDS_NAMED: usize = 5;

/// Scans one working tree, and keeps its stat cache.
pub struct Scanner {
    cache: Cache,
    seen_ignored: SeenIgnored,
}

impl Scanner {
    pub fn load(repo: &Repo) -> Self {
        let mut cache = Cache::load(repo.paths().stat_cache());
        let seen_ignored = SeenIgnored::load(repo);
        // Another release has written the cache, or the ref has been lost.
        if cache.header.seen_ignored != Some(seen_ignored.version()) {
            for (directory, record) in cache.records() {
                seen_ignored.update(repo, directory, &Vec::from_iter(record.items()));
            }
        }
        if !has_its_objects(repo, &cache) {
            cache.clear();
        }
        Self {
            cache,
            seen_ignored,
        }
    }

    /// Flushes `objects`, and keeps what the scans have learnt. The caller must hold the worktree's lock.
    pub fn save(&mut self, objects: &ObjectBuffer) -> Result<()> {
        self.save_seen_ignored(objects);
        // The cache names the objects, so they must be on disk first.
        objects.flush()?;
        // A failure costs time, not data.
        let _ = self.cache.save();
        Ok(())
    }

    /// Keeps which paths have been ignored. A failure is reported, and must not cost the user a checkpoint.
    pub fn save_seen_ignored(&mut self, objects: &ObjectBuffer) {
        match self.seen_ignored.save(objects) {
            Ok(()) => self.cache.header.seen_ignored = Some(self.seen_ignored.version()),
            Err(error) => {
                // The next scan then takes the ignored paths from the cache, and tries again.
                self.cache.header.seen_ignored = None;
                objects.repo().observer.damage(&format!(
                    "cannot record which paths are ignored, so one may be saved if its rule goes away: {error:#}"
                ));
            }
        }
    }

    /// Tells the user of each held path among `omitted` that they have not heard of.
    pub fn announce_holds(&self, repo: &Repo, omitted: &[Omission]) {
        let mut new = Vec::new();
        for omission in omitted {
            if is_hold(&omission.reason) && !self.seen_ignored.is_announced(repo, &omission.path) {
                new.push(&omission.path);
            }
        }
        if new.is_empty() {
            return;
        }
        let paths = new.iter().map(|path| repo.path_from_outermost(path));
        let was_shown = repo.observer.alert(&format!(
            "held out of checkpoints, because once ignored or forgotten: {}; committing one, or 'git checkpoint create --include PATH', ends that",
            listing(paths, MAX_HOLDS_NAMED)
        ));
        if was_shown {
            for path in new {
                self.seen_ignored.set_announced(repo, path);
            }
        }
    }

    /// Forgets that `path` itself was ever ignored.
    pub fn release(&self, repo: &Repo, path: &RepoPath) {
        self.seen_ignored.remove(repo, path);
    }

    /// Whether `path` itself has been ignored or held.
    pub(in crate::worktree) fn has_seen_ignored(&self, repo: &Repo, path: &RepoPath) -> bool {
        self.seen_ignored.contains(repo, path)
    }

    /// Makes the next scan look at every file again.
    pub fn discard(repo: &Repo) -> Result<()> {
        disk::remove(&repo.paths().stat_cache())
    }

    /// About how many files the last scan in this worktree found.
    pub fn files_cached(repo: &Repo) -> u64 {
        let cache = Cache::load(repo.paths().stat_cache());
        let count = |record: Record| match record.uniform_files() {
            Some(files) => u64::from(files.count),
            None => record.items().count() as u64,
        };
        cache.records().map(|(_, record)| count(record)).sum()
    }

    /// Adds the working tree's new blobs and trees to `objects`.
    pub fn scan(&mut self, objects: &ObjectBuffer, mut request: ScanRequest) -> Result<Snapshot> {
        let repo = objects.repo();
        request.respell(Spelling::of(repo));
        let mut reachable = Vec::from_iter(request.previous);
        reachable.extend(request.other_tip);
        // As a rule the cache is that of a session's newest checkpoint, whose ref has kept every object alive.
        let cached_tree = self.cache.root_tree();
        if cached_tree.is_none_or(|tree| reachable.contains(&tree)) {
            return self.update(objects, &request);
        }

        reachable.push(commit::tree_or_empty(repo, request.head));
        match self.update_if_whole(objects, &request, &reachable) {
            Ok(Some(snapshot)) => return Ok(snapshot),
            Err(error) if kind_of(&error) != ErrorKind::Damaged => return Err(error),
            Ok(None) | Err(_) => self.cache.clear(),
        }
        self.update(objects, &request)
    }

    /// `None` if git has deleted an object that the cache names, and that the working tree still needs.
    fn update_if_whole(
        &mut self,
        objects: &ObjectBuffer,
        request: &ScanRequest,
        reachable: &[ObjectId],
    ) -> Result<Option<Snapshot>> {
        let snapshot = self.update(objects, request)?;
        if !freshen::whole_tree(objects, snapshot.files.tree, reachable)? {
            return Ok(None);
        }
        Ok(Some(snapshot))
    }

    fn update(&mut self, objects: &ObjectBuffer, request: &ScanRequest) -> Result<Snapshot> {
        let update = find_changes(objects, &self.cache, &self.seen_ignored, request)?;
        let mut private_digest = self.private_digest();
        for (path, record) in update.records {
            let old = self.cache.get(path.as_bytes()).unwrap_or(Record(&[]));
            private_digest ^= digest_of_private(path.as_bytes(), old);
            private_digest ^= digest_of_private(path.as_bytes(), Record(&record));
            self.cache.set(path, record);
        }
        self.cache.header = update.header;
        self.cache.header.private_digest = Some(private_digest);
        snapshot::summarise(objects, &self.cache, &request.held)
    }

    /// The outermost paths that the last scan found ignored.
    pub(in crate::worktree) fn ignored_paths(&self) -> Vec<RepoPath> {
        self.cache.ignored_paths()
    }

    /// The outermost paths that the last scan found ignored or held.
    pub fn private_paths(&self) -> Vec<RepoPath> {
        if self.private_digest() == 0 {
            return Vec::new();
        }
        let records = self.cache.records();
        records
            .flat_map(|(directory, record)| private_in(directory, record))
            .collect()
    }

    /// Changes when `private_paths` does. Each scan keeps it up to date from the directories that have changed.
    pub fn private_digest(&self) -> u64 {
        if let Some(digest) = self.cache.header.private_digest {
            return digest;
        }
        let records = self.cache.records();
        records.fold(0, |digest, (directory, record)| {
            digest ^ digest_of_private(directory, record)
        })
    }

    /// The rules that the last scan went by.
    pub(in crate::worktree) fn rules<'a>(&self, repo: &'a Repo) -> Rules<'a> {
        Rules::on_disk(repo, &self.cache.header.rule_files)
    }
}

fn private_in(directory: &[u8], record: Record) -> Vec<RepoPath> {
    let mut paths = Vec::new();
    for item in record.items() {
        // Our own temporary files count as ignored.
        if (item.state.is_ignored() || item.state.is_held()) && !disk::is_sibling(&item.name) {
            paths.push(RepoPath::new(directory).join(&item.name));
        }
    }
    paths
}

fn digest_of_private(directory: &[u8], record: Record) -> u64 {
    let paths = private_in(directory, record);
    paths
        .iter()
        .fold(0, |digest, path| digest ^ xxh3_64(path.as_bytes()))
}

/// Whether the outermost trees are there. `scan` makes sure of what is in them.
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
    seen_ignored: &SeenIgnored,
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
        seen_ignored,
        limits,
        tracked,
        rules: Rules::on_disk(repo, &header.rule_files),
        root,
        git_dir: names::git_directory_inside(repo)?,
        index_changed: header.index_signature != cache.header.index_signature,
        trusts_executable_bit,
        has_symlinks,
        spelling: Spelling::of(repo),
    };

    if cache.is_empty() && objects.is_durable() {
        let probed = dirty::probe_for_still_directories(&repo.paths().directory(), request.started);
        header.has_still_directories = probed.unwrap_or(false);
    }
    let invalidation = header.invalidation_since(&cache.header);
    let mut listing = list_changes(&mut context, &mut header, invalidation)?;
    for (path, directory) in &listing.directories {
        seen_ignored.update(repo, path.as_bytes(), &directory.items);
    }
    release::end_holds(&context, &listing);
    budget::enforce(&context, &mut listing)?;
    let source = blob_source(&context, invalidation, listing.pending.len());
    content::store_pending(&mut context, &mut listing, source)?;
    let records = trees::build(objects, cache, listing)?;
    Ok(CacheUpdate { header, records })
}

fn list_changes<'a>(
    context: &mut ScanContext<'a>,
    header: &mut Header,
    invalidation: Invalidation,
) -> Result<Listing<'a>> {
    let request = context.request;
    let mut is_from_watcher = false;
    let mut reported = request.only.as_deref().map(with_ancestors);
    if reported.is_none() && request.detection == Detection::Watcher {
        reported = ask_watcher(context.objects.repo(), context.cache, header);
        is_from_watcher = reported.is_some();
    }
    let dirty = dirty::directories(context, header, reported);
    let listing = lister::list(context, &dirty, invalidation)?;

    let reveals_still_directories = listing.has_unannounced_name && !header.has_still_directories;
    header.has_still_directories |= reveals_still_directories;
    // The file's other name has changed with it, and may be in a directory that has had no event.
    let reveals_hard_link =
        is_from_watcher && listing.pending.iter().any(|file| file.stat.hard_linked);
    if !reveals_still_directories && !reveals_hard_link {
        return Ok(listing);
    }
    let dirty = dirty::directories(context, header, None);
    lister::list(context, &dirty, invalidation)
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

/// Reading the index pays only when there are many files, and its blobs were made under the old attributes.
fn blob_source(context: &ScanContext, invalidation: Invalidation, files: usize) -> BlobSource {
    let follows_a_checkout = context.index_changed && files > MANY_CHANGED_FILES;
    if context.cache.is_empty() || (follows_a_checkout && !invalidation.attributes) {
        BlobSource::IndexThenDisk
    } else {
        BlobSource::Disk
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::rc::Rc;

    use super::*;
    use crate::git::testing::TempRepo;
    use crate::git::tree;
    use crate::platform::{self, SECOND};
    use crate::worktree::scan::item::{Item, Summary};
    use crate::worktree::scan::record::Record;

    /// A repository whose directories seem to keep their times when they gain a name.
    struct StillTree {
        temp: TempRepo,
        scanner: Scanner,
    }

    impl StillTree {
        fn new() -> Self {
            let temp = TempRepo::new();
            let scanner = Scanner::load(&temp.repo);
            let mut still = Self { temp, scanner };
            for directory in ["one", "two"] {
                fs::create_dir(still.temp.repo.root().join(directory)).unwrap();
                fs::write(still.temp.repo.root().join(directory).join("old"), "").unwrap();
            }
            assert!(still.finds("one/old"));
            still
        }

        /// No filesystem here holds its times still, so the cache is given the new ones.
        fn add_unannounced(&mut self, directory: &str) {
            let on_disk = self.temp.repo.root().join(directory);
            fs::write(on_disk.join("new"), "").unwrap();
            let record = self.scanner.cache.get(directory.as_bytes()).unwrap();
            let summary = Summary {
                signature: platform::lstat(&on_disk).unwrap().signature(),
                ..record.summary()
            };
            let items: Vec<Item> = record.items().collect();
            let forged = Record::encode(&summary, &items);
            self.scanner.cache.set(RepoPath::new(directory), forged);
        }

        fn finds(&mut self, path: &str) -> bool {
            let objects = ObjectBuffer::durable(Rc::new(self.temp.repo.reopen().unwrap())).unwrap();
            let request = ScanRequest {
                started: i64::MAX,
                ..ScanRequest::default()
            };
            let root = self.scanner.scan(&objects, request).unwrap().files.tree;
            objects.flush().unwrap();
            let entry = tree::entry_at(&objects, root, &RepoPath::new(path));
            entry.unwrap().is_some()
        }
    }

    #[test]
    fn every_directory_is_listed_if_the_untracked_cache_is_switched_off() {
        let mut still = StillTree::new();
        still.add_unannounced("one");
        assert!(!still.finds("one/new"));
        let config = still.temp.repo.git_dir.join("config");
        disk::append(&config, b"[core]\nuntrackedCache = false\n").unwrap();
        assert!(still.finds("one/new"));
    }

    #[test]
    fn one_directory_that_kept_its_times_ends_the_trust_in_all() {
        let mut still = StillTree::new();
        still.add_unannounced("one");
        still.add_unannounced("two");
        fs::write(still.temp.repo.root().join("one/old"), "edited").unwrap();
        assert!(still.finds("two/new"));
        assert!(still.scanner.cache.header.has_still_directories);
    }

    #[test]
    fn the_probe_passes_an_ordinary_filesystem_and_leaves_nothing() {
        let parent = tempfile::tempdir().unwrap();
        let now = platform::lstat(parent.path()).unwrap().changed + SECOND;
        assert!(!dirty::probe_for_still_directories(parent.path(), now).unwrap());
        assert_eq!(parent.path().read_dir().unwrap().count(), 0);
    }
}
