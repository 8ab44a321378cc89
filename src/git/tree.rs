//! Reading, building and comparing trees.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::diff::blob::{Algorithm, Diff, InternedInput};
use gix::object::Kind;
pub use gix::object::tree::EntryKind;

use super::Repo;
use crate::model::{Changes, RepoPath, refuse};

/// A fetched tree may be built to exhaust the stack, or to expand into billions of paths.
pub const MAX_DEPTH: usize = 512;
const MAX_COMPARED: usize = 5_000_000;
const MAX_TREE_SIZE: u64 = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub kind: EntryKind,
    pub id: ObjectId,
}

impl Entry {
    pub fn tree(id: ObjectId) -> Self {
        Self {
            kind: EntryKind::Tree,
            id,
        }
    }

    pub fn blob(id: ObjectId) -> Self {
        Self {
            kind: EntryKind::Blob,
            id,
        }
    }

    pub fn is_tree(&self) -> bool {
        self.kind == EntryKind::Tree
    }

    /// A file or a symbolic link.
    pub fn has_blob(&self) -> bool {
        !matches!(self.kind, EntryKind::Tree | EntryKind::Commit)
    }
}

pub type Entries = BTreeMap<Vec<u8>, Entry>;

/// A path that is not a directory and differs between two trees.
#[derive(Clone, Debug)]
pub struct Change {
    pub path: RepoPath,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Change {
    /// The letter that `git diff --name-status` uses.
    pub fn status(&self) -> char {
        let class = |entry: Entry| {
            (
                entry.kind == EntryKind::Link,
                entry.kind == EntryKind::Commit,
            )
        };
        match (self.old, self.new) {
            (None, _) => 'A',
            (_, None) => 'D',
            (Some(old), Some(new)) if class(old) != class(new) => 'T',
            _ => 'M',
        }
    }
}

impl Repo {
    pub fn empty_tree(&self) -> ObjectId {
        ObjectId::empty_tree(self.hash())
    }

    pub fn commit_tree(&self, commit: ObjectId) -> Result<ObjectId> {
        let data = self.read(commit, Kind::Commit)?;
        Ok(gix::objs::CommitRefIter::from_bytes(&data, self.hash()).tree_id()?)
    }

    pub fn commit_parents(&self, commit: ObjectId) -> Result<Vec<ObjectId>> {
        let data = self.read(commit, Kind::Commit)?;
        Ok(gix::objs::CommitRefIter::from_bytes(&data, self.hash())
            .parent_ids()
            .collect())
    }

    pub fn read_tree(&self, id: ObjectId) -> Result<Entries> {
        if id == self.empty_tree() {
            return Ok(Entries::new());
        }
        let data = self.read_at_most(id, Kind::Tree, MAX_TREE_SIZE)?;
        let mut listed = Vec::new();
        for entry in gix::objs::TreeRefIter::from_bytes(&data, self.hash()) {
            let entry = entry.with_context(|| format!("tree {id} is damaged"))?;
            if entry.filename.is_empty() || entry.filename.contains(&b'/') {
                bail!(unsafe_tree(id, "a name that is empty or has a slash in it"));
            }
            listed.push((
                entry.filename.to_vec(),
                Entry {
                    kind: entry.mode.kind(),
                    id: entry.oid.to_owned(),
                },
            ));
        }
        let count = listed.len();
        let entries = Entries::from_iter(listed);
        if entries.len() != count {
            bail!(unsafe_tree(id, "the same name twice"));
        }
        Ok(entries)
    }

    pub fn stage_tree<N: AsRef<[u8]>>(
        &self,
        entries: impl IntoIterator<Item = (N, Entry)>,
    ) -> Result<ObjectId> {
        self.stage_tree_unless(None, entries)
    }

