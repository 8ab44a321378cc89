//! Reading git's state as it is now. If nothing has changed, that takes a few calls of `stat`.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::cache::{Cache, IgnoredPart, IndexPart, LooseTags, Parts, PreciousFile, Stamped};
use super::precious::{self, Key, Version};
use super::section::{self, Bucket};
use super::state::{HeadRef, Refs, State};
use super::values::{Ignored, Target, Upstream};
use crate::git::refs::{self, RefValue, Stamp};
use crate::git::{ObjectBuffer, Objects, Repo, commit, head, index, staged, stash, worktrees};
use crate::model::{BlobId, Head, RepoPath, Uid};
use crate::platform::{self, Stat};
use crate::settings;

/// Any more are ignored files like the rest.
const MAX_PRECIOUS_FILES: usize = 1000;
/// Any more would make the cache slow to read.
const MAX_LOOSE_TAGS: usize = 200;
const TAGS: &str = "refs/tags/";

/// What the scan of the working tree has just found out.
pub struct Surroundings<'a> {
    pub head: &'a Head,
    /// By the filesystem's clock. Only what changed before it may be cached.
    pub started: i64,
    /// Changes when `ignored_paths` does.
    pub ignored_digest: u64,
    pub ignored_paths: &'a dyn Fn() -> Vec<RepoPath>,
    /// The agents' settings files, which are precious unless the user has set other patterns.
    pub settings_paths: &'a [&'static str],
}

#[derive(Clone)]
pub struct Snapshot {
    /// It may be pushed, since it says nothing of the state.
    pub id: Uid,
    pub state: State,
    pub(super) buckets: Vec<Bucket>,
    pub(super) key: Key,
}

impl Snapshot {
    pub fn take(objects: &ObjectBuffer, cache: &mut Cache, around: &Surroundings) -> Result<Self> {
        let repo = objects.repo();
        let key = match Key::read(repo) {
            Some(key) => key,
            None if objects.is_durable() => Key::create(repo)?,
            None => Key::default(),
        };
        // A preview may show what the cache's objects hold, and git may have deleted them since.
        if !objects.is_durable() {
            cache.clear();
        }
        let mut reader = Reader {
            objects,
            repo,
            around,
            parts: &mut cache.parts,
            has_read_git: false,
        };
        reader.read_refs()?;
        reader.read_index()?;
        if reader.has_read_git {
            let operation = head::operation_in_progress(repo);
            reader.parts.operation = operation.map(|operation| operation.to_string());
        }
        reader.read_ignored()?;
        reader.read_precious(&key)?;
        Self::of_parts(repo, &cache.parts, around.head, key)
    }

    fn of_parts(repo: &Repo, parts: &Parts, head: &Head, key: Key) -> Result<Self> {
        let lists = |buckets: &[Bucket]| buckets.iter().map(|bucket| bucket.list).collect();
        let refs = [&parts.branches.content[..], &parts.tags.content].concat();
        let precious = parts.precious.iter();
        let state = State {
            worktree: worktrees::name(repo),
            head: HeadRef::of(head).context("HEAD names neither a branch nor a commit")?,
            commit: head.commit.map(BlobId),
            operation: parts.operation.clone(),
            refs: lists(&refs),
            staged: lists(&parts.index.buckets),
            stash: parts.stash.content.clone(),
            precious: precious
                .map(|(path, file)| (path.clone(), file.version))
                .collect(),
            ignored: lists(&parts.ignored.buckets),
        };
        Ok(Self {
            id: key.digest(&serde_json::to_vec(&state)?),
            state,
            buckets: [&refs[..], &parts.index.buckets, &parts.ignored.buckets].concat(),
            key,
        })
    }

