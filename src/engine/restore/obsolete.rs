//! Deciding whether an interrupted restore can still be finished, and giving it up if not.

use std::collections::HashSet;

use anyhow::Result;

use super::finish::{PostApply, stop_holding};
use crate::engine::access::Access;
use crate::engine::transaction::Transaction;
use crate::git::{Repo, head, index};
use crate::model::text::listing;
use crate::model::{RepoPath, Uid};
use crate::store::Session;
use crate::worktree::checkout::journal::{self, Journal, WrittenAt};
use crate::worktree::checkout::{interrupted, originals, rescue};

const MAX_NAMED_PATHS: usize = 20;

pub enum Verdict {
    Finish,
    /// HEAD has been switched, and the index has changed since the restore began: by that switch, or by the user.
    FinishWithoutSwitch,
    /// With the reason.
    GiveUp(String),
}

pub fn verdict(
    repo: &Repo,
    session: &Session,
    journal: &Journal<PostApply>,
    written: WrittenAt,
) -> Result<Verdict> {
    let post_apply = &journal.post_apply;
    // Each ref and each entry of the index is changed only if it is still what it was.
    if post_apply.files_done.is_some() {
        return Ok(Verdict::Finish);
    }
    if let Some(switch) = &post_apply.switch
        && switch.head() == head::read(repo)?
    {
        if has_same_index(repo, post_apply) {
            return Ok(Verdict::Finish);
        }
        return Ok(Verdict::FinishWithoutSwitch);
    }
    let reason = if has_head_moved(repo, session, post_apply, written)? {
        "git has committed, switched, reset or stashed since".to_owned()
    } else if !has_same_index(repo, post_apply) {
        "the index has changed since".to_owned()
    } else if let Some(switch) = &post_apply.switch
        && let Some(obstacle) = head::obstacle_to_switch(repo, &switch.head())?
    {
        obstacle
    } else if let Some(path) = interrupted::file_taken_back(repo, &journal.work, written)? {
        format!("'{path}' has been put back since")
    } else {
        return Ok(Verdict::Finish);
    };
    Ok(Verdict::GiveUp(reason))
}

fn has_head_moved(
    repo: &Repo,
    session: &Session,
    post_apply: &PostApply,
    written: WrittenAt,
) -> Result<bool> {
    let head = head::read(repo)?;
    if let Some(before) = &post_apply.git_state {
        return Ok(before.head() != head || before.has_longer_reflog(repo));
    }
    // The journal is the first release's, so go by the time of the reflog, or else by the newest checkpoint.
    let reflog = head::reflog_file(repo);
    if reflog.exists() {
        return Ok(written.is_before_last_write(&reflog));
    }
    let Some(tip) = &session.tip else {
        return Ok(false);
    };
    Ok(tip.worktree == repo.worktree_id() && tip.head != head)
}

fn has_same_index(repo: &Repo, post_apply: &PostApply) -> bool {
    if let Some(before) = &post_apply.git_state {
        return before.has_same_index(repo);
    }
    // The first release recorded the index only where it was going to replace it.
    match post_apply.draft.note().index_before {
        Some(before) => index::write_tree(repo).is_ok_and(|tree| tree == Some(before.0)),
        None => true,
    }
}

/// Closes the journal and leaves the rest undone. Returns what the user must be told, a line for each fact.
pub fn give_up(
    transaction: &mut Transaction,
    session: &Session,
    journal: &Journal<PostApply>,
) -> Result<Vec<String>> {
    let repo = transaction.worktree().workspace.repo.clone();
    let post_apply = &journal.post_apply;
    let pending = interrupted::pending_paths(&repo, &journal.work)?;
    interrupted::return_rescued(&repo, &journal.work)?;
    let mut unchanged: HashSet<&RepoPath> = pending.iter().collect();
    originals::rescue_unreproducible(
        transaction.objects(),
        &journal.work,
        &journal.originals,
        &unchanged,
    )?;
    for path in &post_apply.stop_holding {
        // A file that is not aside, or is there no longer, may be the one that had to be held.
        if !journal.work.has_rescued(&repo, path) {
            unchanged.insert(path);
        }
    }
    stop_holding(transaction, post_apply, &unchanged)?;

    let mut facts = Vec::new();
    if !pending.is_empty() {
        let paths = listing(&pending, MAX_NAMED_PATHS);
        facts.push(format!("it has not changed {paths}"));
    }
    if let Some(switch) = &post_apply.switch {
        facts.push(format!("it does not switch to {}", switch.head()));
    }
    if !post_apply.git.is_empty() {
        facts.push("the index, refs and stash stay as they are".to_owned());
    }
    if post_apply
        .draft
        .scope
        .is_some_and(|scope| scope.has_conversation())
    {
        facts.push("the conversation and the task stay as they are".to_owned());
    }
    facts.extend(moved_aside(&repo, post_apply.draft.uid)?);
    facts.push(way_back(session, post_apply));
    journal::close(&repo)?;
    Ok(facts)
}

/// Says which files `restore` has rescued, if any.
pub fn moved_aside(repo: &Repo, restore: Uid) -> Result<Option<String>> {
    let directory = repo.paths().rescued_by(restore);
    let rescued = rescue::files_in(&directory)?;
    if rescued.is_empty() {
        return Ok(None);
    }
    let paths = listing(rescued.iter().map(|(path, _)| path), MAX_NAMED_PATHS);
    Ok(Some(format!(
        "it has moved {paths} to {}",
        directory.display()
    )))
}

fn way_back(session: &Session, post_apply: &PostApply) -> String {
    match &session.tip {
        Some(tip) if post_apply.starts_from == Some(tip.uid) => {
            format!("the files from before it are in {}", tip.id())
        }
        _ => "'git checkpoint sessions' shows the session that has the files from before it"
            .to_owned(),
    }
}
