//! Merging an earlier change into the files of one repository. This changes no file.

use std::collections::BTreeSet;

use anyhow::Result;
use gix::ObjectId;

use super::target::Target;
use super::unsaved;
use crate::engine::reverse::{Reversed, Step};
use crate::engine::working_state::WorkingState;
use crate::git::carry::file_at;
use crate::git::merge::{self, Merged};
use crate::git::tree::{self, Entry, EntryKind, TreeEdit};
use crate::git::{ObjectBuffer, Objects, Repo, commit, diff};
use crate::model::note::Omission;
use crate::model::{Checkpoint, Head, RepoPath};
use crate::store::Address;
use crate::store::compare::Side;
use crate::timeline::lineage::{Part, lineage};
use crate::worktree::{DetailChange, Files};

/// What to do with a file in which this worktree has made the change, and has then changed the same lines again.
#[derive(Clone, Copy, PartialEq)]
pub enum LaterWork {
    /// Merge as with any other file.
    Merge,
    /// Leave the file alone, since the change is wanted in the index.
    Keep,
}

/// What has become of a step's change to one file.
enum Fate {
    /// The present file comes from the step's version.
    BuiltOn,
    /// A later turn deleted the file, or wrote back what it had been.
    UndoneByAgent,
    /// The change has left the file, as by a stash, a reset or a revert.
    SetAside,
}

/// The part of a step that can be merged: its files at the selected paths.
pub(super) struct Pick<'a> {
    objects: &'a ObjectBuffer,
    pub step: &'a Step,
    pub old: ObjectId,
    pub new: ObjectId,
    /// What the checkpoints at the two ends saved. An end that is a commit has none.
    before: Option<WorkingState>,
    after: Option<WorkingState>,
    gitlinks: Vec<RepoPath>,
    omitted: BTreeSet<RepoPath>,
}

impl<'a> Pick<'a> {
    pub fn new(
        objects: &'a ObjectBuffer,
        step: &'a Step,
        selects: &dyn Fn(&RepoPath) -> bool,
    ) -> Result<Self> {
        let before = saved_state(objects.repo(), &step.sides.old)?;
        let after = saved_state(objects.repo(), &step.sides.new)?;
        // A path that one side omitted only seems to have been added or removed.
        let omissions = before
            .iter()
            .chain(&after)
            .flat_map(|state| &state.files.omitted);
        let omitted: BTreeSet<RepoPath> = omissions.map(|each| each.path.clone()).collect();

        let may_have_omitted_more = after.as_ref().is_some_and(|state| !state.is_complete);

        let old = step.sides.old.tree;
        let mut edits = Vec::new();
        let mut gitlinks = Vec::new();
        for change in diff::trees(objects, old, step.sides.new.tree)? {
            if !selects(&change.path) || (change.new.is_none() && may_have_omitted_more) {
                continue;
            }
            if change.path.lineage().any(|part| omitted.contains(part)) {
                continue;
            }
            if change.old.iter().chain(&change.new).all(Entry::has_blob) {
                edits.push(TreeEdit {
                    path: change.path,
                    entry: change.new,
                });
            } else {
                gitlinks.push(change.path);
            }
        }
        Ok(Self {
            objects,
            step,
            old,
            new: tree::edit(objects, old, &edits)?,
            before,
            after,
            gitlinks,
            omitted,
        })
    }

    pub fn merge_into(&self, ours: ObjectId) -> Result<Merged> {
        self.merge(self.old, ours, self.new)
    }

    fn merge(&self, base: ObjectId, ours: ObjectId, theirs: ObjectId) -> Result<Merged> {
        let sides = merge::Sides {
            base,
            ours,
            theirs,
            their_label: self.step.label.clone(),
        };
        merge::trees(self.objects, &sides)
    }

    /// Whether the file at `path` in `ours` has some of the change, which could be taken out again without a conflict.
    pub fn has_a_part_in(&self, ours: ObjectId, path: &RepoPath) -> Result<bool> {
        let only_at_path = |root| -> Result<ObjectId> {
            let edit = TreeEdit {
                path: path.clone(),
                entry: file_at(self.objects, root, path)?,
            };
            tree::edit(self.objects, self.objects.repo().empty_tree(), &[edit])
        };
        let file = only_at_path(ours)?;
        let without = self.merge(only_at_path(self.new)?, file, only_at_path(self.old)?)?;
        Ok(without.conflicts.is_empty() && without.tree != file)
    }

    /// This worktree's checkpoints from the step on, oldest first. There are none if the step was undone.
    pub fn checkpoints_since(&self) -> Result<Vec<Checkpoint>> {
        let repo = self.objects.repo();
        let is_from_here = |end: &&Checkpoint| end.worktree == repo.worktree_id();
        let Some(end) = self.step.sides.new.checkpoint().filter(is_from_here) else {
            return Ok(Vec::new());
        };
        let Some(tip) = Address::local(&end.session).tip(repo)? else {
            return Ok(Vec::new());
        };
        let mut checkpoints = Vec::new();
        for later in lineage(repo, &tip, Part::Files) {
            if later.number < end.number {
                break;
            }
            let is_the_step = later.uid == end.uid;
            checkpoints.push(later);
            if is_the_step {
                checkpoints.reverse();
                return Ok(checkpoints);
            }
        }
        Ok(Vec::new())
    }

