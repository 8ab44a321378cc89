//! Finding the project commits whose changes a remote has under other ids, after a rebase, a cherry-pick or a squash.
//!
//! Such a commit may go along with a session unasked, if two things hold. It is in a run of commits whose combined
//! change the remote's branches have, or other such commits have. And it gives away no content: each line that it adds
//! is on those branches, or else it is a draft line of one of their files which a checkpoint in the push has anyway.
//! Whatever cannot be read or compared counts as not merged.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;
use gix::ObjectId;

use super::changes::{Edit, EditReader, Edits};
use super::plan::PushPlan;
use super::unfiltered::UnfilteredFiles;
use crate::git::carry::file_at;
use crate::git::diff::{self, Change};
use crate::git::{Repo, commit, rev_list};
use crate::model::{Checkpoint, History, RepoPath};

/// More commits than this are a history that the remote lacks, and not a branch that it has merged.
const MAX_OUTGOING_COMMITS: usize = 1000;
/// How many of the remote's newest commits are compared.
const MAX_REMOTE_COMMITS: usize = 10_000;

/// Those of `commits` whose changes `branch_tips` have. `commits` are the plan's project commits, parents first.
pub fn among(
    repo: &Repo,
    plan: &PushPlan,
    commits: &[ObjectId],
    branch_tips: &[ObjectId],
) -> HashSet<ObjectId> {
    if commits.is_empty() || commits.len() > MAX_OUTGOING_COMMITS || branch_tips.is_empty() {
        return HashSet::new();
    }
    find(repo, plan, commits, branch_tips).unwrap_or_else(|error| {
        repo.observer.notice(&format!(
            "the project's commits could not be compared with the remote's, so they count as unpublished: {error:#}"
        ));
        HashSet::new()
    })
}

struct LocalCommit {
    id: ObjectId,
    /// The first one.
    parent: Option<ObjectId>,
    changes: Vec<Change>,
}

fn find(
    repo: &Repo,
    plan: &PushPlan,
    ids: &[ObjectId],
    branch_tips: &[ObjectId],
) -> Result<HashSet<ObjectId>> {
    let mut commits = Vec::new();
    for &id in ids {
        let parent = first_parent(repo, id)?;
        let before = commit::tree_or_empty(repo, parent);
        commits.push(LocalCommit {
            id,
            parent,
            changes: diff::trees(repo, before, commit::tree(repo, id)?)?,
        });
    }
    let mut reader = EditReader::new(repo);
    let at_remote = edits_at_remote(repo, &mut reader, &commits, branch_tips)?;
    if at_remote.is_empty() {
        return Ok(HashSet::new());
    }
    let mut comparison = Comparison {
        repo,
        reader,
        accounted_for: at_remote.clone(),
        at_remote,
        checkpoints: pushed_checkpoints(repo, plan)?,
        unfiltered: UnfilteredFiles::new(repo),
    };

    // A commit from before a rebase may match only its new copy, which a squash has hidden from the remote.
    let mut merged = HashSet::new();
    loop {
        let count_before = merged.len();
        comparison.add_merged(&commits, &mut merged)?;
        if merged.len() == count_before || merged.len() == commits.len() {
            return Ok(merged);
        }
    }
}

fn first_parent(repo: &Repo, id: ObjectId) -> Result<Option<ObjectId>> {
    Ok(commit::parents(repo, id)?.first().copied())
}

/// `last`, and its first parents for as long as they are among the `open` ones, which no whole run has covered. Newest first.
fn run_ending_at<'a>(
    last: &'a LocalCommit,
    open: &HashMap<ObjectId, &'a LocalCommit>,
) -> Vec<&'a LocalCommit> {
    let parent = |commit: &&'a LocalCommit| open.get(&commit.parent?).copied();
    std::iter::successors(Some(last), parent).collect()
}

fn paths_of<'a>(commits: impl IntoIterator<Item = &'a LocalCommit>) -> BTreeSet<RepoPath> {
    let changes = commits.into_iter().flat_map(|commit| &commit.changes);
    changes.map(|change| change.path.clone()).collect()
}

/// All that the remote's branches have done to the files of `commits`, since those parted from them.
fn edits_at_remote(
    repo: &Repo,
    reader: &mut EditReader,
    commits: &[LocalCommit],
    branch_tips: &[ObjectId],
) -> Result<Edits> {
    let parted_at = Vec::from_iter(common_start(repo, commits));
    let mut theirs = Vec::from_iter(rev_list::commits_beyond(repo, branch_tips, &parted_at)?);
    theirs.sort_by_cached_key(|id| (Reverse(commit::seconds(repo, *id).unwrap_or(0)), *id));
    theirs.truncate(MAX_REMOTE_COMMITS);

    let paths = paths_of(commits);
    let mut all = Edits::new();
    for id in theirs {
        let before = commit::tree_or_empty(repo, first_parent(repo, id)?);
        // A partial clone may lack the trees.
        let Ok(edits) = reader.between(before, commit::tree(repo, id)?, &paths) else {
            continue;
        };
        for (path, of_file) in edits {
            all.entry(path).or_default().extend(of_file);
        }
    }
    Ok(all)
}

