//! Working out the files that a revert or an apply leads to, here and in nested repositories. This changes no file.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};

use super::forward::{LaterWork, Pick};
use super::options::RestoreOptions;
use super::plan::{NestedPlan, RestorePlan, plan};
use crate::engine::access::Access;
use crate::engine::capture::capture;
use crate::engine::nested;
use crate::engine::reverse::{Reversed, Step, reverse_step};
use crate::engine::working_state::WorkingState;
use crate::git::Objects;
use crate::git::pathspec::Pathspec;
use crate::model::note::{Link, Omission};
use crate::model::{RepoPath, Uid};
use crate::store::compare::{NestedReader, nested_changes};

/// The state that one repository is to get, with those for the repositories inside it.
pub struct Revert<A: Access> {
    target: WorkingState,
    nested: Vec<NestedRevert<A>>,
}

/// A nested repository stays held until its plan has been applied.
struct NestedRevert<A: Access> {
    path: RepoPath,
    present: WorkingState,
    revert: Revert<A>,
    session: A::Session,
    access: A,
}

impl<A: Access> Revert<A> {
    /// The files that the outermost repository is to get.
    pub fn target(&self) -> &WorkingState {
        &self.target
    }

    /// Says that the changes are from another worktree, whose permissions are not to be taken as they are.
    pub fn set_worktree(&mut self, worktree: Uid) {
        self.target.worktree = worktree;
        for inner in &mut self.nested {
            inner.revert.set_worktree(worktree);
        }
    }

    /// Plans the way from `present`, or refuses if it is not safe.
    pub fn plan(
        self,
        access: &mut A,
        present: &WorkingState,
        options: &RestoreOptions,
    ) -> Result<RestorePlan<A>> {
        // The target has the present links, so this plans for one repository only.
        let mut outer = plan(access, present, &self.target, options)?;
        let options = &RestoreOptions {
            selects: &|_| true,
            placement: None,
            ..options.clone()
        };
        for mut inner in self.nested {
            let planned = inner
                .revert
                .plan(&mut inner.access, &inner.present, options);
            outer.nested.push(NestedPlan {
                plan: planned.with_context(|| format!("in '{}'", inner.path))?,
                path: inner.path,
                session: inner.session,
                access: inner.access,
            });
        }
        Ok(outer)
    }
}

#[derive(Clone, Copy)]
enum Direction {
    Back,
    Forward(LaterWork),
}

/// Takes steps out or brings them in, and gathers what the user must hear of. Its paths are from the root of the
/// outermost repository.
pub struct StepMerger<'a> {
    paths: &'a Pathspec,
    direction: Direction,
    reader: NestedReader,
    pub conflicts: BTreeSet<RepoPath>,
    /// The nested repositories in which something stays as it is.
    pub left: BTreeSet<Omission>,
    /// The paths that the steps may have changed, and that their checkpoints omitted.
    pub unsaved: Vec<Omission>,
}

/// The steps inside each nested repository, by its path in the one around it.
type NestedSteps = BTreeMap<RepoPath, Vec<Step>>;

impl<'a> StepMerger<'a> {
    /// One that takes steps out.
    pub fn back(paths: &'a Pathspec) -> Self {
        Self {
            paths,
            direction: Direction::Back,
            reader: NestedReader::default(),
            conflicts: BTreeSet::new(),
            left: BTreeSet::new(),
            unsaved: Vec::new(),
        }
    }

    /// One that brings steps in.
    pub fn forward(paths: &'a Pathspec, later_work: LaterWork) -> Self {
        Self {
            direction: Direction::Forward(later_work),
            ..Self::back(paths)
        }
    }

    /// Merges each of `steps` in turn with `present`. The repository of `access` is at `root`.
    pub fn merge<A: Access>(
        &mut self,
        access: &A,
        root: &RepoPath,
        present: &WorkingState,
        steps: &[Step],
    ) -> Result<Revert<A>> {
        let paths = self.paths;
        let full_path = |path: &RepoPath| root.join(path.as_bytes());
        let selects = |path: &RepoPath| paths.matches(&full_path(path));

        let mut target = present.clone();
        let mut nested_steps = NestedSteps::new();
        for step in steps {
            let reversed = match self.direction {
                Direction::Back => {
                    reverse_step(access.objects(), &mut target.files, step, &selects)?
                }
                Direction::Forward(later_work) => {
                    let pick = Pick::new(access.objects(), step, &selects)?;
                    pick.apply(&mut target.files, &present.head, later_work)?
                }
            };
            self.conflicts
                .extend(reversed.conflicts.iter().map(full_path));
            for path in &reversed.gitlinks {
                self.leave(
                    full_path(path),
                    "a nested repository is not added, removed or moved to another commit",
                );
            }
            self.find_nested(access.objects(), root, step, &reversed, &mut nested_steps);
            // The outermost checkpoints list what their nested repositories omit too.
            if root.is_root() {
                let unsaved = reversed.unsaved.into_iter();
                self.unsaved
                    .extend(unsaved.filter(|omission| paths.matches(&omission.path)));
            }
        }

        let mut nested = Vec::new();
        for (path, steps) in nested_steps {
            let Some(link) = nested::link_at(&present.links, &path) else {
                self.leave(
                    full_path(&path),
                    "the nested repository cannot be saved as it is now",
                );
                continue;
            };
            let inner = self.merge_nested(access, &full_path(&path), link, &steps);
            nested.push(inner.with_context(|| format!("in '{path}'"))?);
        }
        Ok(Revert { target, nested })
    }

    /// Adds to `found` what `step` did in the repositories directly inside this one.
    fn find_nested(
        &mut self,
        objects: &dyn Objects,
        root: &RepoPath,
        step: &Step,
        reversed: &Reversed,
        found: &mut NestedSteps,
    ) {
        let changes = match nested_changes(objects, &step.sides) {
            Ok(changes) => changes,
            Err(error) => {
                let notice = format!("{error:#}, so nothing is changed in any nested repository");
                objects.repo().observer.notice(&notice);
                return;
            }
        };
        for change in changes {
            let full_path = root.join(change.path.as_bytes());
            if !self.paths.may_match_within(&full_path) {
                continue;
            }
            if change
                .path
                .lineage()
                .any(|part| reversed.omitted.contains(part))
            {
                self.leave(full_path, "a checkpoint omitted it");
                continue;
            }
            match self.reader.enter(objects.repo(), &step.sides, &change) {
                Ok(inside) => found.entry(change.path).or_default().push(Step {
                    sides: inside.sides,
                    label: step.label.clone(),
                }),
                Err(error) => self.leave(full_path, &format!("{error:#}")),
            }
        }
    }

    fn merge_nested<A: Access>(
        &mut self,
        outer: &A,
        root: &RepoPath,
        link: &Link,
        steps: &[Step],
    ) -> Result<NestedRevert<A>> {
        let mut access = nested::open(outer, &link.path, &link.session)?;
        let mut session = access.current_session()?;
        let present = capture(&mut access, session.as_ref())?;
        // It was not held between the outer scan and this one, so its files may have changed again.
        access.record(&mut session, &present)?;
        Ok(NestedRevert {
            path: link.path.clone(),
            revert: self.merge(&access, root, &present, steps)?,
            present,
            session,
            access,
        })
    }

    fn leave(&mut self, path: RepoPath, reason: &str) {
        self.left.insert(Omission::new(path, reason));
    }
}