    /// Makes sure that its objects outlast a `git gc`, apart from those that `kept` has too. False if one has gone.
    pub fn freshen(&self, objects: &ObjectBuffer, kept: Option<&State>) -> Result<bool> {
        for bucket in &self.buckets {
            if kept.is_some_and(|state| state.has_list(bucket.list)) {
                continue;
            }
            for id in bucket.kept.all() {
                if !objects.freshen(id)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

/// Brings each part of the cache up to date.
struct Reader<'a> {
    objects: &'a ObjectBuffer,
    repo: &'a Repo,
    around: &'a Surroundings<'a>,
    parts: &'a mut Parts,
    /// Whether any ref, or the index, had to be read.
    has_read_git: bool,
}

impl Reader<'_> {
    fn read_refs(&mut self) -> Result<()> {
        if self.is_stale(&self.parts.branches) {
            let stamp = self.stamp(&["packed-refs", "refs/heads", "config"]);
            let mut branches = self.list("refs/heads/")?;
            add_upstreams(self.repo, &mut branches);
            let content = section::store(self.objects, branches, &self.parts.branches.content)?;
            self.parts.branches = Stamped { stamp, content };
        }
        if self.is_stale(&self.parts.tags) {
            let stamp = self.stamp(&["packed-refs", "refs/tags"]);
            let content = self.read_tags()?;
            self.parts.tags = Stamped { stamp, content };
        }
        if self.is_stale(&self.parts.stash) {
            let stamp = self.stamp(&["logs/refs/stash"]);
            let content = stash::list(self.repo);
            self.parts.stash = Stamped { stamp, content };
        }
        Ok(())
    }

    fn read_tags(&mut self) -> Result<Vec<Bucket>> {
        let earlier = self.parts.loose_tags.take();
        let loose = self.loose_tags()?;
        let mut buckets = None;
        if let Some((earlier, loose)) = earlier.as_ref().zip(loose.as_ref())
            && earlier.packed_signature == loose.packed_signature
        {
            // It fails if git has deleted a bucket that no state has kept.
            buckets = self.edit_tags(earlier, loose).unwrap_or_default();
        }
        let buckets = match buckets {
            Some(buckets) => buckets,
            None => section::store(self.objects, self.list(TAGS)?, &self.parts.tags.content)?,
        };
        // A tag that has changed meanwhile may be in the buckets with either value.
        if self.loose_tags()? == loose {
            self.parts.loose_tags = loose;
        }
        Ok(buckets)
    }

    /// `None` if there are many, or if it would not help to know them.
    fn loose_tags(&self) -> Result<Option<LooseTags>> {
        let packed = platform::lstat(&self.repo.common_dir.join("packed-refs")).ok();
        let Some(packed_signature) = packed.and_then(|stat| self.trusted_signature(stat)) else {
            return Ok(None);
        };
        let Some(loose) = refs::loose_below(self.repo, TAGS, MAX_LOOSE_TAGS)? else {
            return Ok(None);
        };
        let mut tags = BTreeMap::new();
        for (name, value) in loose {
            let RefValue::At(id) = value else {
                return Ok(None);
            };
            tags.insert(name, BlobId(id));
        }
        Ok(Some(LooseTags {
            packed_signature,
            tags,
        }))
    }

    fn edit_tags(&self, earlier: &LooseTags, loose: &LooseTags) -> Result<Option<Vec<Bucket>>> {
        let mut edits = BTreeMap::new();
        for name in earlier.tags.keys().chain(loose.tags.keys()) {
            if earlier.tags.get(name) != loose.tags.get(name) {
                let id = refs::read(self.repo, name)?;
                edits.insert(name.clone(), id.map(|id| Target::new(BlobId(id))));
            }
        }
        section::edit(self.objects, &self.parts.tags.content, edits)
    }

    fn is_stale<T>(&self, part: &Stamped<T>) -> bool {
        part.stamp
            .as_ref()
            .is_none_or(|stamp| !stamp.is_current(self.repo))
    }

    /// `None` if the user has said that directories' times cannot be trusted.
    fn stamp(&mut self, paths: &[&str]) -> Option<Stamp> {
        self.has_read_git = true;
        if matches!(
            self.repo.config().flag("core.untrackedCache", true),
            Ok(false)
        ) {
            return None;
        }
        Stamp::take(self.repo, paths, self.around.started)
    }

    fn list(&self, prefix: &str) -> Result<Refs> {
        let mut found = Refs::new();
        for (name, value) in refs::below(self.repo, prefix)? {
            if let RefValue::At(id) = value {
                found.insert(name, Target::new(BlobId(id)));
            }
        }
        Ok(found)
    }

    fn read_index(&mut self) -> Result<()> {
        let stat = platform::lstat(&index::path(self.repo)).ok();
        let commit = self.around.head.commit.map(BlobId);
        let cached = &self.parts.index;
        if cached.signature == Some(stat.map_or(0, |stat| stat.signature()))
            && cached.commit == commit
        {
            return Ok(());
        }
        self.has_read_git = true;
        let tree = commit::tree_or_empty(self.repo, self.around.head.commit);
        let differences = staged::differences(self.repo, tree)?;
        self.parts.index = IndexPart {
            signature: stat.map_or(Some(0), |stat| self.trusted_signature(stat)),
            commit,
            buckets: section::store(self.objects, differences, &cached.buckets)?,
        };
        Ok(())
    }

    fn read_ignored(&mut self) -> Result<()> {
        let patterns = match settings::PRECIOUS.get(self.repo)? {
            Some(patterns) => patterns,
            None => default_patterns(self.around.settings_paths),
        };
        let digest = self.around.ignored_digest ^ xxh3_64(patterns.join("\0").as_bytes());
        if self.parts.ignored.digest == Some(digest) {
            return Ok(());
        }
        let paths: BTreeMap<RepoPath, Ignored> = (self.around.ignored_paths)()
            .into_iter()
            .map(|path| (path, Ignored))
            .collect();
        let matching = paths
            .keys()
            .filter(|path| precious::matches(&patterns, path));
        self.parts.ignored = IgnoredPart {
            digest: Some(digest),
            candidates: matching.take(MAX_PRECIOUS_FILES).cloned().collect(),
            buckets: section::store(self.objects, paths, &self.parts.ignored.buckets)?,
        };
        Ok(())
    }

    fn read_precious(&mut self, key: &Key) -> Result<()> {
        if self.parts.key != key.digest(b"") {
            self.parts.key = key.digest(b"");
            self.parts.precious.clear();
        }
        let max_size = settings::MAX_FILE_SIZE.get(self.repo)?;
        let mut files = BTreeMap::new();
        for path in &self.parts.ignored.candidates {
            let Ok(stat) = platform::lstat(&self.repo.on_disk(path)?) else {
                continue;
            };
            if let Some(cached) = self.parts.precious.get(path)
                && cached.signature == Some(stat.signature())
            {
                files.insert(path.clone(), *cached);
            } else if let Some(content) = precious::read(self.repo, path, max_size) {
                let version = Version {
                    digest: key.digest(&content),
                    permissions: stat.permissions,
                };
                let signature = self.trusted_signature(stat);
                files.insert(path.clone(), PreciousFile { signature, version });
            }
        }
        self.parts.precious = files;
        Ok(())
    }

    /// A file that changed in this tick of the clock could change again unseen.
    fn trusted_signature(&self, stat: Stat) -> Option<u64> {
        if stat.changed >= self.around.started {
            return None;
        }
        Some(stat.signature())
    }
}

fn default_patterns(settings_paths: &[&str]) -> Vec<String> {
    let mut patterns = Vec::from(settings::DEFAULT_PRECIOUS.map(str::to_owned));
    patterns.extend(settings_paths.iter().map(|path| format!("/{path}")));
    patterns
}

fn add_upstreams(repo: &Repo, branches: &mut Refs) {
    let config = repo.config();
    for branch in config.branches() {
        if let Some(target) = branches.get_mut(&format!("refs/heads/{branch}"))
            && let Some(remote) = config.text(&format!("branch.{branch}.remote"))
            && let Some(merge) = config.text(&format!("branch.{branch}.merge"))
        {
            target.upstream = Some(Upstream { remote, merge });
        }
    }
}
