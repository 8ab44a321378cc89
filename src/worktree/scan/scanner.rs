//! From the disk to a tree: find the directories that changed, list those again, and rebuild the trees above them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Context, Result};
use gix::ObjectId;

use super::budget::Limits;
use super::cache::{Cache, Header};
use super::listing::{HELD, Invalidation, Listed, Lister};
use super::record::{EntryState, Record, UNKNOWN};
use super::sweep;
use crate::git::ObjectBuffer;
use crate::git::Repo;
use crate::git::tree::{Entry, EntryKind};
use crate::model::note::Omission;
use crate::model::{BlobId, RepoPath};
use crate::platform::{self, Directory};
use crate::worktree::details::{Detail, Details, ModeCounts};
use crate::worktree::rules::{self, Rules};
use crate::worktree::tracked::Tracked;
use crate::worktree::{Files, Snapshot, watch};

#[derive(Default)]
pub struct Request {
    /// When the scan began, by the filesystem's clock. What changed since then is not cached.
    pub started: i64,
    /// The tree of the previous checkpoint, whose content does not count as new.
    pub previous: Option<ObjectId>,
    pub held: BTreeSet<RepoPath>,
    /// Paths to capture whatever the ignore rules and limits say.
    pub include: Vec<RepoPath>,
    /// Look only at the directories above these paths.
    pub only: Option<Vec<RepoPath>>,
    /// Whether the executable bit can be trusted, and whether there are symbolic links.
    pub(super) filesystem: (bool, bool),
}

impl Request {
    pub fn new(started: i64, previous: Option<ObjectId>, held: BTreeSet<RepoPath>) -> Self {
        Self {
            started,
            previous,
            held,
            ..Self::default()
        }
    }
}

pub struct Scanner(Cache);

impl Scanner {
    pub fn load(repo: &Repo) -> Self {
        let cache = Cache::empty(repo).reloaded();
        // The objects that it names last as long as their tree does.
        let root = cache.get(b"").and_then(|root| root.summary().tree);
        let sparse = cache
            .header
            .sparse
            .map(|tree| tree.0)
            .filter(|tree| *tree != repo.empty_tree());
        let usable = root.is_some()
            && root
                .into_iter()
                .chain(sparse)
                .all(|tree| repo.has_object(tree));
        Self(if usable { cache } else { Cache::empty(repo) })
    }

    /// Only once the scan's objects have been flushed. A failure costs time, not data.
    pub fn save(&mut self) {
        let _ = self.0.save();
    }

    /// Makes the next scan look at every file again.
    pub fn discard(repo: &Repo) -> Result<()> {
        Cache::empty(repo).discard()
    }

    pub fn scan(&mut self, repo: &ObjectBuffer, mut request: Request) -> Result<Snapshot> {
        request.filesystem = (
            repo.config_flag("core.fileMode", true)?,
            repo.config_flag("core.symlinks", true)?,
        );
        let (limits, mut tracked) = (Limits::configured(repo)?, Tracked::new(repo));
        let (old, mut header) = (
            &self.0.header,
            self.header_now(repo, &request, &limits, &tracked)?,
        );
        tracked.sparse = header.sparse.map(|tree| tree.0);
        let rule_files_changed = header.rule_files != old.rule_files;
        let invalidation = Invalidation {
            ignore: header.ignore_key != old.ignore_key
                || header.sparse != old.sparse
                || rule_files_changed,
            attributes: header.attributes_key != old.attributes_key || rule_files_changed,
        };
        let index_changed = header.index_signature != old.index_signature;
        let root = repo.workdir()?;
        let directory =
            Directory::open(root).with_context(|| format!("cannot read '{}'", root.display()))?;
        let dirty = self.find_dirty(repo, &directory, &request, index_changed, &mut header);
        let above_dirty = dirty
            .iter()
            .flat_map(RepoPath::ancestors_and_root)
            .map(RepoPath::new)
            .collect();
        let mut lister = Lister {
            repo,
            cache: &self.0,
            request: &request,
            limits: &limits,
            tracked,
            rules: Rules::on_disk(repo, &header.rule_files),
            root: directory,
            index_changed,
            dirty,
            above_dirty,
            git_dir: repo
                .common_dir
                .strip_prefix(root)
                .ok()
                .map(|inside| RepoPath::new(platform::to_bytes(inside))),
            listed: BTreeMap::new(),
            pending: Vec::new(),
        };
        lister.visit(&RepoPath::default(), invalidation)?;
        lister.keep_to_budget()?;
        let seed = self.0.get(b"").is_none() || (index_changed && lister.pending.len() > 500);
        lister.store_pending(seed && !(invalidation.attributes && self.0.get(b"").is_some()))?;
        let records = build_trees(repo, &self.0, std::mem::take(&mut lister.listed))?;
        drop(lister);
        records
            .into_iter()
            .for_each(|(path, record)| self.0.set(path, record));
        self.0.header = header;
        self.summarise(repo, &request.held)
    }

