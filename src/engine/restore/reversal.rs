//! What it takes to reverse earlier restores in one repository, beyond going back to the files from before them.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::effects::Effects;
use super::options::{Placement, RestoreOptions};
use crate::engine::working_state::WorkingState;
use crate::engine::workspace::Workspace;
use crate::git::Repo;
use crate::model::note::Omission;
use crate::model::{Checkpoint, History, RepoPath};
use crate::store::Notes;
use crate::worktree::checkout::rescue;

#[derive(Default)]
pub(super) struct Reversal {
    /// The files that were rescued. Of several for one path, the newest comes back.
    pub returning: Vec<Placement>,
    /// The rescued paths that were neither ignored nor held, and so need no hold when they come back.
    pub public: HashSet<RepoPath>,
    /// Files that the restores made, and that no scan sees.
    pub created: BTreeSet<RepoPath>,
    /// Files that the restores did not touch, whatever the checkpoints suggest.
    pub untouched: BTreeSet<RepoPath>,
    /// Files that the restores replaced, whatever the checkpoints suggest.
    pub rewritten: BTreeSet<RepoPath>,
    /// What cannot be reversed.
    pub left: Vec<Omission>,
}

impl Reversal {
    pub fn plan(
        workspace: &Workspace,
        target: &WorkingState,
        options: &RestoreOptions,
    ) -> Result<Self> {
        let mut reversal = Self::default();
        if options.reverses.is_empty() {
            return Ok(reversal);
        }
        let repo = workspace.repo();
        reversal.returning = rescued_files(repo, options)?;
        let restores = checkpoints_to_reverse(workspace, target, options)?;
        for (position, restore) in restores.iter().enumerate() {
            let note = Notes::of(repo, restore).unwrap_or_default();
            match Effects::read(repo, &note) {
                Some(effects) => reversal.add_effects(repo, restore, effects)?,
                None => repo.observer.notice(&format!(
                    "part of the note of {} is lost, so ignored files that it made stay",
                    restore.id()
                )),
            }
            // What the earlier ones rescued has been returned since, by the undos between them.
            if position == 0 {
                reversal.add_rescues(note.rescued);
            }
        }
        // The steps before the restores have changed these too, and their copies go further back.
        if let Some(git) = &options.git {
            let is_older = |path: &RepoPath| git.plan.precious_changed_again.contains(path);
            reversal.returning.retain(|file| !is_older(&file.path));
            reversal.created.retain(|path| !is_older(path));
        }
        Ok(reversal)
    }

    fn add_effects(&mut self, repo: &Repo, restore: &Checkpoint, effects: Effects) -> Result<()> {
        self.rewritten.extend(effects.rewritten);
        for path in effects.untouched {
            if repo.on_disk(&path)?.symlink_metadata().is_ok() {
                self.untouched.insert(path);
            }
        }
        for path in effects.created {
            if restore.worktree == repo.worktree_id() {
                self.created.insert(path);
            } else if repo.on_disk(&path)?.symlink_metadata().is_ok() {
                let reason = format!("{} made it, but in another worktree", restore.id());
                self.left.push(Omission::new(path, reason));
            }
        }
        Ok(())
    }

    fn add_rescues(&mut self, rescued: Vec<Omission>) {
        let returning: HashSet<&RepoPath> = self.returning.iter().map(|file| &file.path).collect();
        for file in rescued {
            if !returning.contains(&file.path) {
                let reason = "it cannot be brought back: the copy that was moved aside is not here";
                self.left.push(Omission::new(file.path, reason));
            } else if !rescue::is_private(&file.reason) {
                self.public.insert(file.path);
            }
        }
    }
}

fn rescued_files(repo: &Repo, options: &RestoreOptions) -> Result<Vec<Placement>> {
    let placed = options.placement.iter();
    let mut taken: HashSet<RepoPath> = placed.map(|file| file.path.clone()).collect();
    let mut returning = Vec::new();
    for restore in &options.reverses {
        for (path, source) in rescue::files_in(&repo.paths().rescued_by(*restore))? {
            if taken.insert(path.clone()) {
                returning.push(Placement { path, source });
            }
        }
    }
    Ok(returning)
}

/// Newest first. A nested repository has a checkpoint only for the restores that changed it.
fn checkpoints_to_reverse(
    workspace: &Workspace,
    target: &WorkingState,
    options: &RestoreOptions,
) -> Result<Vec<Checkpoint>> {
    let Some(tip) = workspace.tip()? else {
        return Ok(Vec::new());
    };
    let target = target.checkpoint.as_ref().map(|checkpoint| checkpoint.uid);
    let since_target = workspace
        .repo()
        .walk(&tip)
        .flatten()
        .take_while(|checkpoint| Some(checkpoint.uid) != target);
    Ok(since_target
        .filter(|checkpoint| options.reverses.contains(&checkpoint.uid))
        .collect())
}
