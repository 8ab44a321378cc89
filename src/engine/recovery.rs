//! Beginning a transaction, which first finishes any restore that a crash has interrupted, or gives it up.

use anyhow::{Context, Result};

use super::access::Access;
use super::restore::{PostApply, Verdict, carry_out, delete_branch, give_up, moved_aside, verdict};
use super::transaction::Transaction;
use super::workspace::Workspace;
use crate::git::Repo;
use crate::model::error::kind_of;
use crate::model::{ErrorKind, History, RepoPath, Uid};
use crate::store::{LockedSession, Session};
use crate::worktree::checkout::journal::{self, Journal, OuterRestore, WrittenAt};
use crate::worktree::checkout::{self, Attempt};

/// How far back the checkpoint of an interrupted restore is looked for. Other worktrees may have appended since.
const MAX_CHECKPOINTS_SINCE_RESTORE: usize = 100;

/// Waits for the worktree's lock.
pub fn begin(workspace: &Workspace) -> Result<Transaction> {
    finish_outer_restore(workspace)?;
    Transaction::begin(workspace, recover)
}

/// For a command that may only read. It takes the lock only if there is a restore to finish.
pub fn finish_interrupted_restore(workspace: &Workspace) -> Result<()> {
    finish_outer_restore(workspace)?;
    if journal::is_open(&workspace.repo) {
        begin(workspace)?;
    }
    Ok(())
}

/// A restore that came from an outer repository is finished from there, whose lock comes before ours.
fn finish_outer_restore(workspace: &Workspace) -> Result<()> {
    if let Some(outer) = unfinished_outer(workspace.repo()) {
        Transaction::begin(&workspace.at(outer).requesting(None), recover)?;
    }
    Ok(())
}

/// The outermost repository of a restore that has come into `repo`, if its journal is open.
fn unfinished_outer(repo: &Repo) -> Option<Repo> {
    let root = OuterRestore::of(repo)?.root;
    let outer = Repo::open(&root, repo.observer.clone()).ok()?;
    if journal::is_open(&outer) {
        return Some(outer);
    }
    None
}

fn recover(transaction: &mut Transaction) -> Result<()> {
    let repo = transaction.worktree().workspace.repo.clone();
    if journal::is_open(&repo) {
        recover_journal(transaction, None)?;
    }
    // The outer restore is over, or it stopped before its commit point.
    if OuterRestore::of(&repo).is_some() && unfinished_outer(&repo).is_none() {
        journal::close(&repo)?;
        OuterRestore::forget(&repo)?;
    }
    Ok(())
}

/// `outer_reason` is why the restore of the outermost repository is given up, if it is.
fn recover_journal(transaction: &mut Transaction, outer_reason: Option<&str>) -> Result<()> {
    let repo = transaction.worktree().workspace.repo.clone();
    let Ok(journal) = Journal::<PostApply>::read(&repo) else {
        repo.observer.notice(
            "a restore was interrupted and its journal is damaged; the files from before it are in the newest checkpoint",
        );
        return journal::close(&repo);
    };
    let mut session = transaction.open_session(&journal.post_apply.session)?;
    if is_recorded(&repo, &session, journal.post_apply.draft.uid) {
        return journal::close(&repo);
    }

    let mut name = format!("interrupted {}", journal.post_apply.draft.kind.as_str());
    if let Some(outer) = OuterRestore::of(&repo) {
        name.push_str(&format!(" in '{}'", outer.place));
    }
    let written = WrittenAt::of(&repo)?;
    let verdict = match outer_reason {
        Some(reason) => Verdict::GiveUp(reason.to_owned()),
        None => verdict(&repo, &session, &journal, written)?,
    };
    checkout::clear_leftovers(&repo, &journal.work)?;
    let reason = match &verdict {
        Verdict::GiveUp(reason) => Some(reason.as_str()),
        Verdict::Finish | Verdict::FinishWithoutSwitch => None,
    };
    for path in &journal.post_apply.nested {
        let Err(error) = recover_nested(transaction, path, reason) else {
            continue;
        };
        let error = error.context(format!("cannot finish the {name} in '{path}'"));
        // These may pass. Any other fault of a nested repository must not stop this one for ever.
        if matches!(kind_of(&error), ErrorKind::Busy | ErrorKind::Io) {
            return Err(error);
        }
        repo.observer.notice(&format!("{error:#}"));
    }

    let Some(reason) = reason else {
        let recovery = Recovery {
            journal,
            written,
            verdict,
            name: &name,
        };
        return recovery
            .finish(transaction, &mut session)
            .with_context(|| format!("cannot finish the {name}"));
    };
    let facts = give_up(transaction, &session, &journal)
        .with_context(|| format!("cannot give up the {name}"))?;
    let facts = facts.join("; ");
    repo.observer
        .notice(&format!("gave up an {name}, because {reason}: {facts}"));
    Ok(())
}