    fn header_now(
        &self,
        repo: &ObjectBuffer,
        request: &Request,
        limits: &Limits,
        tracked: &Tracked,
    ) -> Result<Header> {
        let choices = format!(
            "{} {limits:?} {:?} {:?}",
            rules::ignore_key(repo),
            request.held,
            request.include
        );
        let mut header = Header {
            ignore_key: xxhash_rust::xxh3::xxh3_64(choices.as_bytes()),
            attributes_key: rules::attributes_key(repo),
            index_signature: tracked.signature(),
            ..self.0.header.clone()
        };
        if (header.index_signature, header.ignore_key)
            != (self.0.header.index_signature, self.0.header.ignore_key)
        {
            header.rule_files = tracked.rule_files()?;
            let sparse = repo.config_flag("core.sparseCheckout", false)?;
            header.sparse = sparse
                .then(|| tracked.build_sparse_tree())
                .transpose()?
                .map(BlobId);
        }
        Ok(header)
    }

    fn find_dirty(
        &self,
        repo: &ObjectBuffer,
        root: &Directory,
        request: &Request,
        index_changed: bool,
        header: &mut Header,
    ) -> HashSet<RepoPath> {
        let by_index = self
            .0
            .records()
            .take_while(|_| index_changed)
            .filter(|(_, record)| record.summary().follows_index);
        let mut dirty: HashSet<RepoPath> = by_index.map(|(path, _)| RepoPath::new(path)).collect();
        let named: Option<Vec<RepoPath>> = match &request.only {
            Some(paths) => Some(
                paths
                    .iter()
                    .flat_map(|path| path.ancestors_and_root().chain([path.as_bytes()]))
                    .map(RepoPath::new)
                    .collect(),
            ),
            None => {
                let answer = watch::ask(repo, header.token, &self.0);
                header.token = answer.as_ref().map(|answer| answer.token);
                answer.and_then(|answer| answer.changed)
            }
        };
        let records: Vec<_> = self
            .0
            .records()
            .filter(|(_, record)| named.is_none() || record.summary().always_rescan)
            .collect();
        dirty.extend(named.into_iter().flatten());
        dirty.extend(sweep::changed(root, &records));
        dirty
    }

    fn summarise(&self, repo: &ObjectBuffer, held: &BTreeSet<RepoPath>) -> Result<Snapshot> {
        let (mut counts, mut omitted, mut nested) = (ModeCounts::new(), Vec::new(), Vec::new());
        for (directory, record) in self.0.records() {
            if let Some(detail) = directory_detail(directory, record) {
                counts.add(1, EntryKind::Tree, detail);
            }
            if let Some((files, detail)) = record.alike() {
                counts.add(files, EntryKind::Blob, detail);
                continue;
            }
            for item in record.items() {
                let path = || RepoPath::new(directory).join(&item.name);
                match &item.what {
                    EntryState::Stored(entry, detail) => counts.add(1, entry.kind, *detail),
                    EntryState::Omitted(reason) => {
                        omitted.push(Omission::new(path(), reason.to_string()))
                    }
                    EntryState::Nested(_) => nested.push(path()),
                    EntryState::Directory | EntryState::Ignored { .. } => {}
                }
            }
        }
        let mut details = Details {
            usual: counts.usual(),
            exceptions: BTreeMap::new(),
        };
        if !counts.is_uniform() {
            self.0
                .records()
                .for_each(|(directory, record)| note_exceptions(&mut details, directory, record));
        }
        omitted.sort();
        let in_use: HashSet<&[u8]> = omitted
            .iter()
            .filter(|one| one.reason == HELD)
            .flat_map(|one| one.path.lineage())
            .collect();
        let is_absent = |path: &RepoPath| {
            repo.on_disk(path)
                .is_ok_and(|path| path.symlink_metadata().is_err())
        };
        let held = held
            .iter()
            .filter(|path| in_use.contains(path.as_bytes()) || is_absent(path))
            .cloned()
            .collect();
        let tree = match self.0.get(b"").and_then(|root| root.summary().tree) {
            Some(tree) => tree,
            None => crate::git::tree::write::<&[u8]>(repo, &[])?,
        };
        Ok(Snapshot {
            files: Files {
                tree,
                details,
                omitted,
            },
            nested,
            held,
        })
    }

