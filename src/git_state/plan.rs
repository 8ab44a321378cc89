//! Working out what it takes to go from some states to others, starting from the present one.
//!
//! Each ref, path and stash is looked at alone. It goes along only if it is still what the step left it as.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::changes::{self, Change, IndexChanges, id_of, stashes_only_in};
use super::precious::Version;
use super::report::{GitItem, GitLeft};
use super::state::{HeadRef, Index, Refs, State};
use super::step::Step;
use super::values::Target;
use super::work::{CHANGED_SINCE, Start, Work};
use crate::git::refs::RefMove;
use crate::git::staged::Stages;
use crate::git::stash::Stash;
use crate::git::{Objects, head};
use crate::model::note::Omission;
use crate::model::{BlobId, Head, RepoPath};

const BY_ANOTHER_WORKTREE: &str = "another worktree changed it";

#[derive(Clone, Default)]
pub struct Plan {
    pub work: Work,
    /// The tag objects that must be written first.
    pub annotations: Vec<Vec<u8>>,
    /// What each of these precious files is to become. `None` takes it away.
    pub precious: BTreeMap<RepoPath, Option<Version>>,
    /// The precious files that more than one of the steps changed.
    pub precious_changed_again: BTreeSet<RepoPath>,
    pub left: Vec<GitLeft>,
    pub precious_left: Vec<Omission>,
    /// Where HEAD will be.
    pub head: Head,
}

/// Whether a step's precious files go along. A restore moves them aside, and they come back from there.
#[derive(Clone, Copy, PartialEq)]
pub enum Precious {
    Included,
    Excluded,
}

pub struct Planner<'a> {
    objects: &'a dyn Objects,
    present: &'a State,
    present_refs: Refs,
    present_index: Index,
    /// These are as they will be after the steps so far. Of the refs and the index, only what changes is listed.
    head: HeadRef,
    refs: BTreeMap<String, Option<Target>>,
    index: Stages,
    stash: Vec<Stash>,
    precious: BTreeMap<RepoPath, Option<Version>>,
    precious_changed_again: BTreeSet<RepoPath>,
    refs_left: BTreeMap<String, String>,
    index_left: BTreeSet<RepoPath>,
    precious_left: BTreeSet<RepoPath>,
}

impl<'a> Planner<'a> {
    pub fn new(objects: &'a dyn Objects, present: &'a State) -> Result<Self> {
        Ok(Self {
            objects,
            present,
            present_refs: present.all_refs(objects)?,
            present_index: present.index(objects)?,
            head: present.head.clone(),
            refs: BTreeMap::new(),
            index: Stages::new(),
            stash: present.stash.clone(),
            precious: BTreeMap::new(),
            precious_changed_again: BTreeSet::new(),
            refs_left: BTreeMap::new(),
            index_left: BTreeSet::new(),
            precious_left: BTreeSet::new(),
        })
    }

    /// Adds the way from `from` to `to`, which are the two ends of `step` in either order.
    pub fn add(&mut self, from: &State, to: &State, step: &Step, precious: Precious) -> Result<()> {
        if self.head == from.head {
            self.head = to.head.clone();
        }
        self.add_refs(from, to, step)?;
        self.add_stashes(from, to, step);
        for (path, change) in changes::index(self.objects, from, to)? {
            let so_far = match self.index.get(&path) {
                Some(stages) => stages.clone(),
                None => self.present_index.at(self.objects, &path)?,
            };
            if so_far == change.from {
                self.index.insert(path, change.to);
            } else if so_far != change.to {
                self.index_left.insert(path);
            }
        }
        if precious == Precious::Included {
            self.add_precious(from, to)?;
        }
        Ok(())
    }

    fn add_refs(&mut self, from: &State, to: &State, step: &Step) -> Result<()> {
        for (name, change) in changes::refs(self.objects, from, to)? {
            let so_far = self.ref_so_far(&name);
            if so_far == id_of(change.to.as_ref()) || step.meanwhile.contains(&name) {
                continue;
            }
            if step.foreign.contains(&name) {
                self.refs_left.insert(name, BY_ANOTHER_WORKTREE.to_owned());
            } else if so_far == id_of(change.from.as_ref()) {
                self.refs.insert(name, change.to);
            } else {
                self.refs_left
                    .entry(name)
                    .or_insert(CHANGED_SINCE.to_owned());
            }
        }
        Ok(())
    }

    fn ref_so_far(&self, name: &str) -> Option<BlobId> {
        match self.refs.get(name) {
            Some(planned) => id_of(planned.as_ref()),
            None => id_of(self.present_refs.get(name)),
        }
    }

    fn add_stashes(&mut self, from: &State, to: &State, step: &Step) {
        for gone in stashes_only_in(&from.stash, &to.stash) {
            if !step.is_foreign(gone) {
                self.stash.retain(|stash| stash.id != gone.id);
            }
        }
        // Each one that comes back goes just above the one that it was above.
        let mut place = 0;
        for stash in &to.stash {
            if let Some(position) = self.stash.iter().position(|other| other.id == stash.id) {
                place = position + 1;
            } else if !stash.is_in(&from.stash) && !step.is_foreign(stash) {
                self.stash.insert(place, stash.clone());
                place += 1;
            }
        }
    }

