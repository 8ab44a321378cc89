//! Choosing the checkpoint to resume.

use anyhow::Result;

use crate::engine::Workspace;
use crate::git::{Repo, identity};
use crate::model::Checkpoint;
use crate::model::selector::{Place, Selector};
use crate::service::Repository;
use crate::service::share::fetch::{self, FetchRequest, decrypt_fetched};
use crate::settings;
use crate::store::{self, Address};
use crate::sync::divergence;

/// Fetches from the remote that `enable --sync` has named, if any. Without a connection, what is here must do.
pub(super) fn get_newest_work(repository: &Repository) -> Result<()> {
    let repo = repository.repo();
    if let Some(remote) = settings::SYNC.get(repo)? {
        let request = FetchRequest {
            remote: Some(remote.clone()),
            sessions: Vec::new(),
        };
        let Err(error) = fetch::fetch(repository, request) else {
            return Ok(());
        };
        repo.observer.notice(&format!(
            "{remote} may have newer work than what is resumed: {error:#}"
        ));
    }
    decrypt_fetched(repo);
    Ok(())
}

/// A session's name, or none, means its newest checkpoint, which may be at a remote.
pub(super) fn choose(workspace: &Workspace, id: Option<&str>) -> Result<Checkpoint> {
    let repo = workspace.repo();
    let mut newest = None;
    if id.is_none() && workspace.requested.is_none() {
        newest = newest_elsewhere(workspace)?;
    }
    let target = match newest {
        Some(newest) => newest,
        None => workspace.resolve(id)?,
    };

    let names_whole_session = match id.map(Selector::parse) {
        // What is no exact name is a session's prefix or title.
        Some(Selector::Word(word)) => {
            word == target.session.as_str() || workspace.resolve_exactly(word).is_err()
        }
        Some(Selector::In { place, .. }) => place == Place::Newest,
        Some(Selector::Before(_)) => false,
        None => true,
    };
    if names_whole_session && target.remote.is_none() {
        return furthest_copy(repo, target);
    }
    Ok(target)
}

/// The fetched copy that has all of the local session and more, or else `local_tip`.
fn furthest_copy(repo: &Repo, local_tip: Checkpoint) -> Result<Checkpoint> {
    let mut furthest = local_tip;
    for copy in store::tips(repo, store::TRACKING)? {
        if copy.session != furthest.session || copy.epoch < furthest.epoch {
            continue;
        }
        let divergence = divergence::between(repo, &furthest, &copy)?;
        if divergence.ahead == 0 && (divergence.behind > 0 || copy.epoch > furthest.epoch) {
            furthest = copy;
        }
    }
    Ok(furthest)
}

/// What a bare `resume` takes up in place of the current session.
fn newest_elsewhere(workspace: &Workspace) -> Result<Option<Checkpoint>> {
    let repo = workspace.repo();
    let current = workspace.tip()?;
    if let Some(remote) = settings::SYNC.get(repo)? {
        // A teammate's session may be newer still, and is not the user's work.
        let user = identity::of_user(repo).author;
        let is_own = |tip: &Checkpoint| {
            identity::of_commit(repo, tip.commit).is_ok_and(|by| by.author.same_address(&user))
        };
        let newest_first = store::tips(repo, &store::tracking_prefix(&remote))?;
        if let Some(newest) = newest_first.into_iter().find(is_own)
            && current
                .as_ref()
                .is_none_or(|current| current.time < newest.time)
        {
            // The local session may have gone on since it was pushed.
            let local = Address::local(&newest.session).tip(repo)?;
            let later_here = local.filter(|local| local.time >= newest.time);
            return Ok(later_here.or(Some(newest)));
        }
    }
    if current.is_some() {
        return Ok(None);
    }
    Ok(store::all_tips(repo)?
        .into_iter()
        .max_by_key(|tip| tip.time))
}
