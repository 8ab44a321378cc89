//! Which checkpoints of nested repositories a repository's own checkpoints name.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::ObjectId;

use crate::git::Repo;
use crate::git::refs::{self, RefValue};
use crate::model::note::Link;
use crate::model::{Checkpoint, History, Name, RepoPath, Uid};
use crate::platform::disk;
use crate::store::{self, Address, Notes};
use crate::timeline::retention;

/// The links of `checkpoints`, which are of one session, as far as their notes can be read.
pub fn of<'a>(repo: &Repo, checkpoints: impl IntoIterator<Item = &'a Checkpoint>) -> Vec<Link> {
    let mut checkpoints = checkpoints.into_iter().peekable();
    let Some(first) = checkpoints.peek() else {
        return Vec::new();
    };
    let Ok(notes) = Notes::open(repo, &Address::of(first)) else {
        return Vec::new();
    };
    let mut links = Vec::new();
    let mut seen = HashSet::new();
    for checkpoint in checkpoints {
        for link in notes.read(checkpoint).unwrap_or_default().nested {
            if seen.insert((link.path.clone(), link.id)) {
                links.push(link);
            }
        }
    }
    links
}

/// A session of a nested repository.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct NestedSession {
    pub path: RepoPath,
    pub name: Name,
}

/// The sessions that `links` lead to.
pub fn sessions(links: &[Link]) -> BTreeSet<NestedSession> {
    let session_of = |link: &Link| NestedSession {
        path: link.path.clone(),
        name: link.session.clone(),
    };
    links.iter().map(session_of).collect()
}

/// The repository at `path`, unless it has gone.
pub fn open(outer: &Repo, path: &RepoPath) -> Option<Repo> {
    let inner = outer.open_nested(path).ok()?;
    // The path may be from a fetched note, and lead out of the working tree.
    let root = inner.workdir().ok()?;
    if root == outer.root() || !root.starts_with(outer.root()) {
        return None;
    }
    Some(inner)
}

/// Whether what has been read may be kept for the next time.
#[derive(Clone, Copy, PartialEq)]
pub enum Cache {
    Update,
    Leave,
}

/// What the repositories around a nested one name. Each is read once.
pub struct Outer {
    cache: Cache,
    /// By the directory that holds the nested repository.
    named: HashMap<PathBuf, HashSet<Uid>>,
}

impl Outer {
    pub fn new(cache: Cache) -> Self {
        Self {
            cache,
            named: HashMap::new(),
        }
    }

    /// The ids of those checkpoints of `session`, which is in `inner`, that an outer repository names.
    pub fn named_among(&mut self, inner: &Repo, session: &[Checkpoint]) -> Result<HashSet<Uid>> {
        let mut roots = BTreeSet::from_iter(inner.workdir().ok().map(PathBuf::from));
        // Any worktree may be the nested one, but then the session was made for the outer repository alone.
        if session.iter().all(retention::may_be_for_outer) {
            let linked = inner.gix.worktrees().unwrap_or_default();
            roots.extend(linked.iter().filter_map(|worktree| worktree.base().ok()));
        }
        let mut ids = HashSet::new();
        for around in roots.iter().filter_map(|root| root.parent()) {
            let named = match self.named.entry(around.to_owned()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(named_at(around, inner, self.cache)?),
            };
            let all = session.iter().map(|checkpoint| checkpoint.uid);
            ids.extend(all.filter(|id| named.contains(id)));
        }
        Ok(ids)
    }
}

/// What the repository that holds `directory` names, if there is one.
fn named_at(directory: &Path, inner: &Repo, cache: Cache) -> Result<HashSet<Uid>> {
    let Ok(outer) = Repo::open(directory, inner.observer.clone()) else {
        return Ok(HashSet::new());
    };
    let root = outer.root().display();
    named(&outer, cache)
        .with_context(|| format!("cannot tell what the checkpoints of '{root}' need"))
}

/// The ids that each session names, by its newest commit.
type NamedBySession = BTreeMap<String, BTreeSet<Uid>>;

/// The ids that the checkpoints of `repo` name, fetched ones too. Any session may name any nested one, as a fork does
/// that of its source, so all are read, and what they name is cached.
///
/// A damaged local session is an error, since what it names is unknown.
pub fn named(repo: &Repo, cache: Cache) -> Result<HashSet<Uid>> {
    let path = repo.paths().nested_links();
    let json = std::fs::read(&path).unwrap_or_default();
    let cached: NamedBySession = serde_json::from_slice(&json).unwrap_or_default();
    let mut named = NamedBySession::new();
    for prefix in [store::SESSIONS, store::TRACKING] {
        for (ref_name, value) in refs::below(repo, prefix)? {
            let Some(address) = Address::of_ref(&ref_name) else {
                continue;
            };
            let read = match value {
                RefValue::At(tip) => add_session(repo, &address, tip, &cached, &mut named),
                RefValue::Absent | RefValue::Broken => Err(refs::broken(&ref_name)),
            };
            if address.remote.is_none() {
                read?;
            }
        }
    }
    if cache == Cache::Update && named != cached {
        let json = serde_json::to_vec(&named)?;
        disk::replace_cache(&path, &json);
    }
    Ok(named.into_values().flatten().collect())
}

fn add_session(
    repo: &Repo,
    address: &Address,
    tip: ObjectId,
    cached: &NamedBySession,
    named: &mut NamedBySession,
) -> Result<()> {
    let key = tip.to_string();
    if let Some(ids) = cached.get(&key) {
        named.insert(key, ids.clone());
        return Ok(());
    }
    let Some(tip) = address.load(repo, tip)? else {
        return Ok(());
    };
    let notes = Notes::open(repo, address)?;
    let mut ids = BTreeSet::new();
    for checkpoint in repo.walk(&tip) {
        let checkpoint = checkpoint?;
        if let Some(earlier) = cached.get(&checkpoint.commit.to_string()) {
            ids.extend(earlier);
            break;
        }
        let note = notes.try_read(&checkpoint)?.unwrap_or_default();
        ids.extend(note.nested.iter().map(|link| link.id));
    }
    named.insert(key, ids);
    Ok(())
}
