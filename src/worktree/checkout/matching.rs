//! Telling whether a file that the present snapshot lacks, such as an ignored one, is what the target has.

use anyhow::Result;

use super::blob;
use super::context::PlanContext;
use super::plan::Version;
use crate::git::Objects;
use crate::git::filter::{self, FilterChoice};
use crate::model::RepoPath;
use crate::platform::FileKind;
use crate::worktree::details::Form;
use crate::worktree::rules::{ATTRIBUTES_FILE, Rules};

/// Whether the file at `path` has the content of `wanted`, which is in the target. False if it cannot be read.
pub fn has_content(context: &PlanContext, path: &RepoPath, wanted: Version) -> Result<bool> {
    let objects = context.objects;
    if wanted.detail.form != Form::Filtered {
        return blob::is_on_disk(objects, path, wanted);
    }
    let on_disk = context.root.lstat(path.as_bytes());
    if !on_disk.is_ok_and(|stat| stat.kind == FileKind::File) {
        return Ok(false);
    }
    // A filter may drop part of a file, so what counts is whether it would be stored as the same blob.
    let mut rules = Rules::in_tree(objects, context.target.tree, ATTRIBUTES_FILE, [path])?;
    let choice = FilterChoice {
        driver: rules.filter_to_force(path)?,
        attributes_from: Some(context.target.tree),
        ..FilterChoice::default()
    };
    let stored_as = filter::hash(objects.repo(), path, &choice);
    Ok(stored_as.is_ok_and(|id| id == wanted.entry.id))
}
