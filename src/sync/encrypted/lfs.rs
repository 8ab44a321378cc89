//! The content of LFS files, inside a bundle. The host's LFS server would get it as plain text.

use std::collections::BTreeMap;

use anyhow::Result;
use gix::ObjectId;
use gix::object::Kind;
use gix::objs::TreeRefIter;

use crate::git::lfs::{Pointer, Store};
use crate::git::quarantine::Quarantine;
use crate::git::tree::{self, Entry};
use crate::git::{Repo, rev_list};
use crate::model::text::listing;

/// In a bundle, this ref names a tree that has each file's content under its LFS object id.
pub const CONTENT_REF: &str = "refs/checkpoint-lfs/content";
const MAX_TREE_SIZE: u64 = 64 << 20;

/// Adds the tree of the content of the pointers that `tip` reaches and `known` do not. `None` if there is none.
pub fn gather(
    repo: &Repo,
    quarantine: &Quarantine,
    tip: ObjectId,
    known: &[ObjectId],
) -> Result<Option<ObjectId>> {
    let store = Store::of(repo);
    if !store.exists() {
        return Ok(None);
    }
    let mut entries = BTreeMap::new();
    let mut missing = Vec::new();
    for object in rev_list::objects_beyond(repo, &[tip], known)? {
        let Some(pointer) = Pointer::in_blob(repo, object.id) else {
            continue;
        };
        let Some(file) = store.intact_file(&pointer) else {
            missing.push(object.path);
            continue;
        };
        entries.insert(pointer.oid, Entry::blob(quarantine.add_file(&file)?));
    }
    if !missing.is_empty() {
        repo.observer.notice(&format!(
            "the content of these LFS files is not on this machine, so only their pointers go: {}",
            listing(missing, 10)
        ));
    }
    if entries.is_empty() {
        return Ok(None);
    }
    let data = tree::encode(&Vec::from_iter(entries))?;
    Ok(Some(quarantine.add(Kind::Tree, data)?))
}

/// Gives git-lfs the content in `trees`, which `gather` has made. What does not match its id is left out.
pub fn store(repo: &Repo, quarantine: &Quarantine, trees: &[ObjectId]) -> Result<()> {
    let mut store = Store::of(repo);
    for &id in trees {
        let data = quarantine.read_at_most(id, Kind::Tree, MAX_TREE_SIZE)?;
        for entry in TreeRefIter::from_bytes(&data, repo.hash()) {
            let entry = entry?;
            let file = quarantine.blob_as_file(entry.oid.to_owned())?;
            let size = file.as_file().metadata()?.len();
            if let Some(pointer) = Pointer::of_content(&entry.filename.to_string(), size)
                && store.keep_copy(&pointer, Some(file.path()))?
            {
                store.put_back(&pointer)?;
            }
        }
    }
    store.flush()
}