/// The newest commit that all of `commits` descend from.
fn common_start(repo: &Repo, commits: &[LocalCommit]) -> Option<ObjectId> {
    let outgoing: HashSet<ObjectId> = commits.iter().map(|commit| commit.id).collect();
    let mut start = commits.first()?.parent?;
    for commit in commits {
        let parent = commit.parent?;
        if parent != start && !outgoing.contains(&parent) {
            start = commit::merge_base(repo, start, parent)?;
        }
    }
    Some(start)
}

/// The checkpoints that the remote has after the push, of the sessions that it sends.
fn pushed_checkpoints(repo: &Repo, plan: &PushPlan) -> Result<Vec<Checkpoint>> {
    let mut checkpoints = Vec::new();
    for session in &plan.sessions {
        if session.session_push.is_some() {
            checkpoints.extend(repo.oldest_first(&session.tip)?);
        }
    }
    checkpoints.retain(Checkpoint::has_files);
    Ok(checkpoints)
}

struct Comparison<'a> {
    repo: &'a Repo,
    reader: EditReader<'a>,
    at_remote: Edits,
    /// Those, and the edits of the commits that have been found to be merged.
    accounted_for: Edits,
    checkpoints: Vec<Checkpoint>,
    unfiltered: UnfilteredFiles<'a>,
}

impl Comparison<'_> {
    /// Goes through `commits` once, and adds to `merged` those that are accounted for.
    fn add_merged(
        &mut self,
        commits: &[LocalCommit],
        merged: &mut HashSet<ObjectId>,
    ) -> Result<()> {
        let mut open: HashMap<ObjectId, &LocalCommit> = HashMap::new();
        for commit in commits {
            open.insert(commit.id, commit);
            let run = run_ending_at(commit, &open);
            let is_whole = self.has_run(&run, commit::tree(self.repo, commit.id)?)?;
            if !is_whole && !self.has_run_with_later_work(&run, commit.id)? {
                continue;
            }
            for member in run {
                // The commit of that later work must be compared together with these.
                if is_whole {
                    open.remove(&member.id);
                }
                if !merged.contains(&member.id) && !self.gives_content_away(member)? {
                    merged.insert(member.id);
                    self.account_for(member);
                }
            }
        }
        Ok(())
    }

    fn account_for(&mut self, commit: &LocalCommit) {
        for change in &commit.changes {
            let of_file = self.accounted_for.entry(change.path.clone()).or_default();
            of_file.extend(self.reader.of_file(change));
        }
    }

    /// Whether the remote has all that was done to the files of `run`, from before it to the tree `end`.
    fn has_run(&mut self, run: &[&LocalCommit], end: ObjectId) -> Result<bool> {
        let start = run.last().and_then(|oldest| oldest.parent);
        let before = commit::tree_or_empty(self.repo, start);
        let edits = self
            .reader
            .between(before, end, &paths_of(run.iter().copied()))?;
        Ok(!edits.is_empty() && self.has_all(&edits))
    }

    /// A squash may include a commit after `last`, whose work only a checkpoint shows.
    fn has_run_with_later_work(&mut self, run: &[&LocalCommit], last: ObjectId) -> Result<bool> {
        let mut ends = Vec::new();
        for checkpoint in self.checkpoints.iter().rev() {
            if checkpoint.head.commit == Some(last) {
                ends.push(checkpoint.tree);
            }
        }
        ends.dedup();
        for end in ends {
            if self.has_run(run, end)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn has_all(&self, edits: &Edits) -> bool {
        edits.iter().all(|(path, ours)| {
            let theirs = self.accounted_for.get(path);
            theirs.is_some_and(|theirs| ours.is_subset(theirs))
        })
    }

    /// Whether `commit` has content that neither the remote's branches nor the checkpoints have.
    fn gives_content_away(&mut self, commit: &LocalCommit) -> Result<bool> {
        for change in &commit.changes {
            let mut added = self.reader.of_file(change);
            added.retain(Edit::adds_content);
            if added.is_empty() {
                continue;
            }
            // The file was committed and taken out again, so it may be one that is private.
            let Some(theirs) = self.at_remote.get(&change.path) else {
                return Ok(true);
            };
            added.retain(|edit| !theirs.contains(edit));
            if added.is_empty() {
                continue;
            }
            // The draft may be from before the filter was set up to encrypt it.
            if self.unfiltered.has_filter(&change.path) || !self.checkpoints_have(change, added)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the checkpoints' versions of the file have all that `change` has `added`. After a rebase, no single
    /// one need equal it.
    fn checkpoints_have(&mut self, change: &Change, mut added: HashSet<Edit>) -> Result<bool> {
        let mut versions = Vec::new();
        for checkpoint in &self.checkpoints {
            let version = file_at(self.repo, checkpoint.tree, &change.path)?;
            if version == change.new {
                return Ok(true);
            }
            versions.extend(version);
        }
        versions.dedup();
        for version in versions {
            let content = self.reader.of_file(&Change {
                path: change.path.clone(),
                old: None,
                new: Some(version),
            });
            added.retain(|edit| !content.contains(edit));
            if added.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
