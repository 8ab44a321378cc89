//! The changes to git's state that a restore's journal holds. Making them twice is harmless.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::changes::{Change, IndexChanges, stashes_only_in};
use super::report::{GitChange, GitItem, GitLeft};
use super::state::{HeadRef, Index};
use super::values::Upstream;
use crate::git::refs::{self, RefMove, RefValue};
use crate::git::staged::{self, Stage, Stages};
use crate::git::stash::{self, Stash};
use crate::git::{Repo, commit, head};
use crate::model::{BlobId, RepoPath};

pub(super) const CHANGED_SINCE: &str = "it has changed since";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Work {
    pub(super) refs: Vec<RefMove>,
    /// Those of the branches that come back, by their short names.
    pub(super) upstreams: BTreeMap<String, Upstream>,
    pub(super) head: Option<Change<HeadRef>>,
    pub(super) stash: Option<Change<Vec<Stash>>>,
    pub(super) index: IndexChanges,
    /// The commit that the new index belongs with.
    pub(super) commit: Option<BlobId>,
    #[serde(default)]
    pub(super) start: Option<Start>,
}

/// Where HEAD was when the changes were planned.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Start {
    pub head: HeadRef,
    pub commit: Option<BlobId>,
}

impl Work {
    pub fn is_empty(&self) -> bool {
        self.refs.is_empty() && self.head.is_none() && self.stash.is_none() && self.index.is_empty()
    }

    pub fn changes_index(&self) -> bool {
        !self.index.is_empty()
    }

    pub fn changes_entry(&self, path: &RepoPath) -> bool {
        self.index.contains_key(path)
    }

    pub fn describe(&self) -> Vec<GitChange> {
        let mut changes = Vec::new();
        let mut add = |item, name: &str, from, to| {
            let name = name.to_owned();
            changes.push(GitChange {
                item,
                name,
                from,
                to,
            });
        };
        let hex = |id: Option<BlobId>| id.map(String::from);
        if let Some(Change { from, to }) = &self.head {
            add(
                GitItem::Head,
                "HEAD",
                Some(from.to_string()),
                Some(to.to_string()),
            );
        }
        for each in &self.refs {
            let (item, name) = GitItem::of_ref(&each.name);
            add(item, name, hex(each.from), hex(each.to));
        }
        if let Some(Change { from, to }) = &self.stash {
            for stash in stashes_only_in(to, from) {
                add(GitItem::Stash, &stash.message, None, hex(Some(stash.id)));
            }
            for stash in stashes_only_in(from, to) {
                add(GitItem::Stash, &stash.message, hex(Some(stash.id)), None);
            }
        }
        for (path, Change { from, to }) in &self.index {
            add(
                GitItem::Index,
                &path.to_string(),
                describe_stages(from),
                describe_stages(to),
            );
        }
        changes
    }

    /// Makes the changes, with `message` in the reflogs. Returns those that could not be made.
    pub fn carry_out(&self, repo: &Repo, message: &str) -> Vec<GitLeft> {
        let head_before = head_ref(repo);
        let (waiting, others): (Vec<_>, Vec<_>) = self
            .refs
            .iter()
            .partition(|each| self.waits_for_head(each, head_before.as_ref()));
        let mut failed = move_refs(repo, others, message);
        if let Err(error) = self.move_head(repo, message) {
            failed.push(GitLeft::new(GitItem::Head, "HEAD", format!("{error:#}")));
        }
        if head_ref(repo) == head_before {
            let stay = waiting.iter();
            failed.extend(stay.map(|each| GitLeft::of_ref(&each.name, CHANGED_SINCE)));
        } else {
            failed.extend(move_refs(repo, waiting, message));
        }
        failed.extend(self.set_upstreams(repo));
        if let Err(error) = self.set_stash(repo) {
            failed.push(GitLeft::new(GitItem::Stash, "list", format!("{error:#}")));
        }
        match self.set_index(repo) {
            Ok(left) => failed.extend(left),
            Err(error) => failed.push(GitLeft::new(
                GitItem::Index,
                "entries",
                format!("{error:#}"),
            )),
        }
        failed
    }

