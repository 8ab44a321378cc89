//! The trees between which a checkpoint's change lies.

use anyhow::Result;
use gix::ObjectId;

use crate::git::{Repo, commit};
use crate::model::Checkpoint;
use crate::timeline::turns;

/// The tree that the change of `checkpoint` starts from. The end of a turn stands for the whole turn.
pub fn tree_before(repo: &Repo, checkpoint: &Checkpoint) -> Result<ObjectId> {
    let before = turns::state_before(repo, checkpoint)?;
    Ok(tree_or_base(repo, before.as_ref(), checkpoint))
}

/// The tree of `before`. If no checkpoint comes before, it is that of the commit that `after` was made on.
pub fn tree_or_base(repo: &Repo, before: Option<&Checkpoint>, after: &Checkpoint) -> ObjectId {
    match before {
        Some(before) => before.tree,
        None => commit::tree_or_empty(repo, after.head.commit),
    }
}