    /// The outermost paths that the last scan found ignored.
    pub(in crate::worktree) fn ignored(&self) -> Vec<RepoPath> {
        let ignored_in = |(directory, record): (&[u8], Record)| -> Vec<RepoPath> {
            let items = record
                .items()
                .filter(|item| matches!(item.what, EntryState::Ignored { .. }));
            items
                .map(|item| RepoPath::new(directory).join(&item.name))
                .collect()
        };
        self.0.records().flat_map(ignored_in).collect()
    }

    pub(in crate::worktree) fn rule_files(&self) -> &[(RepoPath, BlobId)] {
        &self.0.header.rule_files
    }
}

fn note_exceptions(details: &mut Details, directory: &[u8], record: Record) {
    if let Some(detail) =
        directory_detail(directory, record).filter(|own| *own != details.usual_for(EntryKind::Tree))
    {
        details.exceptions.insert(RepoPath::new(directory), detail);
    }
    if record
        .alike()
        .is_some_and(|(_, detail)| detail == details.usual_for(EntryKind::Blob))
    {
        return;
    }
    for item in record.items() {
        if let EntryState::Stored(entry, detail) = item.what
            && detail != details.usual_for(entry.kind)
        {
            details
                .exceptions
                .insert(RepoPath::new(directory).join(&item.name), detail);
        }
    }
}

fn directory_detail(path: &[u8], record: Record) -> Option<Detail> {
    let summary = record.summary();
    (summary.tree.is_some() && !path.is_empty()).then_some(Detail::raw(summary.permissions))
}

/// The new records, deepest first so that each directory's tree is known before its parent's is built.
fn build_trees(
    repo: &ObjectBuffer,
    cache: &Cache,
    mut listed: BTreeMap<RepoPath, Listed>,
) -> Result<BTreeMap<RepoPath, Vec<u8>>> {
    let mut records: BTreeMap<RepoPath, Vec<u8>> = BTreeMap::new();
    while let Some((path, Listed { mut summary, items })) = listed.pop_last() {
        let mut entries = Vec::with_capacity(items.len());
        for item in &items {
            let entry = match &item.what {
                EntryState::Stored(entry, _) => Some(*entry),
                EntryState::Nested(head) => Some(Entry {
                    kind: EntryKind::Commit,
                    id: *head,
                }),
                EntryState::Directory => {
                    let path = path.join(&item.name);
                    let record = records
                        .get(&path)
                        .map(|bytes| Record(bytes))
                        .or_else(|| cache.get(path.as_bytes()));
                    record
                        .and_then(|record| record.summary().tree)
                        .map(Entry::tree)
                }
                EntryState::Ignored { .. } | EntryState::Omitted(_) => None,
            };
            summary.follows_index |=
                item.forced || entry.is_none_or(|entry| entry.kind == EntryKind::Commit);
            summary.always_rescan |= match &item.what {
                EntryState::Omitted(_) => item.signature == UNKNOWN,
                _ => entry.is_some_and(|entry| entry.kind == EntryKind::Commit),
            };
            entries.extend(entry.map(|entry| (item.name.as_ref(), entry)));
        }
        let old = cache.get(path.as_bytes());
        summary.follows_index |= items.is_empty();
        summary.tree = (!entries.is_empty())
            .then(|| {
                crate::git::tree::write_unless_same(
                    repo,
                    &entries,
                    old.and_then(|old| old.summary().tree),
                )
            })
            .transpose()?;
        let remains = |name: &[u8]| {
            items
                .binary_search_by(|item| item.name.as_ref().cmp(name))
                .is_ok_and(|at| items[at].what == EntryState::Directory)
        };
        let mut gone: Vec<RepoPath> = subdirectories(&path, old)
            .filter(|child| !remains(child.name()))
            .collect();
        while let Some(directory) = gone.pop() {
            gone.extend(subdirectories(&directory, cache.get(directory.as_bytes())));
            records.insert(directory, Vec::new());
        }
        records.insert(path, Record::encode(&summary, &items));
    }
    Ok(records)
}

fn subdirectories(path: &RepoPath, record: Option<Record>) -> impl Iterator<Item = RepoPath> {
    let items = record.into_iter().flat_map(Record::items);
    items
        .filter(|item| item.what == EntryState::Directory)
        .map(|item| path.join(&item.name))
}