    fn add_precious(&mut self, from: &State, to: &State) -> Result<()> {
        let ignored_then = to.ignored_paths(self.objects)?;
        for (path, change) in changes::precious(from, to) {
            // It was there, and had no copy: it was too large, say, or in an ignored directory.
            if change.to.is_none() && path.lineage().any(|part| ignored_then.contains(part)) {
                continue;
            }
            let so_far = match self.precious.get(&path) {
                Some(planned) => *planned,
                None => self.present.precious.get(&path).copied(),
            };
            if so_far == change.from {
                if self.precious.insert(path.clone(), change.to).is_some() {
                    self.precious_changed_again.insert(path);
                }
            } else if so_far != change.to {
                self.precious_left.insert(path);
            }
        }
        Ok(())
    }

    /// `goal` is where HEAD must end up for the index to belong with it. If it cannot, HEAD and the index stay.
    pub fn finish(mut self, goal: &Head) -> Result<Plan> {
        self.leave_unmovable_refs();
        let mut plan = Plan::default();
        if let Some(obstacle) = self.obstacle_to_head(goal) {
            self.leave_head(&obstacle, &mut plan);
        }
        plan.head = self.head_so_far();
        plan.work.start = Some(Start {
            head: self.present.head.clone(),
            commit: self.present.commit,
        });
        plan.work.commit = plan.head.commit.map(BlobId);
        if self.head != self.present.head {
            plan.work.head = Some(Change {
                from: self.present.head.clone(),
                to: self.head.clone(),
            });
        }
        if self.stash != self.present.stash {
            plan.work.stash = Some(Change {
                from: self.present.stash.clone(),
                to: self.stash.clone(),
            });
        }
        self.list_ref_moves(&mut plan);
        plan.work.index = self.index_changes()?;

        for (name, reason) in &self.refs_left {
            plan.left.push(GitLeft::of_ref(name, reason));
        }
        for path in &self.index_left {
            plan.left
                .push(GitLeft::new(GitItem::Index, path, CHANGED_SINCE));
        }
        for path in self.precious_left {
            plan.precious_left.push(Omission::new(path, CHANGED_SINCE));
        }
        plan.precious_changed_again = self.precious_changed_again;
        plan.precious = self.precious;
        plan.precious
            .retain(|path, version| self.present.precious.get(path) != version.as_ref());
        Ok(plan)
    }

    fn leave_unmovable_refs(&mut self) {
        let repo = self.objects.repo();
        self.refs.retain(|name, target| {
            if id_of(target.as_ref()) == id_of(self.present_refs.get(name)) {
                return false;
            }
            let branch = name.strip_prefix(head::BRANCHES);
            let mut obstacle = branch.and_then(|branch| head::obstacle_to_moving(repo, branch));
            if let Some(target) = target
                && target.annotations.is_empty()
                && !repo.contains(target.id.0)
            {
                obstacle = Some(format!("{} is no longer here", target.id.0));
            }
            let Some(obstacle) = obstacle else {
                return true;
            };
            self.refs_left.insert(name.clone(), obstacle);
            false
        });
    }

    fn head_so_far(&self) -> Head {
        let commit = match &self.head {
            HeadRef::Branch(branch) => self.ref_so_far(&head::branch_ref(branch)),
            HeadRef::Detached(commit) => Some(*commit),
        };
        Head {
            commit: commit.map(|commit| commit.0),
            branch: self.head.branch().map(str::to_owned),
        }
    }

    fn obstacle_to_head(&self, goal: &Head) -> Option<String> {
        if self.head_so_far() != *goal {
            return Some(format!("HEAD cannot go back to {goal}"));
        }
        if self.head == self.present.head {
            return None;
        }
        head::obstacle_to_moving(self.objects.repo(), self.head.branch()?)
    }

    /// To move only one of HEAD, its branch and the index would stage the reverse of some commits.
    fn leave_head(&mut self, obstacle: &str, plan: &mut Plan) {
        if self.head != self.present.head {
            plan.left
                .push(GitLeft::new(GitItem::Head, "HEAD", obstacle));
            self.head = self.present.head.clone();
        }
        if let Some(name) = self.head.branch().map(head::branch_ref)
            && self.refs.remove(&name).is_some()
        {
            self.refs_left.insert(name, obstacle.to_owned());
        }
        if !self.index.is_empty() || !self.index_left.is_empty() {
            plan.left
                .push(GitLeft::new(GitItem::Index, "entries", obstacle));
        }
        self.index.clear();
        self.index_left.clear();
    }

    fn list_ref_moves(&self, plan: &mut Plan) {
        let config = self.objects.repo().config();
        for (name, target) in &self.refs {
            let from = id_of(self.present_refs.get(name));
            plan.work.refs.push(RefMove {
                name: name.clone(),
                from,
                to: id_of(target.as_ref()),
            });
            let Some(target) = target else {
                continue;
            };
            plan.annotations
                .extend(target.annotations.iter().map(|tag| tag.to_bytes()));
            let branch = head::branch_name(name);
            if let Some(upstream) = &target.upstream
                && from.is_none()
                && config.text(&format!("branch.{branch}.remote")).is_none()
            {
                plan.work.upstreams.insert(branch, upstream.clone());
            }
        }
    }

    fn index_changes(&self) -> Result<IndexChanges> {
        let mut changes = IndexChanges::new();
        for (path, to) in &self.index {
            let from = self.present_index.at(self.objects, path)?;
            if from != *to {
                let to = to.clone();
                changes.insert(path.clone(), Change { from, to });
            }
        }
        Ok(changes)
    }
}