fn recover_nested(outer: &Transaction, path: &RepoPath, outer_reason: Option<&str>) -> Result<()> {
    let observer = &outer.repo().observer;
    let Ok(repo) = outer.repo().open_nested(path) else {
        observer.notice(&format!(
            "'{path}' is not restored: it is no longer a repository"
        ));
        return Ok(());
    };
    let is_expected = OuterRestore::of(&repo).is_some();
    // This finishes the journal there, if the restore had got as far as opening it.
    let mut inner = outer.open_other(&Workspace::new(repo, None))?;
    if journal::open_waiting(inner.repo())? {
        recover_journal(&mut inner, outer_reason)?;
    } else if !is_expected {
        observer.notice(&format!(
            "'{path}' may not be restored: its journal has been deleted"
        ));
    }
    Ok(())
}

/// A restore that can be finished.
struct Recovery<'a> {
    journal: Journal<PostApply>,
    written: WrittenAt,
    verdict: Verdict,
    /// What to call it in a notice.
    name: &'a str,
}

impl Recovery<'_> {
    fn finish(mut self, transaction: &mut Transaction, session: &mut LockedSession) -> Result<()> {
        let repo = transaction.worktree().workspace.repo.clone();
        let post_apply = &mut self.journal.post_apply;
        let mut notices = vec![format!("finished an {}", self.name)];
        if matches!(self.verdict, Verdict::FinishWithoutSwitch)
            && let Some(switch) = post_apply.switch.take()
        {
            delete_branch(&repo, &switch)?;
            notices.push("HEAD had been switched already; the index stays as it is".to_owned());
        }
        if post_apply.git_state.is_none() {
            for path in nested_not_reached(&repo, session) {
                notices.push(format!(
                    "the nested repository '{path}' may not be restored; run the command again"
                ));
            }
        }

        let restore = post_apply.draft.uid;
        let attempt = Attempt::Last(self.written);
        let applied = carry_out(transaction, session, self.journal, attempt)?;
        notices.extend(moved_aside(&repo, restore)?);
        for kept in applied.failed {
            notices.push(format!("kept '{}' as it is: {}", kept.path, kept.reason));
        }
        for kept in applied.git_failed {
            notices.push(format!(
                "kept the {} {} as it is: {}",
                kept.item, kept.name, kept.reason
            ));
        }
        for notice in notices {
            repo.observer.notice(&notice);
        }
        Ok(())
    }
}

/// The first release wrote a nested repository's journal only when it got there, and the prepared files before.
fn nested_not_reached<'a>(repo: &Repo, session: &'a Session) -> Vec<&'a RepoPath> {
    let is_not_reached = |path: &&RepoPath| {
        let inner = repo.open_nested(path);
        inner
            .is_ok_and(|inner| inner.paths().prepared_files().exists() && !journal::is_open(&inner))
    };
    let paths = session.note.nested.iter().map(|link| &link.path);
    paths.filter(is_not_reached).collect()
}

/// Whether the crash came after the restore's checkpoint was appended, so that only the journal is left to remove.
fn is_recorded(repo: &Repo, session: &Session, restore: Uid) -> bool {
    let Some(tip) = &session.tip else {
        return false;
    };
    let mut recent = repo.walk(tip).take(MAX_CHECKPOINTS_SINCE_RESTORE).flatten();
    recent.any(|checkpoint| checkpoint.uid == restore)
}
