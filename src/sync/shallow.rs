//! Mending the sessions that a shallow fetch has cut.
//!
//! With our refspecs set, `git fetch --depth` makes a boundary in each of the remote's sessions. Git then ignores the
//! checkpoints before it, in the local session too, and its gc deletes them. The project's own boundaries stay.

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::hashtable::HashSet;

use crate::git::refs::{self, RefValue};
use crate::git::transport::{self, Endpoint, shallow};
use crate::git::{Objects, Repo, commit, rev_list};
use crate::model::commit::{ENCRYPTION_TRAILER, NOTES_TRAILER, decode};
use crate::store::TRACKING;

/// A checkpoint, or a commit of notes or of ciphertext, that git takes for the start of history.
struct Cut {
    commit: ObjectId,
    parents: Vec<ObjectId>,
    /// If it is false, only the project's history is cut off, which is what the user asked for.
    hides_ours: bool,
}

/// Whether git ignores some checkpoints or notes, because of a boundary.
pub fn has_cut_sessions(repo: &Repo) -> Result<bool> {
    Ok(cuts(repo)?.iter().any(|cut| cut.hides_ours))
}

/// Removes the boundaries in sessions whose earlier commits are still here. It needs no remote.
pub fn reconnect(repo: &Repo) -> Result<()> {
    let mut cuts = cuts(repo)?;
    cuts.retain(|cut| cut.parents.iter().all(|parent| repo.contains(*parent)));
    if !rev_list::is_connected(repo, &parents_of(&cuts)) {
        cuts.retain(|cut| rev_list::is_connected(repo, &cut.parents));
    }
    if cuts.is_empty() {
        return Ok(());
    }
    shallow::remove_boundaries(repo, &cuts.iter().map(|cut| cut.commit).collect())
}

/// Fetches what is cut off from the sessions that have just been fetched from `endpoint`, and reconnects it.
pub fn refill_or_warn(repo: &Repo, endpoint: &Endpoint) {
    if let Err(error) = refill(repo, endpoint) {
        repo.observer.notice(&format!(
            "a shallow fetch has cut off earlier checkpoints, and 'git fetch --unshallow' may be needed to get them back: {error:#}"
        ));
    }
}

fn refill(repo: &Repo, endpoint: &Endpoint) -> Result<()> {
    let remote = &endpoint.remote;
    // One boundary can hide another, so there may be several rounds.
    let mut tried = HashSet::default();
    loop {
        reconnect(repo)?;
        let mut cuts = cuts(repo)?;
        cuts.retain(|cut| cut.hides_ours && !tried.contains(&cut.commit));
        if !cuts.is_empty() {
            let at_remote = rev_list::commits_beyond(repo, &fetched_tips(repo, remote)?, &[])?;
            cuts.retain(|cut| at_remote.contains(&cut.commit));
        }
        if cuts.is_empty() {
            return Ok(());
        }
        tried.extend(cuts.iter().map(|cut| cut.commit));
        transport::fetch_history(repo, endpoint, &parents_of(&cuts))?;
    }
}

fn fetched_tips(repo: &Repo, remote: &str) -> Result<Vec<ObjectId>> {
    let mut tips = Vec::new();
    for value in refs::below(repo, &format!("{TRACKING}{remote}/"))?.into_values() {
        if let RefValue::At(tip) = value {
            tips.push(tip);
        }
    }
    Ok(tips)
}

fn cuts(repo: &Repo) -> Result<Vec<Cut>> {
    let boundaries = shallow::boundaries(repo)?.into_iter();
    Ok(boundaries.filter_map(|id| cut_at(repo, id)).collect())
}

/// `None` if the commit is the project's, or cannot be read.
fn cut_at(repo: &Repo, id: ObjectId) -> Option<Cut> {
    if !repo.contains(id) {
        return None;
    }
    let data = commit::read(repo, id).ok()?;
    let hides_ours = match decode(id, &data).ok()? {
        Some(checkpoint) => checkpoint.previous.is_some(),
        None if data.contains_str(NOTES_TRAILER) || data.contains_str(ENCRYPTION_TRAILER) => true,
        None => return None,
    };
    Some(Cut {
        commit: id,
        parents: commit::parents(repo, id).ok()?,
        hides_ours,
    })
}

fn parents_of(cuts: &[Cut]) -> Vec<ObjectId> {
    cuts.iter().flat_map(|cut| &cut.parents).copied().collect()
}
