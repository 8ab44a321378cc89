//! Making sure of a tree that was built from objects which no ref may lead to any more.

use anyhow::Result;
use gix::ObjectId;

use crate::git::tree::{self, Entries, Entry};
use crate::git::{ObjectBuffer, Objects};

/// A tree, and the trees that refs have at the same path.
struct Directory {
    id: ObjectId,
    reachable: Vec<ObjectId>,
}

/// Whether every object of the tree `root` is there. Those that are get protected from a `git gc` under way.
///
/// Refs lead to the trees `reachable`, so what `root` has in common with them is passed over.
pub fn whole_tree(objects: &ObjectBuffer, root: ObjectId, reachable: &[ObjectId]) -> Result<bool> {
    let mut pending = vec![Directory {
        id: root,
        reachable: reachable.to_vec(),
    }];
    while let Some(Directory { id, reachable }) = pending.pop() {
        if id == objects.repo().empty_tree() || reachable.contains(&id) {
            continue;
        }
        if !objects.freshen(id)? {
            return Ok(false);
        }
        let others = readable_trees(objects, &reachable);
        for (name, entry) in tree::read(objects, id)? {
            let mut counterparts = others.iter().filter_map(|other| other.get(&name).copied());
            if entry.is_tree() {
                let trees = counterparts.filter(Entry::is_tree);
                pending.push(Directory {
                    id: entry.id,
                    reachable: trees.map(|tree| tree.id).collect(),
                });
                continue;
            }
            let is_reachable = counterparts.any(|other| other.id == entry.id);
            let is_needed = entry.has_blob() && objects.keeps_blobs();
            if is_needed && !is_reachable && !objects.freshen(entry.id)? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// A tree that a partial clone lacks is not fetched.
fn readable_trees(objects: &ObjectBuffer, ids: &[ObjectId]) -> Vec<Entries> {
    ids.iter()
        .filter(|id| objects.contains(**id))
        .filter_map(|id| tree::read(objects, *id).ok())
        .collect()
}
