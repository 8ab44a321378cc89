//! Finding the name that a file had before it was renamed.

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;

use super::file;
use crate::git::{Objects, diff, tree};
use crate::model::RepoPath;

/// How many deleted files are compared with a new one.
const MAX_CANDIDATES: usize = 1000;

/// For a file with `content` that is new in the tree `later`: the file of `earlier` that was deleted at the same
/// time and has most of its lines.
pub fn renamed_from(
    objects: &dyn Objects,
    earlier: ObjectId,
    later: ObjectId,
    content: &[u8],
) -> Result<Option<RepoPath>> {
    let changes = diff::trees(objects, earlier, later)?;
    let deletions = changes.into_iter().filter(|change| change.new.is_none());
    let paths = deletions.map(|deletion| deletion.path).collect();
    Ok(closest(objects, earlier, paths, content))
}

/// Of the files at `paths` in `tree`, the one that has most of the lines of `content`.
pub fn closest(
    objects: &dyn Objects,
    tree: ObjectId,
    paths: Vec<RepoPath>,
    content: &[u8],
) -> Option<RepoPath> {
    let line_count = content.lines().count();
    let mut candidates = Vec::new();
    for path in paths.into_iter().take(MAX_CANDIDATES) {
        let entry = tree::entry_at(objects, tree, &path).ok().flatten();
        let Some(Ok(old_content)) = entry.map(|entry| file::read(objects, entry.id)) else {
            continue;
        };
        let difference = diff::lines(&old_content, content);
        let changed_lines = (difference.count_additions() + difference.count_removals()) as usize;
        if changed_lines < line_count {
            candidates.push(Candidate {
                changed_lines,
                path,
            });
        }
    }
    candidates.into_iter().min().map(|closest| closest.path)
}

/// The closest match sorts first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    changed_lines: usize,
    path: RepoPath,
}
