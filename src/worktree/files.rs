//! One state of the working tree.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use gix::ObjectId;

use super::details::Details;
use super::{checkout, rules, tracked};
use crate::git::ObjectBuffer;
use crate::git::tree::Entry;
use crate::model::RepoPath;
use crate::model::note::Omission;

/// One state of the working tree: the present one, or a checkpoint's.
#[derive(Clone)]
pub struct Files {
    pub tree: ObjectId,
    pub details: Details,
    pub omitted: Vec<Omission>,
}

impl Files {
    /// The files and directories of this tree to which `other` gives another mode or form.
    pub fn differing_details(
        &self,
        repo: &ObjectBuffer,
        other: &Details,
    ) -> Result<Vec<(RepoPath, Entry)>> {
        let named: Vec<&RepoPath> = self
            .details
            .differing(other)
            .filter(|path| !path.is_root())
            .collect();
        let mut found = BTreeMap::new();
        if self.details.usual != other.usual || named.len() > 100 {
            for file in repo.diff_trees(repo.empty_tree(), self.tree)? {
                found.extend(
                    file.path
                        .ancestors()
                        .map(|directory| (RepoPath::new(directory), Entry::tree(self.tree))),
                );
                found.extend(file.new.map(|entry| (file.path, entry)));
            }
        } else {
            for path in named {
                found.extend(
                    repo.entry_at(self.tree, path)?
                        .map(|entry| (path.clone(), entry)),
                );
            }
        }
        Ok(found
            .into_iter()
            .filter(|(path, entry)| self.details.of(path, entry.kind) != other.of(path, entry.kind))
            .collect())
    }
}

/// Those of `paths` that git ignores, and does not track.
pub fn ignored_among<'a>(
    repo: &ObjectBuffer,
    paths: impl IntoIterator<Item = &'a RepoPath>,
) -> Result<Vec<&'a RepoPath>> {
    let (mut rules, tracked, mut ignored) = (
        rules::Rules::on_disk(repo, &[]),
        tracked::Tracked::new(repo),
        Vec::new(),
    );
    for path in paths {
        if rules.is_ignored(path, false).unwrap_or(false) && tracked.entry(path)?.is_none() {
            ignored.push(path);
        }
    }
    Ok(ignored)
}

/// Whether two files hold the same bytes.
pub fn same_content(a: &Path, b: &Path) -> bool {
    matches!((checkout::prepare::digest_of(a), checkout::prepare::digest_of(b)), (Ok(Some(a)), Ok(Some(b))) if a == b)
}

/// What a scan finds.
#[derive(Clone)]
pub struct Snapshot {
    pub files: Files,
    /// Submodules and other repositories that have a commit. The tree has a gitlink for each.
    pub nested: Vec<RepoPath>,
    /// The held paths that still need to be.
    pub held: Vec<RepoPath>,
}
