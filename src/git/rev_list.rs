//! Listing the objects that some commits reach and others do not.

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::hashtable::HashSet;

use super::repo::Repo;
use crate::model::RepoPath;
use crate::model::id::parse_object_id;

pub struct ListedObject {
    pub id: ObjectId,
    /// Where the commit that brings it in has it. It is empty for a commit or a root tree.
    pub path: RepoPath,
}

/// What `tips` reach and `known` do not, oldest commit first, each followed by the objects that it brings in.
pub fn objects_beyond(
    repo: &Repo,
    tips: &[ObjectId],
    known: &[ObjectId],
) -> Result<Vec<ListedObject>> {
    let options = ["--in-commit-order", "--reverse", "--topo-order"];
    list_objects(repo, &options, tips, known)
}

/// The objects of `commits` themselves, without those of their ancestors.
pub fn objects_in(repo: &Repo, commits: &[ObjectId]) -> Result<Vec<ListedObject>> {
    list_objects(repo, &["--no-walk"], commits, &[])
}

/// The objects of the newest `count` commits that `tips` reach, newest first.
pub fn recent_objects(repo: &Repo, tips: &[ObjectId], count: usize) -> Result<Vec<ListedObject>> {
    list_objects(repo, &[&format!("--max-count={count}")], tips, &[])
}

fn list_objects(
    repo: &Repo,
    options: &[&str],
    tips: &[ObjectId],
    known: &[ObjectId],
) -> Result<Vec<ListedObject>> {
    let mut options = options.to_vec();
    options.push("--objects");
    if repo.is_partial() {
        options.push("--missing=allow-promisor");
    }
    let mut objects = Vec::new();
    for line in run(repo, &options, tips, known)?.lines() {
        let (id, path) = line.split_once_str(" ").unwrap_or((line, b""));
        if let Some(id) = parse_object_id(id) {
            let path = RepoPath::new(path);
            objects.push(ListedObject { id, path });
        }
    }
    Ok(objects)
}

/// The bytes on disk of what `tips` reach and `known` do not.
pub fn disk_usage(repo: &Repo, tips: &[ObjectId], known: &[ObjectId]) -> Result<u64> {
    let options = ["--objects", "--disk-usage", "--missing=allow-any"];
    let printed = run(repo, &options, tips, known)?;
    Ok(printed.trim().to_str_lossy().parse().unwrap_or(0))
}

/// The commits that `tips` reach and `known` do not.
pub fn commits_beyond(repo: &Repo, tips: &[ObjectId], known: &[ObjectId]) -> Result<HashSet> {
    let printed = run(repo, &[], tips, known)?;
    Ok(printed.lines().filter_map(parse_object_id).collect())
}

/// Some commits, and where they rest on others.
#[derive(Default)]
pub struct Range {
    pub commits: Vec<ObjectId>,
    /// The parents of those that are not among them.
    pub boundary: Vec<ObjectId>,
}

/// As `commits_beyond`, with the boundary.
pub fn range(repo: &Repo, tips: &[ObjectId], known: &[ObjectId]) -> Result<Range> {
    let mut range = Range::default();
    for line in run(repo, &["--boundary"], tips, known)?.lines() {
        match line.strip_prefix(b"-") {
            Some(id) => range.boundary.extend(parse_object_id(id)),
            None => range.commits.extend(parse_object_id(line)),
        }
    }
    Ok(range)
}

/// The objects that a partial clone lacks, among those that `tips` reach and `known` do not.
pub fn missing_beyond(repo: &Repo, tips: &[ObjectId], known: &[ObjectId]) -> Result<Vec<ObjectId>> {
    let printed = run(repo, &["--objects", "--missing=print"], tips, known)?;
    let missing = printed.lines().filter_map(|line| line.strip_prefix(b"?"));
    Ok(missing.filter_map(parse_object_id).collect())
}

/// Whether all that `commits` reach is here, as git checks it after a fetch.
pub fn is_connected(repo: &Repo, commits: &[ObjectId]) -> bool {
    let mut options = vec!["--objects", "--quiet", "--not", "--all", "--not"];
    if repo.is_partial() {
        options.push("--missing=allow-promisor");
    }
    run(repo, &options, commits, &[]).is_ok()
}

fn run(repo: &Repo, options: &[&str], tips: &[ObjectId], known: &[ObjectId]) -> Result<Vec<u8>> {
    if tips.is_empty() {
        return Ok(Vec::new());
    }
    let included = tips.iter().map(|id| format!("{id}\n"));
    let excluded = known.iter().map(|id| format!("^{id}\n"));
    let revisions: String = included.chain(excluded).collect();
    repo.plumbing()
        .arg("rev-list")
        .args(options)
        .arg("--stdin")
        .feed(revisions.as_bytes())
}
