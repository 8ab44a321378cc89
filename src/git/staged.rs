//! What the index holds that the next commit would ship.

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;

use super::repo::Repo;
use crate::model::RepoPath;
use crate::model::id::parse_object_id;

pub struct Staged {
    pub path: RepoPath,
    /// `None` if its removal is staged.
    pub id: Option<ObjectId>,
}

/// The paths at which the index differs from `head`, apart from conflicts and those that are only to be added.
pub fn changes(repo: &Repo, head: Option<ObjectId>) -> Result<Vec<Staged>> {
    let printed = repo
        .plumbing()
        .args(["diff-index", "--cached", "--raw", "-z", "--no-abbrev"])
        .args([
            "--no-renames",
            "--ita-invisible-in-index",
            "--diff-filter=u",
        ])
        .args([&head.unwrap_or(repo.empty_tree()).to_string(), "--"])
        .run()?;
    // Each is `:<old mode> <new mode> <old id> <new id> <status>`, and then the path.
    let mut fields = printed.split_str("\0");
    let mut staged = Vec::new();
    while let Some(description) = fields.next()
        && let Some(path) = fields.next()
    {
        let id = description.fields().nth(3).and_then(parse_object_id);
        staged.push(Staged {
            path: RepoPath::new(path),
            id: id.filter(|id| !id.is_null()),
        });
    }
    Ok(staged)
}
