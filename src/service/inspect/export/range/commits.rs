//! The commits that an export is about.

use anyhow::Result;
use gix::ObjectId;

use crate::git::{Repo, commit, rev_list};
use crate::service::inspect::authorship::CommitRange;

/// The commit that the other tools' formats describe if none is named.
pub const DEFAULT_COMMIT: &str = "HEAD";

/// No session or label has two dots in its name.
pub fn is_range(text: &str) -> bool {
    text.contains("..")
}

/// The commits of `A..B`, or else the one commit that `text` names.
pub fn named(repo: &Repo, text: &str) -> Result<Vec<ObjectId>> {
    let range = CommitRange::parse(repo, text)?;
    if !is_range(text) {
        return Ok(vec![range.tip]);
    }
    within(repo, &range)
}

/// Each commit comes after its parents.
fn within(repo: &Repo, range: &CommitRange) -> Result<Vec<ObjectId>> {
    let mut unvisited = rev_list::commits_beyond(repo, &[range.tip], range.base.as_slice())?;
    let mut ordered = Vec::new();
    let mut pending = vec![Visit::Enter(range.tip)];
    while let Some(visit) = pending.pop() {
        match visit {
            Visit::Enter(id) => {
                if unvisited.remove(&id) {
                    pending.push(Visit::Leave(id));
                    let parents = commit::parents(repo, id)?;
                    pending.extend(parents.into_iter().rev().map(Visit::Enter));
                }
            }
            Visit::Leave(id) => ordered.push(id),
        }
    }
    Ok(ordered)
}

enum Visit {
    Enter(ObjectId),
    /// The commit's parents have been listed.
    Leave(ObjectId),
}
