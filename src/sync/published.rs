//! Finding the commits that a remote has published, and that a push therefore does not publish.
//!
//! Only what the remote lists now counts. Our tracking branches say what it once had, and it may have purged that.

use std::collections::BTreeMap;

use anyhow::Result;
use gix::ObjectId;

use crate::git::refs::{self, RefValue};
use crate::git::transport::{self, Endpoint};
use crate::git::{self, Objects, Repo, rev_list};
use crate::model::commit::decode;

const BRANCHES: &str = "refs/heads/";
const TAGS: &str = "refs/tags/";
const TRACKING_BRANCHES: &str = "refs/remotes/";

/// The objects that `remote_refs` name and that we have too.
///
/// A branch that has moved on may hold the commits that `sessions` were made on, or their changes. Only its history
/// can tell, so that is fetched if it would matter. No ref changes.
pub fn shared_commits(
    repo: &Repo,
    endpoint: &Endpoint,
    remote_refs: &BTreeMap<String, ObjectId>,
    sessions: &[ObjectId],
) -> Result<Vec<ObjectId>> {
    let mut shared = present(repo, remote_refs);
    let UnknownTips { followed, others } = unknown_tips(repo, endpoint, remote_refs)?;
    if !followed.is_empty() && !project_commits(repo, sessions, &shared)?.is_empty() {
        fetch_history(repo, endpoint, &followed);
        shared = present(repo, remote_refs);
    }
    if !others.is_empty() && sends_fetched_commits(repo, sessions, &shared)? {
        fetch_history(repo, endpoint, &others);
        shared = present(repo, remote_refs);
    }
    Ok(shared)
}

fn fetch_history(repo: &Repo, endpoint: &Endpoint, tips: &[ObjectId]) {
    if let Err(error) = transport::fetch_history(repo, endpoint, tips) {
        repo.observer.notice(&format!(
            "the branches that have moved at {endpoint} could not be fetched, so their commits count as unpublished: {error:#}"
        ));
    }
}

pub fn branches_and_tags(remote_refs: &BTreeMap<String, ObjectId>) -> BTreeMap<String, ObjectId> {
    let mut refs = remote_refs.clone();
    refs.retain(|name, _| name.starts_with(BRANCHES) || name.starts_with(TAGS));
    refs
}

fn present(repo: &Repo, remote_refs: &BTreeMap<String, ObjectId>) -> Vec<ObjectId> {
    let is_present = git::presence_test(repo);
    let mut ids: Vec<ObjectId> = remote_refs.values().copied().collect();
    ids.retain(|id| is_present(*id));
    ids
}

/// The tips that we lack.
struct UnknownTips {
    /// Those of the branches that we follow.
    followed: Vec<ObjectId>,
    /// Those of other branches and of tags.
    others: Vec<ObjectId>,
}

fn unknown_tips(
    repo: &Repo,
    endpoint: &Endpoint,
    remote_refs: &BTreeMap<String, ObjectId>,
) -> Result<UnknownTips> {
    let prefix = format!("{TRACKING_BRANCHES}{}/", endpoint.remote);
    let tracking = refs::below(repo, &prefix)?;
    let is_present = git::presence_test(repo);
    // In a shallow clone, the other refs would bring all the history that the user chose to do without.
    let wants_others = !repo.is_shallow();
    let mut followed = Vec::new();
    let mut others = Vec::new();
    for (name, id) in remote_refs {
        let branch = name.strip_prefix(BRANCHES);
        if (branch.is_none() && !name.starts_with(TAGS)) || is_present(*id) {
            continue;
        }
        if branch.is_some_and(|branch| tracking.contains_key(&format!("{prefix}{branch}"))) {
            followed.push(*id);
        } else if wants_others {
            others.push(*id);
        }
    }
    Ok(UnknownTips { followed, others })
}

/// Those that would leave with `sessions`.
fn project_commits(
    repo: &Repo,
    sessions: &[ObjectId],
    shared: &[ObjectId],
) -> Result<Vec<ObjectId>> {
    let mut leaving = Vec::from_iter(rev_list::commits_beyond(repo, sessions, shared)?);
    leaving.retain(|id| !is_checkpoint(repo, *id));
    Ok(leaving)
}

/// Whether a project commit would leave that some remote once had. One that none had is not worth a fetch of
/// branches that we do not follow.
fn sends_fetched_commits(repo: &Repo, sessions: &[ObjectId], shared: &[ObjectId]) -> Result<bool> {
    let leaving = project_commits(repo, sessions, shared)?;
    let mut once_published = shared.to_vec();
    for value in refs::below(repo, TRACKING_BRANCHES)?.into_values() {
        if let RefValue::At(tip) = value
            && repo.contains(tip)
        {
            once_published.push(tip);
        }
    }
    let never_published = rev_list::commits_beyond(repo, &leaving, &once_published)?;
    Ok(never_published.len() < leaving.len())
}

fn is_checkpoint(repo: &Repo, id: ObjectId) -> bool {
    git::commit::read(repo, id).is_ok_and(|data| matches!(decode(id, &data), Ok(Some(_))))
}
