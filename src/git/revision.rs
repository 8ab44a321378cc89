//! Git's own names for commits and trees.

use anyhow::Result;
use gix::ObjectId;

use super::repo::Repo;
use crate::model::id::parse_object_id;

#[derive(Clone, Copy)]
pub struct Revision {
    pub tree: ObjectId,
    /// `None` if the name is that of a tree.
    pub commit: Option<ObjectId>,
}

/// What git takes `name` to mean, if that is a commit, a tag of one, or a tree.
pub fn find(repo: &Repo, name: &str) -> Result<Option<Revision>> {
    if name.starts_with('-') || name.contains('\0') {
        return Ok(None);
    }
    // A suffix would become part of a name such as `:/fix typo`, so the object is peeled afterwards.
    let Some(object) = parse(repo, name)? else {
        return Ok(None);
    };
    let Some(tree) = parse(repo, &format!("{object}^{{tree}}"))? else {
        return Ok(None);
    };
    let commit = parse(repo, &format!("{object}^{{commit}}"))?;
    Ok(Some(Revision { tree, commit }))
}

fn parse(repo: &Repo, name: &str) -> Result<Option<ObjectId>> {
    let git = repo.plumbing().args(["rev-parse", "-q", "--verify", name]);
    let output = git.output()?;
    if !output.status.success() {
        return Ok(None);
    }
    Ok(parse_object_id(output.stdout.trim_ascii()))
}
