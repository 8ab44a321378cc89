//! Finding the sessions whose changes are all in HEAD's history. It goes by content, so a squash or a rebase counts.

use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};

use anyhow::Result;
use gix::ObjectId;

use crate::engine::Workspace;
use crate::git::carry::{Clash, Winner};
use crate::git::diff::{self, Change};
use crate::git::tree::Entry;
use crate::git::{ObjectBuffer, Objects, Repo, commit, head, rev_list};
use crate::model::{Checkpoint, History, RepoPath};
use crate::service::inspect::session::changes::{SessionChanges, UsersEdits};
use crate::service::inspect::session::worktrees::Worktrees;
use crate::store;

/// The newest checkpoint of each. A session that is in use, has no changes, or cannot be judged is not among them.
pub(super) fn merged_sessions(workspace: &Workspace) -> Result<Vec<Checkpoint>> {
    let repo = workspace.repo();
    let Some(head) = head::read(repo)?.commit else {
        return Ok(Vec::new());
    };
    let worktrees = Worktrees::of(repo);
    let mut current = worktrees.current_sessions();
    current.extend(workspace.current()?);
    let mut history = ProjectHistory {
        repo,
        head,
        changes: HashMap::new(),
    };
    let mut merged = Vec::new();
    for tip in store::tips(repo, store::SESSIONS)? {
        if current.contains(&tip.session) || worktrees.is_running(&tip) {
            continue;
        }
        let objects = ObjectBuffer::scratch(workspace.repo.clone());
        match is_merged(&objects, &mut history, &tip) {
            Ok(true) => merged.push(tip),
            Ok(false) => {}
            Err(error) => repo.observer.notice(&format!(
                "{} stays, since it cannot be compared: {error:#}",
                tip.session
            )),
        }
    }
    Ok(merged)
}

fn is_merged(
    objects: &ObjectBuffer,
    history: &mut ProjectHistory,
    tip: &Checkpoint,
) -> Result<bool> {
    let checkpoints = objects.repo().oldest_first(tip)?;
    let Some(first) = checkpoints.iter().find(|each| each.has_files()) else {
        return Ok(false);
    };
    let own = SessionChanges::find(objects, &checkpoints, UsersEdits::Follow)?;
    if !own.is_complete || own.changes.is_empty() {
        return Ok(false);
    }
    // What the session began with does not count, or putting back an old version of a file would seem merged.
    let versions = history.versions_since(first.head.commit)?;
    for change in &own.changes {
        let candidates = versions.get(&change.path).map_or(&[][..], Vec::as_slice);
        if !is_in_any(objects, change, candidates)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether one of `versions` of the file has the change already, so that to merge it in would change nothing.
fn is_in_any(objects: &ObjectBuffer, change: &Change, versions: &[Option<Entry>]) -> Result<bool> {
    if versions.contains(&change.new) {
        return Ok(true);
    }
    for &version in versions {
        let clash = Clash {
            path: change.path.clone(),
            base_path: change.path.clone(),
            base: change.old,
            ours: version,
            theirs: change.new,
        };
        let merged = clash.blend(objects, Winner::Ours)?;
        if !merged.overlaps && merged.entry == version {
            return Ok(true);
        }
    }
    Ok(false)
}

/// What commits made of each path. `None` is a removal.
type Versions = HashMap<RepoPath, Vec<Option<Entry>>>;

struct ProjectHistory<'a> {
    repo: &'a Repo,
    head: ObjectId,
    /// What each commit changed, from its first parent. Many sessions ask about the same commits.
    changes: HashMap<ObjectId, Vec<Change>>,
}

impl ProjectHistory<'_> {
    /// The versions in the commits that HEAD has and `base` lacks.
    fn versions_since(&mut self, base: Option<ObjectId>) -> Result<Versions> {
        let mut versions = Versions::new();
        for id in rev_list::commits_beyond(self.repo, &[self.head], base.as_slice())? {
            let changes = match self.changes.entry(id) {
                Occupied(known) => known.into_mut(),
                Vacant(unknown) => unknown.insert(changes_of(self.repo, id)?),
            };
            for change in changes {
                let of_path = versions.entry(change.path.clone()).or_default();
                of_path.push(change.new);
            }
        }
        Ok(versions)
    }
}

fn changes_of(repo: &Repo, id: ObjectId) -> Result<Vec<Change>> {
    let before = match commit::parents(repo, id)?.first() {
        Some(&parent) => commit::tree(repo, parent)?,
        None => repo.empty_tree(),
    };
    diff::trees(repo, before, commit::tree(repo, id)?)
}
