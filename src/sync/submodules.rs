//! Finding the submodule commits that outgoing commits record, and that nobody else can get.
//!
//! Plain `git fetch` tries to get each submodule commit that a new commit records, and fails if it cannot. So one such
//! checkpoint would break `git pull` for every teammate whose fetches bring sessions.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use gix::ObjectId;
use gix::hashtable::HashMap;
use gix::object::Kind;

use super::outgoing::UnpushedSubmodule;
use crate::git::refs::{self, RefValue};
use crate::git::tree::{self, EntryKind};
use crate::git::{self, Objects, Repo, commit, rev_list};
use crate::model::RepoPath;
use crate::store::TRACKING;

const MAX_GITMODULES_SIZE: u64 = 16 << 20;

/// The refs of a submodule that stand for what its remotes have. Tags are nearly always fetched ones.
const PUBLISHED: [&str; 3] = ["refs/remotes/", "refs/tags/", TRACKING];

pub fn unpushed(repo: &Repo, outgoing: &[ObjectId]) -> Result<Vec<UnpushedSubmodule>> {
    let mut unpushed = Vec::new();
    for (path, commits) in recorded_commits(repo, outgoing)? {
        // As in git's own check, a submodule that is not checked out has no commit of ours.
        let Ok(submodule) = repo.open_nested(&path) else {
            continue;
        };
        for commit in unpublished(&submodule, commits)? {
            unpushed.push(UnpushedSubmodule {
                path: path.clone(),
                commit: commit.to_string(),
            });
        }
    }
    Ok(unpushed)
}

/// For each submodule, the commits that one of `outgoing` is the first to record.
fn recorded_commits(
    repo: &Repo,
    outgoing: &[ObjectId],
) -> Result<BTreeMap<RepoPath, BTreeSet<ObjectId>>> {
    let gitmodules_path = RepoPath::new(".gitmodules");
    let mut paths_by_blob: HashMap<ObjectId, Vec<RepoPath>> = HashMap::default();
    let mut recorded: BTreeMap<RepoPath, BTreeSet<ObjectId>> = BTreeMap::new();
    for &id in outgoing {
        let root = commit::tree_or_empty(repo, Some(id));
        let Ok(Some(gitmodules)) = tree::entry_at(repo, root, &gitmodules_path) else {
            continue;
        };
        let paths = paths_by_blob
            .entry(gitmodules.id)
            .or_insert_with(|| submodule_paths(repo, gitmodules.id).unwrap_or_default());
        let parents = commit::parents(repo, id)?;
        for path in paths.iter() {
            let Some(linked) = gitlink(repo, id, path) else {
                continue;
            };
            let has_same = |parent: &ObjectId| gitlink(repo, *parent, path) == Some(linked);
            if !parents.iter().any(has_same) {
                recorded.entry(path.clone()).or_default().insert(linked);
            }
        }
    }
    Ok(recorded)
}

/// `None` if the `.gitmodules` file cannot be read. Git then knows of no submodule either.
fn submodule_paths(repo: &Repo, gitmodules: ObjectId) -> Option<Vec<RepoPath>> {
    let text = repo.read_at_most(gitmodules, Kind::Blob, MAX_GITMODULES_SIZE);
    git::paths_in_gitmodules(&text.ok()?)
}

/// The submodule commit that the commit `id` has at `path`.
fn gitlink(repo: &Repo, id: ObjectId, path: &RepoPath) -> Option<ObjectId> {
    let root = commit::tree_or_empty(repo, Some(id));
    let entry = tree::entry_at(repo, root, path).ok()??;
    if entry.kind != EntryKind::Commit {
        return None;
    }
    Some(entry.id)
}

fn unpublished(submodule: &Repo, commits: BTreeSet<ObjectId>) -> Result<Vec<ObjectId>> {
    let mut published = Vec::new();
    for prefix in PUBLISHED {
        for value in refs::below(submodule, prefix)?.into_values() {
            if let RefValue::At(tip) = value
                && submodule.contains(tip)
            {
                published.push(tip);
            }
        }
    }
    let mut commits = Vec::from_iter(commits);
    commits.retain(|commit| submodule.contains(*commit));
    let only_here = rev_list::commits_beyond(submodule, &commits, &published)?;
    commits.retain(|commit| only_here.contains(commit));
    Ok(commits)
}
