//! The states that a session has seen. Each is a commit, whose tree and parents keep alive all that it names.
//!
//! The ref is outside `refs/checkpoints/`, and no push sends it. Only the holder of the session's lock may change it.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use gix::ObjectId;
use gix::object::Kind;
use serde::{Deserialize, Serialize};

use super::precious;
use super::section::{self, Kept};
use super::snapshot::Snapshot;
use super::state::State;
use super::step::Step;
use crate::git::refs::{self, Claim};
use crate::git::tree::{self, Entry as TreeEntry};
use crate::git::{ObjectBuffer, Objects, PlannedMove, Repo, commit};
use crate::model::checkpoint::now;
use crate::model::commit::{STATE_MESSAGE, encode_commit};
use crate::model::identity::Identity;
use crate::model::{BlobId, Name, RepoPath, Uid};

pub const PREFIX: &str = "refs/checkpoint-state/";
const ENTRY_FILE: &str = "state.json";
const MAX_ENTRY_SIZE: u64 = 64 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    /// As the checkpoints that have this state name it.
    pub id: Uid,
    /// The checkpoint that it was written for.
    pub checkpoint: Uid,
    pub state: State,
    /// The step that led to it.
    pub step: Step,
    /// If so, that is the first parent of its commit.
    has_previous: bool,
    kept: Kept,
}

fn claim(repo: &Repo, session: &Name) -> Claim {
    Claim {
        ref_name: format!("{PREFIX}{session}"),
        path: repo.paths().git_state_claim(session),
    }
}

/// A session's entries, newest first. It ends after an error.
pub fn walk<'a>(repo: &'a Repo, session: &Name) -> impl Iterator<Item = Result<Entry>> + use<'a> {
    let mut next = refs::read(repo, &claim(repo, session).ref_name).transpose();
    std::iter::from_fn(move || {
        let read = next.take()?.and_then(|commit| {
            let entry = read_entry(repo, commit)?;
            if entry.has_previous {
                next = commit::parents(repo, commit)?.first().copied().map(Ok);
            }
            Ok(entry)
        });
        Some(read)
    })
}

fn read_entry(repo: &Repo, commit: ObjectId) -> Result<Entry> {
    let tree = commit::tree(repo, commit)?;
    let file = tree::entry_at(repo, tree, &RepoPath::new(ENTRY_FILE))?;
    let file = file.with_context(|| format!("commit {commit} has no {ENTRY_FILE}"))?;
    let json = repo.read_at_most(file.id, Kind::Blob, MAX_ENTRY_SIZE)?;
    Ok(serde_json::from_slice(&json)?)
}

/// Adds the state of `checkpoint`, with copies of its precious files. A log that cannot be read is started afresh.
pub fn append(
    objects: &ObjectBuffer,
    session: &Name,
    checkpoint: Uid,
    snapshot: &Snapshot,
    step: Step,
) -> Result<()> {
    let repo = objects.repo();
    for (path, version) in &snapshot.state.precious {
        precious::keep(repo, &snapshot.key, session, path, *version)?;
    }
    let mut kept = Kept::default();
    for bucket in &snapshot.buckets {
        kept.extend(&bucket.kept);
    }
    let stashes = snapshot.state.stash.iter().map(|stash| stash.id);
    for BlobId(commit) in stashes.chain(snapshot.state.commit) {
        if repo.contains(commit) {
            kept.add(Kind::Commit, commit);
        }
    }

    let newest = refs::read(repo, &claim(repo, session).ref_name).unwrap_or_default();
    let previous = newest.filter(|commit| read_entry(repo, *commit).is_ok());
    let mut entry = Entry {
        id: snapshot.id,
        checkpoint,
        state: snapshot.state.clone(),
        step,
        has_previous: false,
        kept,
    };
    let commit = add_commit(objects, &mut entry, previous)?;
    move_ref(objects, session, commit)
}

fn add_commit(
    objects: &ObjectBuffer,
    entry: &mut Entry,
    previous: Option<ObjectId>,
) -> Result<ObjectId> {
    entry.has_previous = previous.is_some();
    let file = objects.add(Kind::Blob, serde_json::to_vec(entry)?)?;
    let mut entries = entry.kept.entries();
    entries.push((ENTRY_FILE.to_owned(), TreeEntry::blob(file)));
    let tree = tree::write(objects, &entries)?;
    let parents = previous.into_iter().chain(entry.kept.parents());
    let data = encode_commit(tree, parents, now(), &Identity::default(), STATE_MESSAGE);
    objects.add(Kind::Commit, data)
}

fn move_ref(objects: &ObjectBuffer, session: &Name, new: ObjectId) -> Result<()> {
    let repo = objects.repo();
    let claim = claim(repo, session);
    claim.clear_stale_lock(repo)?;
    objects.flush_for(&[PlannedMove { claim: &claim, new }])?;
    let is_moved = claim.swap(repo, refs::value(repo, &claim.ref_name)?, new)?;
    ensure!(is_moved, "another program has moved {}", claim.ref_name);
    Ok(())
}

/// Removes the lock of the session's ref if a crash has left it.
pub fn clear_stale_lock(repo: &Repo, session: &Name) -> Result<()> {
    claim(repo, session).clear_stale_lock(repo)
}

/// Writes the log again with only the `entries`, which are newest first, and lets go of what the others needed.
pub fn replace(objects: &ObjectBuffer, session: &Name, entries: Vec<Entry>) -> Result<()> {
    let repo = objects.repo();
    let mut digests = HashSet::new();
    let mut newest = None;
    for mut entry in entries.into_iter().rev() {
        // A tool that rewrites history, and then `git gc`, may have taken what it names.
        if entry.kept.all().all(|id| objects.contains(id)) {
            digests.extend(entry.state.precious.values().map(|version| version.digest));
            newest = Some(add_commit(objects, &mut entry, newest)?);
        }
    }
    let Some(newest) = newest else {
        return delete(repo, session);
    };
    move_ref(objects, session, newest)?;
    refs::drop_reflog(repo, &claim(repo, session).ref_name)?;
    precious::release(repo, session, &digests)
}

pub fn delete(repo: &Repo, session: &Name) -> Result<()> {
    refs::delete(repo, &claim(repo, session).ref_name)?;
    precious::release(repo, session, &HashSet::new())
}

impl Entry {
    /// The paths of which it holds some content: staged, or precious.
    pub fn paths_with_content(&self, repo: &Repo) -> Result<Vec<RepoPath>> {
        let mut paths = Vec::from_iter(self.state.precious.keys().cloned());
        for (path, stages) in self.state.staged(repo)? {
            if !stages.is_empty() {
                paths.push(path);
            }
        }
        Ok(paths)
    }

    /// Lets go of the content of the paths that are `unwanted`. The index then seems to have agreed with HEAD there.
    pub fn take_out(
        &mut self,
        objects: &ObjectBuffer,
        unwanted: &dyn Fn(&RepoPath) -> bool,
    ) -> Result<()> {
        self.state.precious.retain(|path, _| !unwanted(path));
        let mut staged = self.state.staged(objects)?;
        if !staged.keys().any(unwanted) {
            return Ok(());
        }
        // The same items make the same buckets, so this finds what they have kept.
        for bucket in section::store(objects, staged.clone(), &[])? {
            self.kept.remove(&bucket.kept);
        }
        staged.retain(|path, _| !unwanted(path));
        self.state.staged.clear();
        for bucket in section::store(objects, staged, &[])? {
            self.kept.extend(&bucket.kept);
            self.state.staged.push(bucket.list);
        }
        Ok(())
    }
}
