//! Reading commits, and finding those that no ref leads to.

use std::collections::HashSet;

use anyhow::Result;
use gix::ObjectId;
use gix::object::Kind;
use gix::objs::CommitRefIter;

use super::objects::Objects;
use super::repo::Repo;
use crate::model::RepoPath;

/// A checkpoint may name any object as its base, and a remote may send any as a commit.
const MAX_SIZE: u64 = 64 << 20;

/// The bytes of a commit object.
pub fn read(repo: &Repo, commit: ObjectId) -> Result<Vec<u8>> {
    repo.read_at_most(commit, Kind::Commit, MAX_SIZE)
}

pub fn tree(repo: &Repo, commit: ObjectId) -> Result<ObjectId> {
    let data = read(repo, commit)?;
    Ok(CommitRefIter::from_bytes(&data, repo.hash()).tree_id()?)
}

/// The tree of a project commit; the empty tree if there is no commit, or it is not in this repository.
pub fn tree_or_empty(repo: &Repo, commit: Option<ObjectId>) -> ObjectId {
    commit
        .and_then(|commit| tree(repo, commit).ok())
        .unwrap_or(repo.empty_tree())
}

pub fn parents(repo: &Repo, commit: ObjectId) -> Result<Vec<ObjectId>> {
    let data = read(repo, commit)?;
    let parents = CommitRefIter::from_bytes(&data, repo.hash()).parent_ids();
    Ok(parents.collect())
}

/// The best common ancestor, if there is one and it can be read.
pub fn merge_base(repo: &Repo, a: ObjectId, b: ObjectId) -> Option<ObjectId> {
    let bases = repo.gix.merge_bases_many(a, &[b]).ok()?;
    Some(bases.first()?.detach())
}

/// When it was committed, in seconds since 1970.
pub fn seconds(repo: &Repo, commit: ObjectId) -> Result<i64> {
    let data = read(repo, commit)?;
    Ok(CommitRefIter::from_bytes(&data, repo.hash())
        .committer()?
        .seconds())
}

/// The commit that git takes `revision` for.
pub fn named(repo: &Repo, revision: &str) -> Option<ObjectId> {
    let verify = |name: &str| {
        let git = repo
            .plumbing()
            .args(["rev-parse", "--quiet", "--verify", "--end-of-options"]);
        let id = git.arg(name).text().ok()?;
        ObjectId::from_hex(id.trim().as_bytes()).ok()
    };
    // A suffix would become part of the pattern in a revision such as ':/fix'.
    let object = verify(revision)?;
    verify(&format!("{object}^{{commit}}"))
}

/// The commit's files that the working tree lacks.
pub fn deleted_on_disk(repo: &Repo, commit: ObjectId) -> Result<Vec<RepoPath>> {
    let git = repo.plumbing().current_dir(repo.root());
    let arguments = [
        "diff-index",
        "--name-only",
        "--diff-filter=D",
        "--ignore-submodules",
        "-z",
    ];
    let listing = git.args(arguments).arg(commit.to_string()).run()?;
    let paths = listing
        .split(|byte| *byte == 0)
        .filter(|path| !path.is_empty());
    Ok(paths.map(RepoPath::new).collect())
}

/// The name of its author.
pub fn author(repo: &Repo, commit: ObjectId) -> Result<String> {
    let data = read(repo, commit)?;
    let author = CommitRefIter::from_bytes(&data, repo.hash()).author()?;
    Ok(author.name.to_string())
}

pub fn message(repo: &Repo, commit: ObjectId) -> Result<Vec<u8>> {
    let data = read(repo, commit)?;
    let message = CommitRefIter::from_bytes(&data, repo.hash()).message()?;
    Ok(message.to_vec())
}

/// The commits whose ids start with `hex`.
pub fn with_prefix(repo: &Repo, hex: &str) -> Vec<ObjectId> {
    let Ok(prefix) = gix::hash::Prefix::from_hex(hex) else {
        return Vec::new();
    };
    if hex.len() > repo.hash().len_in_hex() {
        return Vec::new();
    }
    let mut candidates = HashSet::new();
    // A pack that cannot be read has no candidates.
    let _ = repo
        .gix
        .objects
        .lookup_prefix(prefix, Some(&mut candidates));
    let commits = candidates.into_iter().filter(|id| is_commit(repo, *id));
    commits.collect()
}

/// Every commit, whether or not anything refers to it. It looks at all the repository's objects.
pub fn all(repo: &Repo) -> Result<Vec<ObjectId>> {
    let objects = repo.gix.objects.iter()?.flatten();
    Ok(objects.filter(|id| is_commit(repo, *id)).collect())
}

fn is_commit(repo: &Repo, id: ObjectId) -> bool {
    repo.header(id)
        .is_ok_and(|header| header.kind == Kind::Commit)
}
