//! The commits of an encrypted session's ref: all that the remote can read.

use anyhow::{Context, Result, bail, ensure};
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::object::Kind;
use gix::objs::CommitRef;

use super::parts::MAX_PART_SIZE;
use crate::git::quarantine::Quarantine;
use crate::git::tree::{self, Entry};
use crate::git::{Objects, Repo, commit, identity};
use crate::model::checkpoint::now;
use crate::model::commit::{ENCRYPTION_TRAILER, encode_commit};
use crate::model::{Error, ErrorKind};

const VERSION: &str = "1";
/// Its bundle needs nothing from the earlier commits.
const WHOLE: &str = "Encrypted session";
/// Its bundle builds on that of its first parent.
const INCREMENTAL: &str = "Encrypted checkpoints";
/// So many fit the four digits of their names.
const MAX_PARTS: usize = 10_000;

fn part_name(index: usize) -> String {
    format!("part-{index:04}")
}

/// What a bundle needs of the earlier ones.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    Incremental,
}

pub struct NewCommit<'a> {
    pub extent: Extent,
    pub parts: &'a [ObjectId],
    /// The ref's last commit, unless the ref is new or is to be replaced.
    pub previous: Option<ObjectId>,
    /// The project's commits that the bundle builds on. As parents they stay at the remote when their branch is
    /// deleted. They leave as plain text, so the remote must have them already.
    pub published_bases: &'a [ObjectId],
}

/// Adds the commit and its parts to the repository.
pub fn write(repo: &Repo, quarantine: &Quarantine, new: &NewCommit) -> Result<ObjectId> {
    ensure!(new.parts.len() <= MAX_PARTS, "the session is too large");
    let mut entries = Vec::new();
    for (index, &id) in new.parts.iter().enumerate() {
        entries.push((part_name(index), Entry::blob(id)));
    }
    let tree = quarantine.add(Kind::Tree, tree::encode(&entries)?)?;

    let subject = match new.extent {
        Extent::Whole => WHOLE,
        Extent::Incremental => INCREMENTAL,
    };
    let message = format!("{subject}\n{ENCRYPTION_TRAILER}{VERSION}\n");
    let parents = new.previous.iter().chain(new.published_bases).copied();
    let data = encode_commit(tree, parents, now(), &identity::of_user(repo), &message);
    let commit = quarantine.add(Kind::Commit, data)?;
    quarantine.keep(&[new.parts, &[tree, commit]].concat())?;
    Ok(commit)
}

pub struct WireCommit {
    pub parts: Vec<ObjectId>,
    /// The commit whose bundle this one's builds on.
    pub builds_on: Option<ObjectId>,
    pub parents: Vec<ObjectId>,
}

pub fn read(repo: &Repo, id: ObjectId) -> Result<WireCommit> {
    let data = commit::read(repo, id)?;
    let commit = CommitRef::from_bytes(&data, repo.hash())?;
    let message = commit.message.to_str_lossy();
    let (subject, version) = message
        .split_once(ENCRYPTION_TRAILER)
        .context("one of its commits is not of git checkpoint")?;
    if version.trim() != VERSION {
        let message = "it was encrypted by a later release";
        bail!(Error::new(ErrorKind::NewerFormat, message).hint("upgrade git-checkpoint"));
    }
    let mut builds_on = None;
    if subject.trim() != WHOLE {
        let parent = commit.parents().next();
        builds_on = Some(parent.context("its earlier commits are missing")?);
    }

    let entries = tree::read(repo, commit.tree())?;
    ensure!(entries.len() <= MAX_PARTS, "it has too many parts");
    let mut parts = Vec::new();
    for (index, (name, entry)) in entries.iter().enumerate() {
        let expected = part_name(index);
        ensure!(*name == expected.as_bytes(), "{expected} is missing");
        // A partial clone may not have the part yet. Its size is checked again when it is read.
        let is_oversize = repo
            .header(entry.id)
            .is_ok_and(|header| header.size > MAX_PART_SIZE);
        ensure!(!is_oversize, "{expected} is larger than the limit of 50 MB");
        parts.push(entry.id);
    }
    Ok(WireCommit {
        parts,
        builds_on,
        parents: commit.parents().collect(),
    })
}
