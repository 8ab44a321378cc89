//! The work that takes the index from one tree to another.

use anyhow::Result;
use gix::ObjectId;

use super::changes::Change;
use super::work::Work;
use crate::git::index_tree::IndexTree;
use crate::git::staged::stages_of;
use crate::git::{Objects, diff};
use crate::model::BlobId;

/// Sets the entries in which `wanted` differs from `present`, provided that HEAD is at `commit` by then.
pub fn index_work(
    objects: &dyn Objects,
    present: &IndexTree,
    wanted: ObjectId,
    commit: Option<ObjectId>,
) -> Result<Work> {
    let mut work = Work {
        commit: commit.map(BlobId),
        ..Work::default()
    };
    for change in diff::trees(objects, present.tree, wanted)? {
        let from = match present.differences.get(&change.path) {
            Some(stages) => stages.clone(),
            None => stages_of(change.old),
        };
        let to = stages_of(change.new);
        work.index.insert(change.path, Change { from, to });
    }
    Ok(work)
}
