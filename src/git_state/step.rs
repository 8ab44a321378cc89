//! What only the reflogs can say of a step. It is recorded at once, since they may be expired later.

use std::collections::BTreeSet;

use anyhow::Result;
use gix::ObjectId;
use gix::hashtable::HashSet;
use serde::{Deserialize, Serialize};

use super::changes::{self, Change, id_of};
use super::state::State;
use super::values::Target;
use crate::git::stash::Stash;
use crate::git::{Objects, Repo, commit, head, reflog, worktrees};
use crate::model::BlobId;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Step {
    /// The refs that another worktree changed, and the ids of the stashes that it made.
    pub(super) foreign: BTreeSet<String>,
    /// The commits that were made in this worktree.
    pub(super) written: Vec<BlobId>,
    /// If the step is a restore: the refs and stashes that the user changed while it lay interrupted.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) meanwhile: BTreeSet<String>,
}

impl Step {
    /// The step from `before`, which was in the second `since`, to `after`. `previous` is the one that led to `before`.
    pub fn between(
        objects: &dyn Objects,
        before: Option<&State>,
        after: &State,
        since: i64,
        previous: &Self,
    ) -> Result<Self> {
        let repo = objects.repo();
        let mut step = Self::default();
        if before.is_none_or(|before| before.refs != after.refs || before.commit != after.commit) {
            step.written = written_commits(repo, after, since);
            // The two steps may share a second.
            step.written
                .retain(|commit| !previous.written.contains(commit));
        }
        let Some(before) = before else {
            return Ok(step);
        };
        if before.refs == after.refs && before.stash == after.stash {
            return Ok(step);
        }
        let Some(elsewhere) = Elsewhere::read(repo, [before, after], since) else {
            return Ok(step);
        };
        for (name, change) in changes::refs(objects, before, after)? {
            if elsewhere.explains_ref(repo, &name, &change, since) {
                step.foreign.insert(name);
            }
        }
        for stash in changes::stashes_only_in(&after.stash, &before.stash) {
            if stash
                .branch()
                .is_some_and(|branch| elsewhere.branches.contains(branch))
            {
                step.foreign.insert(stash.id.0.to_string());
            }
        }
        Ok(step)
    }

    /// Takes in a step that is a part of this one.
    pub fn include(&mut self, part: &Self) {
        self.foreign.extend(part.foreign.iter().cloned());
        self.written.extend(&part.written);
    }

    /// Records that a restore has changed the refs and stashes in `own`, and that the other changes are not its work.
    pub fn limit_to(
        &mut self,
        objects: &dyn Objects,
        before: &State,
        after: &State,
        own: &BTreeSet<String>,
    ) -> Result<()> {
        let mut stashes = changes::stashes_only_in(&before.stash, &after.stash);
        stashes.extend(changes::stashes_only_in(&after.stash, &before.stash));
        self.meanwhile = changes::refs(objects, before, after)?.into_keys().collect();
        self.meanwhile
            .extend(stashes.iter().map(|stash| stash.id.0.to_string()));
        self.meanwhile.retain(|name| !own.contains(name));
        Ok(())
    }

    /// The part that holds for a restore. What that changed is its own, whatever other worktrees were doing.
    pub fn of_restore(&self) -> Self {
        Self {
            meanwhile: self.meanwhile.clone(),
            ..Self::default()
        }
    }

    pub(super) fn is_foreign(&self, stash: &Stash) -> bool {
        let id = stash.id.0.to_string();
        self.foreign.contains(&id) || self.meanwhile.contains(&id)
    }

    /// How many refs, stashes, paths of the index and precious files this worktree changed in the step.
    pub fn count_own_changes(
        &self,
        objects: &dyn Objects,
        before: &State,
        after: &State,
    ) -> Result<u64> {
        let refs = changes::refs(objects, before, after)?;
        let mut stashes = changes::stashes_only_in(&before.stash, &after.stash);
        stashes.extend(changes::stashes_only_in(&after.stash, &before.stash));
        let count = usize::from(before.head != after.head)
            + refs
                .keys()
                .filter(|name| !self.foreign.contains(*name))
                .count()
            + stashes
                .iter()
                .filter(|stash| !self.is_foreign(stash))
                .count()
            + changes::index(objects, before, after)?.len()
            + changes::precious(before, after).len();
        Ok(count as u64)
    }
}

fn written_commits(repo: &Repo, after: &State, since: i64) -> Vec<BlobId> {
    let moves = reflog::since(repo, "HEAD", since);
    if moves.is_empty() {
        let is_new = |head: &BlobId| commit::seconds(repo, head.0).is_ok_and(|made| made > since);
        return Vec::from_iter(after.commit.filter(is_new));
    }
    let writing = moves.iter().filter(|entry| entry.wrote_commit());
    writing.map(|entry| BlobId(entry.new)).collect()
}

/// What the other worktrees have been doing during a step.
struct Elsewhere {
    /// Those that they have been on, and this one has not.
    branches: BTreeSet<String>,
    /// Those that they have made.
    commits: HashSet,
    /// Those that this worktree has been on.
    own_branches: BTreeSet<String>,
}

impl Elsewhere {
    /// `None` if there are no others.
    fn read(repo: &Repo, ends: [&State; 2], since: i64) -> Option<Self> {
        let others = worktrees::others(repo);
        if others.is_empty() {
            return None;
        }
        let mut own_branches = branches_visited(&reflog::since(repo, "HEAD", since));
        own_branches.extend(ends.iter().filter_map(|state| state.head().branch));

        let mut branches = BTreeSet::new();
        let mut commits = HashSet::default();
        for git_dir in others {
            let moves = reflog::of_worktree(repo, &git_dir, since);
            branches.extend(branches_visited(&moves));
            let writing = moves.iter().filter(|entry| entry.wrote_commit());
            commits.extend(writing.map(|entry| entry.new));
            let on = worktrees::branch_ref(repo, &git_dir);
            branches.extend(on.map(|name| head::branch_name(&name)));
        }
        branches.retain(|branch| !own_branches.contains(branch));
        Some(Self {
            branches,
            commits,
            own_branches,
        })
    }

    /// Git does not log who changed a ref, so this goes by the branches and commits that the others have been on.
    fn explains_ref(
        &self,
        repo: &Repo,
        name: &str,
        change: &Change<Option<Target>>,
        since: i64,
    ) -> bool {
        let branch = name.strip_prefix(head::BRANCHES);
        if branch.is_some_and(|branch| self.own_branches.contains(branch)) {
            return false;
        }
        if branch.is_some_and(|branch| self.branches.contains(branch)) {
            return true;
        }
        let new: Option<ObjectId> = id_of(change.to.as_ref()).map(|id| id.0);
        if new.is_some_and(|commit| self.commits.contains(&commit)) {
            return true;
        }
        let is_from_their_branch = |entry: &reflog::Entry| {
            let start = entry.message.strip_prefix("branch: Created from ");
            start.is_some_and(|start| self.branches.contains(start))
        };
        branch.is_some()
            && change.from.is_none()
            && reflog::since(repo, name, since)
                .iter()
                .any(is_from_their_branch)
    }
}

fn branches_visited(moves: &[reflog::Entry]) -> BTreeSet<String> {
    let mut branches = BTreeSet::new();
    for entry in moves {
        if let Some(ends) = entry.message.strip_prefix("checkout: moving from ")
            && let Some((left, entered)) = ends.split_once(" to ")
        {
            branches.extend([left.to_owned(), entered.to_owned()]);
        }
    }
    branches
}