    /// Merges the change into the working tree, whose HEAD is at `head`.
    pub fn apply(self, files: &mut Files, head: &Head, later_work: LaterWork) -> Result<Reversed> {
        let mut merged = self.merge_into(files.tree)?;
        if later_work == LaterWork::Keep {
            self.keep_later_work(files.tree, head, &mut merged)?;
        }
        let mut unsaved = match (&self.before, &self.after) {
            (Some(before), Some(after)) => {
                unsaved::changed_between(self.objects.repo(), before, after)?
            }
            (None, Some(after)) => after.files.omitted.clone(),
            (_, None) => Vec::new(),
        };
        // Where the index gets the change, a sparse checkout has all that it needs.
        if later_work == LaterWork::Merge {
            unsaved.extend(self.outside_checkout(files, merged.tree)?);
        }
        self.carry_details(files, merged.tree)?;
        files.tree = merged.tree;
        Ok(Reversed {
            conflicts: merged.conflicts,
            gitlinks: self.gitlinks,
            omitted: self.omitted,
            unsaved,
        })
    }

    /// Takes out of `merged` the files in which later work has changed what the step did.
    fn keep_later_work(&self, ours: ObjectId, head: &Head, merged: &mut Merged) -> Result<()> {
        let objects = self.objects;
        let since = self.checkpoints_since()?;
        if since.is_empty() {
            return Ok(());
        }
        let mut touched = merged.conflicts.clone();
        for change in diff::trees(objects, ours, merged.tree)? {
            touched.insert(change.path);
        }
        let committed = commit::tree_or_empty(objects.repo(), head.commit);
        let mut kept = Vec::new();
        for path in touched {
            let is_later_work = match self.fate_of(&path, &since, committed, ours)? {
                Fate::SetAside => false,
                Fate::UndoneByAgent => true,
                Fate::BuiltOn => {
                    merged.conflicts.contains(&path) || self.has_a_part_in(ours, &path)?
                }
            };
            if is_later_work {
                objects.repo().observer.notice(&format!(
                    "'{path}' has been changed again since {}, so the working tree keeps its version",
                    self.step.label
                ));
                kept.push(path);
            }
        }
        take_ours(objects, ours, kept, merged)
    }

    fn fate_of(
        &self,
        path: &RepoPath,
        since: &[Checkpoint],
        committed: ObjectId,
        present: ObjectId,
    ) -> Result<Fate> {
        let version_in = |tree| file_at(self.objects, tree, path);
        let without_change = [version_in(committed)?, version_in(self.old)?];
        for later in since {
            if !without_change.contains(&version_in(later.tree)?) {
                continue;
            }
            let is_agents_edit = later.is_agents_step() && later.git_changes == 0;
            if is_agents_edit && version_in(later.tree)? != version_in(self.new)? {
                return Ok(Fate::UndoneByAgent);
            }
            return Ok(Fate::SetAside);
        }
        if without_change.contains(&version_in(present)?) {
            return Ok(Fate::SetAside);
        }
        Ok(Fate::BuiltOn)
    }

    /// The paths that `merged` changes and that have no place on disk.
    fn outside_checkout(&self, files: &Files, merged: ObjectId) -> Result<Vec<Omission>> {
        let mut outside = Vec::new();
        for change in diff::trees(self.objects, files.tree, merged)? {
            if files.details.of(&change.path, EntryKind::Blob).is_sparse() {
                outside.push(Omission::new(
                    change.path,
                    "it is outside the sparse checkout",
                ));
            }
        }
        Ok(outside)
    }

    /// A file that is here already keeps its permissions and line endings, as it does under `git apply`.
    fn carry_details(&self, files: &mut Files, merged: ObjectId) -> Result<()> {
        let mut fresh = Vec::new();
        for change in diff::trees(self.objects, files.tree, merged)? {
            if let Some(new) = change.new
                && change.old.is_none_or(|old| old.kind != new.kind)
            {
                fresh.push((change.path, new.kind));
            }
        }
        let paths: BTreeSet<&RepoPath> = fresh.iter().map(|(path, _)| path).collect();
        files.details.retain(|path| !paths.contains(path));
        let Some(WorkingState { files: saved, .. }) = &self.after else {
            return Ok(());
        };
        for (path, kind) in &fresh {
            let detail = saved.details.of(path, *kind);
            // What was usual there says only what the umask and the line-ending settings were.
            let usual = saved.details.of(&RepoPath::default(), *kind);
            if detail != usual && !detail.is_sparse() {
                let back_to_saved = DetailChange {
                    before: &saved.details,
                    kind_before: *kind,
                    after: &saved.details,
                    kind_after: None,
                };
                files.details.revert(path, &back_to_saved);
            }
        }
        Ok(())
    }
}

/// Gives `merged` the version that `ours` has at each of `paths`, which then do not conflict.
pub(super) fn take_ours(
    objects: &ObjectBuffer,
    ours: ObjectId,
    paths: Vec<RepoPath>,
    merged: &mut Merged,
) -> Result<()> {
    let mut edits = Vec::new();
    for path in paths {
        let entry = tree::entry_at(objects, ours, &path)?;
        // Where a file and a directory clash, the merge has moved one aside, and that stays a conflict.
        if entry.is_some_and(|entry| entry.is_tree()) {
            continue;
        }
        merged.conflicts.remove(&path);
        edits.push(TreeEdit { path, entry });
    }
    merged.tree = tree::edit(objects, merged.tree, &edits)?;
    Ok(())
}

fn saved_state(repo: &Repo, side: &Side) -> Result<Option<WorkingState>> {
    let Some(checkpoint) = side.checkpoint() else {
        return Ok(None);
    };
    Ok(Some(Target::load(repo, checkpoint)?.state))
}