    /// `stored` is a tree on disk that this may turn out to be.
    pub fn stage_tree_unless<N: AsRef<[u8]>>(
        &self,
        stored: Option<ObjectId>,
        entries: impl IntoIterator<Item = (N, Entry)>,
    ) -> Result<ObjectId> {
        let mut entries = Vec::from_iter(entries);
        // Git sorts a directory as if its name ended in a slash.
        fn key<'a>(name: &'a [u8], entry: &Entry) -> impl Iterator<Item = &'a u8> {
            name.iter().chain(entry.is_tree().then_some(&b'/'))
        }
        entries.sort_by(|(a, left), (b, right)| key(a.as_ref(), left).cmp(key(b.as_ref(), right)));
        let mut data = Vec::with_capacity(entries.len() * 48);
        for (name, entry) in &entries {
            for part in [
                entry.kind.as_octal_str().as_bytes(),
                b" ",
                name.as_ref(),
                b"\0",
                entry.id.as_bytes(),
            ] {
                data.extend_from_slice(part);
            }
        }
        self.stage_unless(stored, Kind::Tree, data)
    }

    /// Quick for many paths in order, however wide their directories: the trees of the last path are kept.
    pub fn entry_at(&self, tree: ObjectId, path: &RepoPath) -> Result<Option<Entry>> {
        let (mut found, mut walked) = (Some(Entry::tree(tree)), self.walked.borrow_mut());
        for (depth, name) in path
            .as_bytes()
            .split_str("/")
            .filter(|name| !name.is_empty())
            .enumerate()
        {
            let Some(directory) = found.filter(Entry::is_tree) else {
                return Ok(None);
            };
            if walked.get(depth).is_none_or(|(id, _)| *id != directory.id) {
                walked.truncate(depth);
                walked.push((directory.id, self.read_tree(directory.id)?));
            }
            found = walked[depth].1.get(name).copied();
        }
        Ok(found)
    }

    /// `tree` with each path set or removed. Directories that end up empty go.
    pub fn edit_tree(
        &self,
        tree: ObjectId,
        edits: &[(RepoPath, Option<Entry>)],
    ) -> Result<ObjectId> {
        self.edit_below(
            tree,
            edits
                .iter()
                .map(|(path, entry)| (path.as_bytes(), *entry))
                .collect(),
        )
    }

    fn edit_below(&self, tree: ObjectId, edits: Vec<(&[u8], Option<Entry>)>) -> Result<ObjectId> {
        let mut entries = self.read_tree(tree)?;
        let mut deeper: BTreeMap<&[u8], Vec<_>> = BTreeMap::new();
        for (path, entry) in edits {
            match (path.split_once_str("/"), entry) {
                (Some((name, rest)), _) => deeper.entry(name).or_default().push((rest, entry)),
                (None, Some(entry)) => drop(entries.insert(path.to_vec(), entry)),
                (None, None) => drop(entries.remove(path)),
            }
        }
        for (name, edits) in deeper {
            let before = entries.get(name).copied().filter(Entry::is_tree);
            let after =
                self.edit_below(before.map_or(self.empty_tree(), |entry| entry.id), edits)?;
            if after != self.empty_tree() {
                entries.insert(name.to_vec(), Entry::tree(after));
            } else if before.is_some() {
                entries.remove(name);
            }
        }
        self.stage_tree(entries)
    }

    pub fn diff_trees(&self, old: ObjectId, new: ObjectId) -> Result<Vec<Change>> {
        let (mut changes, mut compared) = (Vec::new(), 0);
        let mut pending = vec![(RepoPath::default(), old, new, 0)];
        while let Some((directory, old, new, depth)) = pending.pop() {
            if old == new {
                continue;
            }
            if depth > MAX_DEPTH || compared > MAX_COMPARED {
                bail!(unsafe_tree(
                    new,
                    "more paths or deeper directories than can be real"
                ));
            }
            let (before, mut after) = (self.read_tree(old)?, self.read_tree(new)?);
            let mut pairs: Vec<_> = before
                .into_iter()
                .map(|(name, old)| (Some(old), after.remove(&name), name))
                .collect();
            pairs.extend(after.into_iter().map(|(name, new)| (None, Some(new), name)));
            for (old, new, name) in pairs.into_iter().filter(|(old, new, _)| old != new) {
                compared += 1;
                let path = directory.join(&name);
                let subtree = |entry: Option<Entry>| {
                    entry
                        .filter(Entry::is_tree)
                        .map_or(self.empty_tree(), |tree| tree.id)
                };
                pending.push((path.clone(), subtree(old), subtree(new), depth + 1));
                let [old, new] = [old, new].map(|entry| entry.filter(|entry| !entry.is_tree()));
                if old != new {
                    changes.push(Change { path, old, new });
                }
            }
        }
        changes.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }

    /// Counts files always, and lines if that is quick.
    pub fn measure(&self, changes: &[Change]) -> Changes {
        const MAX_FILES: usize = 200;
        let mut budget: u64 = 2 << 20;
        let mut content = |entry: Option<Entry>| match entry.filter(Entry::has_blob) {
            None => Some(Vec::new()),
            Some(entry) => {
                budget = budget.checked_sub(self.header(entry.id).ok()?.1)?;
                self.read(entry.id, Kind::Blob).ok()
            }
        };
        let mut lines = (changes.len() <= MAX_FILES).then_some((0, 0));
        for change in changes {
            lines = lines.and_then(|(insertions, deletions)| {
                let (old, new) = (content(change.old)?, content(change.new)?);
                if is_binary(&old) || is_binary(&new) {
                    return Some((insertions, deletions));
                }
                let diff = diff_lines(&old, &new);
                Some((
                    insertions + u64::from(diff.count_additions()),
                    deletions + u64::from(diff.count_removals()),
                ))
            });
        }
        Changes {
            files: changes.len() as u64,
            insertions: lines.map(|sum| sum.0),
            deletions: lines.map(|sum| sum.1),
        }
    }
}

/// Git's own test: a NUL near the start.
pub fn is_binary(content: &[u8]) -> bool {
    content[..content.len().min(8000)].contains(&0)
}

pub fn diff_lines(old: &[u8], new: &[u8]) -> Diff {
    gix::diff::blob::diff_with_slider_heuristics(Algorithm::Myers, &InternedInput::new(old, new))
}

fn unsafe_tree(id: ObjectId, what: &str) -> anyhow::Error {
    refuse(format!("tree {id} is not safe to use: it has {what}"))
        .hint("git-checkpoint never writes such a tree; do not trust where it came from")
        .into()
}