    /// The names of the refs and the ids of the stashes that `carry_out` has changed, given what it `failed` at.
    pub fn changed_refs_and_stashes(&self, failed: &[GitLeft]) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for each in &self.refs {
            let (item, name) = GitItem::of_ref(&each.name);
            let was_users = |left: &GitLeft| {
                left.item == item && left.name == name && left.reason == CHANGED_SINCE
            };
            if !failed.iter().any(was_users) {
                names.insert(each.name.clone());
            }
        }
        if let Some(Change { from, to }) = &self.stash {
            let mut stashes = stashes_only_in(from, to);
            stashes.extend(stashes_only_in(to, from));
            names.extend(stashes.iter().map(|stash| stash.id.0.to_string()));
        }
        names
    }

    /// Whether `each` must wait until HEAD has left its branch. Otherwise a crash would leave HEAD on a deleted branch,
    /// or a branch that the user has switched to since would move under the index.
    fn waits_for_head(&self, each: &RefMove, head: Option<&HeadRef>) -> bool {
        let branch = head.and_then(HeadRef::branch).map(head::branch_ref);
        if branch.as_ref() != Some(&each.name) {
            return false;
        }
        let start = self.start.as_ref().map(|start| &start.head);
        let goal = self.head.as_ref().map(|change| &change.to).or(start);
        if head == goal {
            return false;
        }
        let is_in_the_way = |other: &RefMove| {
            other.name.starts_with(&format!("{}/", each.name))
                || each.name.starts_with(&format!("{}/", other.name))
        };
        head != start || !self.refs.iter().any(is_in_the_way)
    }

    fn set_upstreams(&self, repo: &Repo) -> Vec<GitLeft> {
        let mut failed = Vec::new();
        for (branch, upstream) in &self.upstreams {
            if let Err(error) = set_upstream(repo, branch, upstream) {
                let reason = format!("its upstream is not set: {error:#}");
                failed.push(GitLeft::new(GitItem::Branch, branch, reason));
            }
        }
        failed
    }

    fn move_head(&self, repo: &Repo, message: &str) -> Result<()> {
        let Some(change) = &self.head else {
            return Ok(());
        };
        let head = head::read(repo)?;
        let present = HeadRef::of(&head);
        if present.as_ref() == Some(&change.to) {
            return Ok(());
        }
        ensure!(present.as_ref() == Some(&change.from), CHANGED_SINCE);
        // The user may have committed after a crash. Without a commit, the branch was in the way of another.
        if let Some(start) = &self.start
            && let Some(commit) = head.commit
        {
            ensure!(start.commit == Some(BlobId(commit)), CHANGED_SINCE);
        }
        match &change.to {
            HeadRef::Branch(branch) => {
                let tip = head::branch_tip(repo, branch)?.map(BlobId);
                ensure!(tip == self.commit, "'{branch}' is not where it should be");
                head::attach(repo, branch, message)
            }
            HeadRef::Detached(commit) => head::detach(repo, commit.0, message),
        }
    }

    /// A stash that has been made meanwhile stays on top.
    fn set_stash(&self, repo: &Repo) -> Result<()> {
        let Some(Change { from, to }) = &self.stash else {
            return Ok(());
        };
        let present = stash::list(repo);
        let mut wanted = to.clone();
        let is_new = |stash: &&Stash| !stash.is_in(from) && !stash.is_in(to);
        wanted.extend(present.iter().filter(is_new).cloned());
        if wanted == present {
            return Ok(());
        }
        stash::set(repo, wanted)
    }

    /// Returns the paths that something else has changed meanwhile.
    fn set_index(&self, repo: &Repo) -> Result<Vec<GitLeft>> {
        if self.index.is_empty() {
            return Ok(Vec::new());
        }
        let commit = head::read(repo)?.commit;
        // On another commit, these entries would stage the reverse of what that has changed.
        ensure!(
            commit.map(BlobId) == self.commit,
            "HEAD is not where they belong"
        );
        let differences = staged::differences(repo, commit::tree_or_empty(repo, commit))?;
        let present = Index::new(repo, self.commit, differences);

        let mut wanted = Stages::new();
        let mut left = Vec::new();
        for (path, change) in &self.index {
            let stages = present.at(repo, path)?;
            // A path is removed first, and only then marked as one to be added.
            let is_halfway = stages.is_empty() && change.to.iter().any(|entry| entry.intent_to_add);
            if stages == change.from || is_halfway {
                wanted.insert(path.clone(), change.to.clone());
            } else if stages != change.to {
                left.push(GitLeft::new(GitItem::Index, path, CHANGED_SINCE));
            }
        }
        if !wanted.is_empty() {
            staged::set(repo, &wanted)?;
        }
        Ok(left)
    }
}

fn move_refs(repo: &Repo, moves: Vec<&RefMove>, message: &str) -> Vec<GitLeft> {
    let mut failed = Vec::new();
    // A ref that goes may be in the way of one that comes, as `a/b` is of `a`.
    let (deletions, others): (Vec<_>, Vec<_>) =
        moves.into_iter().partition(|each| each.to.is_none());
    for batch in [deletions, others] {
        if refs::move_with_message(repo, &batch, message).is_ok() {
            continue;
        }
        for each in batch {
            if let Err(error) = move_one(repo, each, message) {
                failed.push(GitLeft::of_ref(&each.name, format!("{error:#}")));
            }
        }
    }
    failed
}

fn head_ref(repo: &Repo) -> Option<HeadRef> {
    HeadRef::of(&head::read(repo).ok()?)
}

fn describe_stages(stages: &[Stage]) -> Option<String> {
    let first = stages.first()?;
    if first.stage != 0 {
        return Some("conflict".to_owned());
    }
    if first.intent_to_add {
        return Some("intent-to-add".to_owned());
    }
    Some(first.id.into())
}

fn move_one(repo: &Repo, each: &RefMove, message: &str) -> Result<()> {
    let value_of = |id: Option<BlobId>| RefValue::of(id.map(|id| id.0));
    let present = refs::value(repo, &each.name)?;
    if present == value_of(each.to) {
        return Ok(());
    }
    ensure!(present == value_of(each.from), CHANGED_SINCE);
    refs::move_with_message(repo, &[each], message)
}

fn set_upstream(repo: &Repo, branch: &str, upstream: &Upstream) -> Result<()> {
    let file = repo.config_file();
    file.add(&format!("branch.{branch}.remote"), &upstream.remote)?;
    file.add(&format!("branch.{branch}.merge"), &upstream.merge)?;
    Ok(())
}
