//! Joining a session's commits again, after one was lost or a tool such as `git filter-branch` has rewritten them.

use anyhow::Result;
use gix::ObjectId;
use gix::hashtable::HashMap;
use gix::object::Kind;

use super::address::Address;
use super::remains::Remains;
use crate::git::{ObjectBuffer, Objects, Repo, commit, damage, diff, identity};
use crate::model::Checkpoint;
use crate::model::commit::{decode, encode};

/// The checkpoints that can be reached from a tip.
pub(super) struct Chain {
    /// Oldest first.
    pub links: Vec<Link>,
    /// The commits in between that cannot be read.
    pub lost: Vec<ObjectId>,
    /// A shallow clone lacks the checkpoints before these.
    is_cut: bool,
}

pub(super) struct Link {
    pub checkpoint: Checkpoint,
    /// The project's commit among its parents.
    base_parent: Option<ObjectId>,
    follows_gap: bool,
    was_rewritten: bool,
}

/// Whether the parents of a checkpoint's commit are no longer the commits that its trailers name.
pub fn was_rewritten(repo: &Repo, checkpoint: &Checkpoint) -> Result<bool> {
    let data = repo.read(checkpoint.commit, Kind::Commit)?;
    let Some(stated) = decode(checkpoint.commit, &data)? else {
        return Ok(false);
    };
    let mut parents = commit::parents(repo, checkpoint.commit)?.into_iter();
    if stated.previous.is_some() && parents.next() != stated.previous {
        return Ok(true);
    }
    Ok(parents.any(|base| Some(base) != stated.head.commit))
}

impl Chain {
    pub fn ending_in(repo: &Repo, tip: Checkpoint, remains: &Remains) -> Result<Self> {
        let mut chain = Self {
            links: Vec::new(),
            lost: Vec::new(),
            is_cut: false,
        };
        let mut next = Some(tip);
        while let Some(checkpoint) = next {
            next = chain.add(repo, checkpoint, remains)?;
        }
        chain.links.reverse();
        Ok(chain)
    }

    /// Adds a checkpoint, and returns the one to put before it.
    fn add(
        &mut self,
        repo: &Repo,
        checkpoint: Checkpoint,
        remains: &Remains,
    ) -> Result<Option<Checkpoint>> {
        let parents = commit::parents(repo, checkpoint.commit)?;
        let mut link = Link {
            base_parent: parents.first().copied(),
            follows_gap: false,
            was_rewritten: was_rewritten(repo, &checkpoint)?,
            checkpoint,
        };
        let mut previous = None;
        if link.checkpoint.previous.is_some()
            && let Some(&parent) = parents.first()
        {
            if damage::is_intact(repo, parent)? {
                // If the tool has dropped all the earlier checkpoints as empty, the first parent is the base.
                previous = Address::of(&link.checkpoint).load(repo, parent)?;
                previous.take_if(|previous| !precedes(previous, &link.checkpoint));
                if previous.is_some() {
                    link.base_parent = parents.get(1).copied();
                }
            } else if repo.is_shallow() && !damage::has_corrupt_file(repo, parent)? {
                self.is_cut = true;
            } else {
                self.lost.push(parent);
                link.follows_gap = true;
                link.base_parent = parents.get(1).copied();
                previous = remains.newest_before(&link.checkpoint).cloned();
            }
        }
        self.links.push(link);
        Ok(previous)
    }

    pub fn was_rewritten(&self) -> bool {
        !self.is_cut && self.links.iter().any(|link| link.was_rewritten)
    }

    /// Adds new commits from the first link that is wrong, with `epoch`. Returns every checkpoint, oldest first.
    pub fn join(&self, objects: &ObjectBuffer, epoch: u64) -> Result<Vec<Checkpoint>> {
        let user = identity::of_user(objects.repo());
        let mut new_bases: HashMap<ObjectId, ObjectId> = HashMap::default();
        let mut joined: Vec<Checkpoint> = Vec::new();
        let mut must_write = false;
        for link in &self.links {
            let mut checkpoint = link.checkpoint.clone();
            let previous = joined.last();
            let is_cut_here = self.is_cut && previous.is_none();
            must_write |= !is_cut_here && (link.follows_gap || link.was_rewritten);
            if !must_write {
                joined.push(checkpoint);
                continue;
            }
            if let Some(old) = checkpoint.head.commit {
                new_bases.extend(link.base_parent.map(|new| (old, new)));
                checkpoint.head.commit = Some(*new_bases.get(&old).unwrap_or(&old));
            }
            checkpoint.previous = previous.map(|previous| previous.commit);
            checkpoint.epoch = epoch;
            if link.follows_gap || link.was_rewritten {
                measure_again(objects, previous, &mut checkpoint);
            }
            let with_base = link.base_parent.is_some()
                || (link.follows_gap && has_new_base(objects, previous, &checkpoint));
            let made_by = identity::of_commit(objects.repo(), checkpoint.commit)?;
            let data = encode(&checkpoint, with_base, &made_by.rewritten_by(&user));
            checkpoint.commit = objects.add(Kind::Commit, data)?;
            joined.push(checkpoint);
        }
        Ok(joined)
    }
}

fn precedes(earlier: &Checkpoint, later: &Checkpoint) -> bool {
    earlier.number < later.number && earlier.session_id == later.session_id
}

fn has_new_base(objects: &ObjectBuffer, previous: Option<&Checkpoint>, new: &Checkpoint) -> bool {
    let base = new.head.commit;
    previous.is_none_or(|previous| previous.head.commit != base)
        && base.is_some_and(|base| objects.contains(base))
}

/// If a tree is damaged, the old figures stay.
fn measure_again(objects: &ObjectBuffer, previous: Option<&Checkpoint>, new: &mut Checkpoint) {
    let before = match previous {
        Some(previous) => previous.tree,
        None => commit::tree_or_empty(objects.repo(), new.head.commit),
    };
    if let Ok(changes) = diff::trees(objects, before, new.tree) {
        new.changes = diff::measure(objects, &changes);
    }
}
