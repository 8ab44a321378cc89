//! Three-way merges of trees.

use anyhow::Result;
use gix::ObjectId;
use gix::merge::blob::builtin_driver::text::Labels;
use gix::merge::tree::TreatAsUnresolved;

use super::Repo;
use crate::model::RepoPath;

impl Repo {
    /// Applies the change from `base` to `theirs` to `ours`, following renames. Returns the result, which has
    /// conflict markers in the paths that it also returns.
    pub fn merge(
        &self,
        base: ObjectId,
        ours: ObjectId,
        theirs: ObjectId,
        their_label: &str,
    ) -> Result<(ObjectId, Vec<RepoPath>)> {
        self.flush_objects()?;
        let mut gix = self.gix.clone().with_object_memory();
        let labels = Labels {
            ancestor: None,
            current: Some("working tree".into()),
            other: Some(their_label.into()),
        };
        let options = gix
            .tree_merge_options()?
            .with_rewrites(Some(Default::default()));
        let outcome = gix.merge_trees(base, ours, theirs, labels, options)?;
        let unresolved = outcome
            .conflicts
            .iter()
            .filter(|conflict| conflict.is_unresolved(TreatAsUnresolved::git()));
        let mut conflicts: Vec<RepoPath> = unresolved
            .map(|conflict| RepoPath::new(conflict.ours.location().to_vec()))
            .collect();
        conflicts.sort();
        conflicts.dedup();
        let tree = outcome.tree.detach().write(|tree| {
            let entries = tree.entries.iter().map(|entry| {
                (
                    &entry.filename,
                    super::tree::Entry {
                        kind: entry.mode.kind(),
                        id: entry.oid,
                    },
                )
            });
            self.stage_tree(entries)
        })?;
        for (id, (kind, data)) in gix.objects.take_object_memory().unwrap_or_default().drain() {
            self.stage_hashed(id, kind, data)?;
        }
        Ok((tree, conflicts))
    }
}
