//! Reading and building trees.

mod budget;

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::object::Kind;
use gix::objs::{TreeRef, TreeRefIter, WriteTo};

pub use self::budget::PathBudget;
use super::buffer::ObjectBuffer;
pub use super::entry::{Entry, EntryKind};
use super::objects::Objects;
use super::read_cache::ParsedTree;
use crate::model::{Error, ErrorKind, RepoPath};

/// A fetched tree may be built to exhaust the stack.
pub const MAX_DEPTH: usize = 512;
/// An entry takes about this much of a tree object, at the least.
const MIN_ENTRY_SIZE: usize = 32;

/// A tree's entries by name.
pub type Entries = BTreeMap<Vec<u8>, Entry>;

/// Sets `path` to `entry`, or removes it if there is no `entry`.
#[derive(Clone, Debug)]
pub struct TreeEdit {
    pub path: RepoPath,
    pub entry: Option<Entry>,
}

pub fn read(objects: &dyn Objects, id: ObjectId) -> Result<Entries> {
    let repo = objects.repo();
    if id == repo.empty_tree() {
        return Ok(Entries::new());
    }
    if let Ok(header) = objects.header(id) {
        let size = usize::try_from(header.size).unwrap_or(usize::MAX);
        PathBudget::new(repo).spend(size / MIN_ENTRY_SIZE, size)?;
    }
    let data = objects.read(id, Kind::Tree)?;
    let mut listed = Vec::new();
    for parsed in TreeRefIter::from_bytes(&data, repo.hash()) {
        let parsed = parsed.map_err(|error| {
            Error::new(ErrorKind::Damaged, format!("tree {id} is damaged: {error}"))
        })?;
        if parsed.filename.is_empty() || parsed.filename.contains(&b'/') {
            bail!(unsafe_tree(id, "a name that is empty or has a slash in it"));
        }
        let entry = Entry {
            kind: parsed.mode.kind(),
            id: parsed.oid.to_owned(),
        };
        listed.push((parsed.filename.to_vec(), entry));
    }
    let count = listed.len();
    let entries = Entries::from_iter(listed);
    if entries.len() != count {
        bail!(unsafe_tree(id, "the same name twice"));
    }
    Ok(entries)
}

/// The entry at `path`. It is quick for many paths in order, because the trees of the last path are kept.
pub fn entry_at(objects: &dyn Objects, root: ObjectId, path: &RepoPath) -> Result<Option<Entry>> {
    let mut parsed = objects.repo().read_cache.last_lookup.borrow_mut();
    let mut found = Some(Entry::tree(root));
    let mut budget = PathBudget::new(objects.repo());
    let names = path.as_bytes().split_str("/");
    for (depth, name) in names.filter(|name| !name.is_empty()).enumerate() {
        let Some(directory) = found.filter(Entry::is_tree) else {
            return Ok(None);
        };
        if parsed.get(depth).is_none_or(|tree| tree.id != directory.id) {
            parsed.truncate(depth);
            let entries = read(objects, directory.id)?;
            budget.spend(entries.len(), entries.keys().map(Vec::len).sum())?;
            parsed.push(ParsedTree {
                id: directory.id,
                entries,
            });
        }
        found = parsed[depth].entries.get(name).copied();
    }
    Ok(found)
}

/// Adds the tree of these names and entries, which may be in any order.
pub fn write<N: AsRef<[u8]>>(objects: &ObjectBuffer, entries: &[(N, Entry)]) -> Result<ObjectId> {
    write_unless_same(objects, entries, None)
}

/// As `write`, but nothing is added if the tree turns out to be `stored`, which is known to be on disk.
pub fn write_unless_same<N: AsRef<[u8]>>(
    objects: &ObjectBuffer,
    entries: &[(N, Entry)],
    stored: Option<ObjectId>,
) -> Result<ObjectId> {
    let data = encode(entries)?;
    let id = objects.hash_of(Kind::Tree, &data)?;
    if stored != Some(id) {
        objects.add_hashed(id, Kind::Tree, data)?;
    }
    Ok(id)
}

/// The tree object of these names and entries, which may be in any order.
pub fn encode<N: AsRef<[u8]>>(entries: &[(N, Entry)]) -> Result<Vec<u8>> {
    let mut tree = TreeRef::empty();
    for (name, entry) in entries {
        tree.entries.push(gix::objs::tree::EntryRef {
            mode: entry.kind.into(),
            filename: name.as_ref().as_bstr(),
            oid: &entry.id,
        });
    }
    tree.entries.sort();
    let mut data = Vec::with_capacity(entries.len() * 48);
    tree.write_to(&mut data)?;
    Ok(data)
}

/// Adds the tree that is `root` with the edits made. Directories that end up empty are removed.
pub fn edit(objects: &ObjectBuffer, root: ObjectId, edits: &[TreeEdit]) -> Result<ObjectId> {
    let edits = edits.iter().map(|edit| RelativeEdit {
        path: edit.path.as_bytes(),
        entry: edit.entry,
    });
    edit_below(objects, root, edits.collect())
}

/// An edit whose path starts at the tree that is being edited.
struct RelativeEdit<'a> {
    path: &'a [u8],
    entry: Option<Entry>,
}

fn edit_below(
    objects: &ObjectBuffer,
    tree: ObjectId,
    edits: Vec<RelativeEdit>,
) -> Result<ObjectId> {
    let mut entries = read(objects, tree)?;
    let mut by_directory: BTreeMap<&[u8], Vec<RelativeEdit>> = BTreeMap::new();
    for edit in edits {
        if let Some((directory, path)) = edit.path.split_once_str("/") {
            let deeper = RelativeEdit { path, ..edit };
            by_directory.entry(directory).or_default().push(deeper);
        } else if let Some(entry) = edit.entry {
            entries.insert(edit.path.to_vec(), entry);
        } else {
            entries.remove(edit.path);
        }
    }

    let empty = objects.repo().empty_tree();
    for (name, edits) in by_directory {
        let before = entries.get(name).copied().filter(Entry::is_tree);
        let after = edit_below(objects, before.map_or(empty, |entry| entry.id), edits)?;
        if after != empty {
            entries.insert(name.to_vec(), Entry::tree(after));
        } else if before.is_some() {
            entries.remove(name);
        }
    }
    write(objects, &Vec::from_iter(entries))
}

pub(super) fn unsafe_tree(id: ObjectId, flaw: &str) -> Error {
    let message = format!("tree {id} is not safe to use: it has {flaw}");
    Error::new(ErrorKind::Damaged, message)
        .hint("git-checkpoint never writes such a tree; do not trust where it came from")
}
