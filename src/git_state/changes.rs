//! The differences between two states. Only the buckets that differ are read.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::precious::Version;
use super::section;
use super::state::{Index, Refs, State};
use super::values::Target;
use crate::git::staged::Stage;
use crate::git::stash::Stash;
use crate::git::{Objects, diff};
use crate::model::{BlobId, RepoPath};

#[derive(Clone, Serialize, Deserialize)]
pub struct Change<T> {
    pub from: T,
    pub to: T,
}

pub type RefChanges = BTreeMap<String, Change<Option<Target>>>;
pub type IndexChanges = BTreeMap<RepoPath, Change<Vec<Stage>>>;

pub fn id_of(target: Option<&Target>) -> Option<BlobId> {
    target.map(|target| target.id)
}

pub fn refs(objects: &dyn Objects, from: &State, to: &State) -> Result<RefChanges> {
    let old: Refs = section::load(objects, &from.refs, &to.refs)?;
    let new: Refs = section::load(objects, &to.refs, &from.refs)?;
    let mut changes = RefChanges::new();
    for name in old.keys().chain(new.keys()) {
        if id_of(old.get(name)) != id_of(new.get(name)) {
            let change = Change {
                from: old.get(name).cloned(),
                to: new.get(name).cloned(),
            };
            changes.insert(name.clone(), change);
        }
    }
    Ok(changes)
}

pub fn index(objects: &dyn Objects, from: &State, to: &State) -> Result<IndexChanges> {
    let load = |state: &State, other: &State| -> Result<Index> {
        // Against another commit, the same bucket stands for other entries.
        let shared: &[BlobId] = if from.commit == to.commit {
            &other.staged
        } else {
            &[]
        };
        let differences = section::load(objects, &state.staged, shared)?;
        Ok(Index::new(objects, state.commit, differences))
    };
    let old = load(from, to)?;
    let new = load(to, from)?;

    let mut paths = BTreeSet::new();
    paths.extend(old.differences.keys().cloned());
    paths.extend(new.differences.keys().cloned());
    for committed in diff::trees(objects, old.tree, new.tree)? {
        paths.insert(committed.path);
    }
    let mut before = Vec::new();
    for path in &paths {
        before.push(old.at(objects, path)?);
    }
    let mut changes = IndexChanges::new();
    for (path, from) in paths.into_iter().zip(before) {
        let to = new.at(objects, &path)?;
        if from != to {
            changes.insert(path, Change { from, to });
        }
    }
    Ok(changes)
}

/// The stashes of `list` that `other` lacks.
pub fn stashes_only_in<'a>(list: &'a [Stash], other: &[Stash]) -> Vec<&'a Stash> {
    list.iter().filter(|stash| !stash.is_in(other)).collect()
}

pub fn precious(from: &State, to: &State) -> BTreeMap<RepoPath, Change<Option<Version>>> {
    let mut changes = BTreeMap::new();
    for path in from.precious.keys().chain(to.precious.keys()) {
        let change = Change {
            from: from.precious.get(path).copied(),
            to: to.precious.get(path).copied(),
        };
        if change.from != change.to {
            changes.insert(path.clone(), change);
        }
    }
    changes
}
